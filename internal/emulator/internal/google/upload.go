package google

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	storage "google.golang.org/api/storage/v1"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

func (s *Server) upload(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if query.Has("upload_id") {
		return s.continueSession(w, r)
	}
	meta, content, err := readUpload(r)
	if err != nil {
		return err
	}
	meta.Bucket, meta.Name = r.PathValue("bucket"), cmp.Or(query.Get("name"), meta.Name)
	if meta.Name == "" || len(meta.Name) > 1024 || strings.ContainsAny(meta.Name, "\r\n") {
		return invalidArgument.errorf("Invalid object name %q", meta.Name)
	}
	if content == nil {
		return s.startSession(w, r, meta)
	}
	if err := s.storeObject(r, meta, query, content, nil); err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, meta)
	return nil
}

// readUpload splits the first request of an upload. A resumable one has no content yet.
func readUpload(r *http.Request) (meta *storage.Object, content io.Reader, err error) {
	switch kind := r.URL.Query().Get("uploadType"); kind {
	case "media":
		return &storage.Object{ContentType: r.Header.Get("Content-Type")}, r.Body, nil
	case "resumable":
		meta, err = decode[storage.Object](r.Body)
		return meta, nil, err
	case "multipart":
	default:
		return nil, nil, invalidArgument.errorf("Invalid uploadType %q", kind)
	}
	// gcloud puts the boundary in single quotes, which MIME does not allow.
	_, params, _ := mime.ParseMediaType(strings.ReplaceAll(r.Header.Get("Content-Type"), "'", `"`))
	parts := multipart.NewReader(r.Body, params["boundary"])
	part, err := parts.NextPart()
	if err != nil {
		return nil, nil, invalidArgument.errorf("Invalid multipart request: %v", err)
	}
	if meta, err = decode[storage.Object](part); err != nil {
		return nil, nil, err
	}
	if part, err = parts.NextPart(); err != nil {
		return nil, nil, invalidArgument.errorf("Invalid multipart request: %v", err)
	}
	meta.ContentType = cmp.Or(meta.ContentType, part.Header.Get("Content-Type"))
	return meta, part, nil
}

// storeObject checks content against the sums declared in meta or r, stores it
// and completes meta. also, if not nil, joins the transaction.
func (s *Server) storeObject(r *http.Request, meta *storage.Object, conditions url.Values, content io.Reader, also func(*call) error) error {
	crc, sum := crc32.New(crc32.MakeTable(crc32.Castagnoli)), md5.New()
	up, err := s.config.State.Receive(io.TeeReader(content, io.MultiWriter(crc, sum)))
	if err != nil {
		return err
	}
	defer up.Discard()

	declared := []string{"crc32c=" + meta.Crc32c, "md5=" + meta.Md5Hash}
	declared = append(declared, strings.Split(r.Header.Get("X-Goog-Hash"), ",")...)
	meta.Size, meta.Crc32c, meta.Md5Hash = uint64(up.Size), base64.StdEncoding.EncodeToString(crc.Sum(nil)), base64.StdEncoding.EncodeToString(sum.Sum(nil))
	actual := map[string]string{"crc32c": meta.Crc32c, "md5": meta.Md5Hash}
	for _, entry := range declared {
		if kind, given, _ := strings.Cut(strings.TrimSpace(entry), "="); given != "" && given != actual[kind] {
			return invalidArgument.errorf("Provided %s %q doesn't match calculated %[1]s %[3]q.", strings.ToUpper(kind), given, actual[kind])
		}
	}
	_, err = transact(s, func(c *call) (history, error) {
		if also != nil {
			if err := also(c); err != nil {
				return nil, err
			}
		}
		c.tx.Keep(up)
		return c.addGeneration(object{meta, up.Hash}, conditions)
	})
	return err
}

// session is a resumable upload.
type session struct {
	Meta       *storage.Object
	Conditions url.Values
	Started    time.Time
	Chunks     []string
	Size       int64
}

