package google

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	storage "google.golang.org/api/storage/v1"
)

const (
	signedLife = 30 * time.Minute

	// Generation 1's upload URL signs this header; generation 2's does not.
	lengthHeader = "X-Goog-Content-Length-Range"
	lengthRange  = "0,104857600"

	// These start the names of the buckets that signed uploads go to.
	stagingV1, stagingV2 = "gcf-uploads", "gcf-v2-uploads"
)

func (c *call) sign(r *http.Request, method, path string, query url.Values) string {
	return c.config.State.SignURL(r, method, path, query, c.now.Add(signedLife))
}

// uploadURL picks a new object in a staging bucket, and signs a PUT of it.
func (c *call) uploadURL(r *http.Request, staging string, query url.Values) (string, *v2.StorageSource) {
	at := refOf(r)
	source := &v2.StorageSource{Bucket: fmt.Sprintf("%s-%d-%s", staging, at.projectNumber(), at.Region), Object: uuid() + ".zip"}
	return c.sign(r, http.MethodPut, signedPrefix+source.Bucket+"/"+source.Object, query), source
}

func (c *call) uploadURLV1(r *http.Request) (*v1.GenerateUploadUrlResponse, error) {
	address, _ := c.uploadURL(r, stagingV1, url.Values{"range": {lengthRange}})
	return &v1.GenerateUploadUrlResponse{UploadUrl: address}, nil
}

func (c *call) uploadURLV2(r *http.Request) (*v2.GenerateUploadUrlResponse, error) {
	address, source := c.uploadURL(r, stagingV2, nil)
	return &v2.GenerateUploadUrlResponse{UploadUrl: address, StorageSource: source}, nil
}

// checkSigned refuses a token, which Google would take in place of the
// signature's identity, and which has no right to these buckets.
func checkSigned(r *http.Request) error {
	if r.Header.Get("Authorization") != "" {
		return permissionDenied.errorf("Access denied: send no credentials to a signed URL")
	}
	return nil
}

func (s *Server) putSigned(w http.ResponseWriter, r *http.Request) error {
	if err := checkSigned(r); err != nil {
		return err
	}
	signedRange := r.URL.Query().Get("range")
	if r.Header.Get("Content-Type") != "application/zip" || r.Header.Get(lengthHeader) != signedRange {
		return permissionDenied.errorf("SignatureDoesNotMatch: this URL is signed for Content-Type %q and %s %q", "application/zip", lengthHeader, signedRange)
	}
	if signedRange != "" {
		r.Body = http.MaxBytesReader(w, r.Body, maxZipped)
	}
	meta := &storage.Object{Bucket: r.PathValue("bucket"), Name: r.PathValue("object"), ContentType: "application/zip"}
	err := s.storeObject(r, meta, nil, r.Body, func(c *call) error {
		return sweep(c, objectTable.In(meta.Bucket), func(h *history) bool {
			return c.now.Sub(time.UnixMicro((*h)[0].Meta.Generation)) > abandonedAfter
		})
	})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return invalidArgument.errorf("EntityTooLarge: the upload is over %d bytes", maxZipped)
	}
	return err
}

// uploadedTo returns the object behind an upload URL, which must still have its signature.
func (c *call) uploadedTo(address string) (source v2.StorageSource, err error) {
	u, err := url.Parse(address)
	if err != nil || !c.config.State.Signed(&http.Request{Method: http.MethodPut, URL: u}, c.now) {
		return source, invalidArgument.errorf("sourceUploadUrl must be a whole, unexpired URL from generateUploadUrl, with its signature")
	}
	source.Bucket, source.Object, _ = strings.Cut(strings.TrimPrefix(u.Path, signedPrefix), "/")
	return source, nil
}

func (c *call) sourceObject(source v2.StorageSource) (*object, error) {
	h, err := c.history(source.Bucket, source.Object)
	if o := h.find(source.Generation); o != nil || err != nil {
		return o, err
	}
	return nil, invalidArgument.errorf("Failed to retrieve function source code: no such object: %s/%s", source.Bucket, source.Object)
}

// consume notes the source that a function is sent, and deletes the staged upload that
// it was sent before. The last one stays, since a deploy that failed may be tried again.
func (c *call) consume(rec *record, source v2.StorageSource) error {
	previous := rec.Upload
	rec.Upload = nil
	if strings.HasPrefix(source.Bucket, stagingV1) || strings.HasPrefix(source.Bucket, stagingV2) {
		rec.Upload = &source
	}
	if previous == nil || previous.Object == source.Object {
		return nil
	}
	return c.saveHistory(previous.Bucket, previous.Object, nil)
}

// copyOf is where generation 2 keeps its own copy of a function's source.
func copyOf(at ref) (bucket, object string) {
	return fmt.Sprintf("gcf-v2-sources-%d-%s", at.projectNumber(), at.Region), at.ID + "/function-source.zip"
}

// copySource makes that copy, which is all that the function will name afterwards.
// Of the earlier copies, only the one that it names now is kept.
func (c *call) copySource(at ref, source, named *v2.StorageSource) (archive string, copied *v2.StorageSource, err error) {
	o, err := c.sourceObject(*source)
	if err != nil {
		return "", nil, err
	}
	meta := o.Meta
	meta.Bucket, meta.Name = copyOf(at)
	meta.Metadata = nil
	h, err := c.addGeneration(*o, nil)
	if err == nil {
		err = c.saveHistory(meta.Bucket, meta.Name, slices.DeleteFunc(h, func(o object) bool {
			return o.Meta != meta && o.Meta.Generation != named.Generation
		}))
	}
	return o.Blob, &v2.StorageSource{Bucket: meta.Bucket, Object: meta.Name, Generation: meta.Generation}, err
}

// downloadURL gives the source that is serving, or with v1 that of a given version.
func (c *call) downloadURL(r *http.Request) (*v1.GenerateDownloadUrlResponse, error) {
	request, err := decode[v1.GenerateDownloadUrlRequest](r.Body)
	if err != nil {
		return nil, err
	}
	rec, err := c.readFunction(r)
	if err != nil {
		return nil, err
	}
	archive := rec.Now.Archive
	if request.VersionId != 0 {
		archive = rec.Now.Archives[int64(request.VersionId)]
	} else if rec.Now.Live != nil {
		archive = rec.Now.Live.Archive
	}
	if archive == "" {
		return nil, notFound.errorf("Function %s has no such source to download", rec.Ref.ID)
	}
	return &v1.GenerateDownloadUrlResponse{DownloadUrl: c.sign(r, http.MethodGet, ownPrefix+"source/"+archive+".zip", nil)}, nil
}

func (s *Server) getSigned(w http.ResponseWriter, r *http.Request) error {
	if err := checkSigned(r); err != nil {
		return err
	}
	content, err := s.openBlob(r.PathValue("archive"))
	if err != nil {
		return err
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/zip")
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func (s *Server) openBlob(hash string) (*os.File, error) {
	file, err := transact(s, func(c *call) (*os.File, error) { return c.tx.OpenBlob(hash) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound.errorf("The content is no longer stored")
	}
	return file, err
}
