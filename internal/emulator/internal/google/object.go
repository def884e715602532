package google

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	storage "google.golang.org/api/storage/v1"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

var objectTable = state.NewTable[history]("google-objects")

// history holds the generations of one object name, oldest first.
type history []object

// object is one generation. All but the live one have a TimeDeleted.
type object struct {
	Meta *storage.Object
	Blob string
}

// Blobs lists the content of every generation.
func (h *history) Blobs() (blobs []string) {
	for _, o := range *h {
		blobs = append(blobs, o.Blob)
	}
	return blobs
}

// find returns the given generation, or the live one for 0, or nil.
func (h history) find(generation int64) *object {
	for i, o := range h {
		live := o.Meta.TimeDeleted == ""
		if o.Meta.Generation == generation || (generation == 0 && live) {
			return &h[i]
		}
	}
	return nil
}

func (h history) without(o *object) history {
	meta := o.Meta
	return slices.DeleteFunc(h, func(other object) bool { return other.Meta == meta })
}

// retire ends the live generation, which only a versioned bucket keeps.
func (h history) retire(b *storage.Bucket, now time.Time) history {
	live := h.find(0)
	if live == nil {
		return h
	}
	if !versioned(b) {
		return h.without(live)
	}
	live.Meta.TimeDeleted = stamp(now)
	return h
}

func (c *call) history(bucket, name string) (history, error) {
	h, err := objectTable.In(bucket).Get(c.tx, name)
	if h == nil {
		return nil, err
	}
	return *h, nil
}

func (c *call) saveHistory(bucket, name string, h history) error {
	if len(h) == 0 {
		return objectTable.In(bucket).Delete(c.tx, name)
	}
	return objectTable.In(bucket).Put(c.tx, name, &h)
}

// checkPreconditions judges the request's conditions on o, which may be nil.
func checkPreconditions(query url.Values, o *object) error {
	var meta storage.Object
	if o != nil {
		meta = *o.Meta
	}
	for key, rule := range map[string]struct {
		actual int64
		equal  bool
	}{
		"ifGenerationMatch":        {meta.Generation, true},
		"ifGenerationNotMatch":     {meta.Generation, false},
		"ifMetagenerationMatch":    {meta.Metageneration, true},
		"ifMetagenerationNotMatch": {meta.Metageneration, false},
	} {
		given, err := number(query, key)
		if err != nil {
			return err
		}
		if query.Has(key) && (given == rule.actual) != rule.equal {
			return conditionNotMet.errorf("At least one of the pre-conditions you specified did not hold.")
		}
	}
	return nil
}

// addGeneration makes o the live generation of its name, and gives it its number.
func (c *call) addGeneration(o object, conditions url.Values) (history, error) {
	meta := o.Meta
	b, err := c.bucketForUpload(meta.Bucket)
	if err != nil {
		return nil, err
	}
	h, err := c.history(meta.Bucket, meta.Name)
	if err := cmp.Or(err, checkPreconditions(conditions, h.find(0))); err != nil {
		return nil, err
	}
	meta.Generation = c.now.UnixMicro()
	if len(h) > 0 { // The clock may stand still.
		meta.Generation = max(meta.Generation, h[len(h)-1].Meta.Generation+1)
	}
	meta.Kind, meta.Id = "storage#object", fmt.Sprintf("%s/%s/%d", meta.Bucket, meta.Name, meta.Generation)
	meta.Metageneration, meta.Etag, meta.StorageClass = 1, fmt.Sprint(meta.Generation), b.StorageClass
	meta.TimeCreated, meta.Updated, meta.TimeDeleted = stamp(c.now), stamp(c.now), ""
	meta.ContentType = cmp.Or(meta.ContentType, "application/octet-stream")
	h = append(h.retire(b, c.now), o)
	return h, c.saveHistory(meta.Bucket, meta.Name, h)
}

// requested returns the object that a request names, with the history that it is in.
func (c *call) requested(r *http.Request) (history, *object, error) {
	generation, err := number(r.URL.Query(), "generation")
	if err != nil {
		return nil, nil, err
	}
	h, err := c.history(r.PathValue("bucket"), r.PathValue("object"))
	o := h.find(generation)
	if o == nil {
		return nil, nil, cmp.Or(err, notFound.errorf("No such object: %s/%s", r.PathValue("bucket"), r.PathValue("object")))
	}
	return h, o, checkPreconditions(r.URL.Query(), o)
}

func (s *Server) getObject(w http.ResponseWriter, r *http.Request) error {
	var content *os.File
	o, err := transact(s, func(c *call) (*object, error) {
		_, o, err := c.requested(r)
		if err == nil && r.URL.Query().Get("alt") == "media" {
			content, err = c.tx.OpenBlob(o.Blob)
		}
		return o, err
	})
	if err != nil {
		return err
	}
	if content == nil {
		writeJSON(w, http.StatusOK, o.Meta)
		return nil
	}
	defer content.Close()
	w.Header().Set("Content-Type", o.Meta.ContentType)
	w.Header().Set("X-Goog-Generation", fmt.Sprint(o.Meta.Generation))
	w.Header().Set("X-Goog-Metageneration", fmt.Sprint(o.Meta.Metageneration))
	w.Header().Set("X-Goog-Hash", "crc32c="+o.Meta.Crc32c+",md5="+o.Meta.Md5Hash)
	updated, _ := time.Parse(time.RFC3339Nano, o.Meta.Updated)
	http.ServeContent(w, r, "", updated, content)
	return nil
}

// deleteObject removes a named generation for good, or else retires the live one.
func (s *Server) deleteObject(w http.ResponseWriter, r *http.Request) error {
	_, err := transact(s, func(c *call) (*object, error) {
		h, o, err := c.requested(r)
		if err != nil {
			return nil, err
		}
		b, err := c.getBucket(r)
		if err != nil {
			return nil, err
		}
		if r.URL.Query().Has("generation") {
			h = h.without(o)
		} else {
			h = h.retire(b, c.now)
		}
		return o, c.saveHistory(b.Name, r.PathValue("object"), h)
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c *call) listObjects(r *http.Request) (*storage.Objects, error) {
	b, err := c.getBucket(r)
	if err != nil {
		return nil, err
	}
	p, err := queryPager(r, "maxResults")
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	for _, key := range []string{"delimiter", "matchGlob", "startOffset", "endOffset"} {
		if query.Get(key) != "" {
			return nil, unimplemented.errorf("The emulator lists objects by prefix only, not with %s", key)
		}
	}
	names, err := objectTable.In(b.Name).Keys(c.tx, query.Get("prefix"))
	if err != nil {
		return nil, err
	}
	var all []*storage.Object
	for _, name := range names {
		h, err := c.history(b.Name, name)
		if err != nil {
			return nil, err
		}
		for _, o := range h {
			if o.Meta.TimeDeleted == "" || query.Get("versions") == "true" {
				all = append(all, o.Meta)
			}
		}
	}
	items, next, err := page(p, all, func(o *storage.Object) string { return fmt.Sprintf("%s\x00%020d", o.Name, o.Generation) })
	return &storage.Objects{Kind: "storage#objects", Items: items, NextPageToken: next}, err
}