// Blobs lists the chunks received so far.
func (u *session) Blobs() []string { return u.Chunks }

var sessionTable = state.NewTable[session]("google-uploads")

// abandonedAfter is when an unfinished or unused upload may be thrown away.
const abandonedAfter = time.Hour

// sweep deletes the documents of a table that are stale.
func sweep[T any](c *call, table state.Table[T], stale func(*T) bool) error {
	keys, err := table.Keys(c.tx, "")
	for _, key := range keys {
		doc, err := table.Get(c.tx, key)
		if err == nil && stale(doc) {
			err = table.Delete(c.tx, key)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *Server) startSession(w http.ResponseWriter, r *http.Request, meta *storage.Object) error {
	meta.ContentType = cmp.Or(meta.ContentType, r.Header.Get("X-Upload-Content-Type"))
	id, err := transact(s, func(c *call) (string, error) {
		id := rand.Text()
		return id, cmp.Or(
			sweep(c, sessionTable, func(u *session) bool { return c.now.Sub(u.Started) > abandonedAfter }),
			sessionTable.Put(c.tx, id, &session{Meta: meta, Conditions: r.URL.Query(), Started: c.now}))
	})
	if err == nil {
		w.Header().Set("Location", origin(r)+r.URL.EscapedPath()+"?uploadType=resumable&upload_id="+id)
	}
	return err
}

var contentRange = lazy.Regexp(`^bytes (?:(\d+)-\d+|\*)/(\d+|\*)$`)

func (s *Server) continueSession(w http.ResponseWriter, r *http.Request) error {
	id := r.URL.Query().Get("upload_id")
	span := contentRange().FindStringSubmatch(r.Header.Get("Content-Range"))
	if span == nil {
		return invalidArgument.errorf("Invalid Content-Range %q", r.Header.Get("Content-Range"))
	}
	chunk, err := s.config.State.Receive(r.Body)
	if err != nil {
		return err
	}
	defer chunk.Discard()
	u, err := transact(s, func(c *call) (*session, error) { return c.addChunk(id, span[1], chunk) })
	if err != nil {
		return err
	}
	if span[2] != fmt.Sprint(u.Size) {
		if u.Size > 0 {
			w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", u.Size-1))
		}
		// Go's client asks for this, as its HTTP library would follow a 308.
		if r.Header.Get("X-Guploader-No-308") == "yes" {
			w.Header().Set("X-Http-Status-Code-Override", "308")
		} else {
			w.WriteHeader(http.StatusPermanentRedirect)
		}
		return nil
	}
	var chunks []io.Reader
	for _, hash := range u.Chunks {
		file, err := s.openBlob(hash)
		if err != nil {
			return err
		}
		defer file.Close()
		chunks = append(chunks, file)
	}
	endSession := func(c *call) error { return sessionTable.Delete(c.tx, id) }
	if err := s.storeObject(r, u.Meta, u.Conditions, io.MultiReader(chunks...), endSession); err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, u.Meta)
	return nil
}

// addChunk appends a chunk that starts at the given offset. One sent twice counts once.
func (c *call) addChunk(id, start string, chunk *state.Upload) (*session, error) {
	u, err := sessionTable.Get(c.tx, id)
	if u == nil {
		return nil, cmp.Or(err, notFound.errorf("No such upload: %s", id))
	}
	offset, _ := strconv.ParseInt(start, 10, 64)
	switch {
	case offset+chunk.Size <= u.Size:
		return u, nil
	case offset != u.Size:
		return nil, invalidArgument.errorf("The chunk starts at byte %d, and %d bytes have been received", offset, u.Size)
	}
	c.tx.Keep(chunk)
	u.Chunks, u.Size = append(u.Chunks, chunk.Hash), u.Size+chunk.Size
	return u, sessionTable.Put(c.tx, id, u)
}
