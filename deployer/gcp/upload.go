package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/storage"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/signed"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	zipType = "application/zip"
	// maxUploadGen1 is part of what generation 1's upload URLs are signed for.
	maxUploadGen1 = 100 << 20

	// The metadata that marks an object as one that fnwatch stored, and for whom.
	digestMetadata   = "fnwatch-digest"
	functionMetadata = "fnwatch-function"
	followsMetadata  = "fnwatch-follows"
)

// Object returns the name in the bucket that a package with that digest gets.
func Object(spec deployer.Spec, digest string) string {
	if spec.Sandbox != "" {
		return objectPrefix(sandboxFunction(spec.Name, spec.Sandbox)) + digest + ".zip"
	}
	return cmp.Or(spec.Settings.GCP.Object, objectPrefix(spec.Name)+digest+".zip")
}

func objectPrefix(function string) string { return "fnwatch/" + function + "/" }

func (f *function) object(digest string) string { return Object(f.spec, digest) }

// bucket returns where the function's sources go, or "" if Google keeps them. For a
// Cloud Run function it keeps none, so the default there is gcloud's bucket.
func (f *function) bucket() string {
	if f.spec.Bucket != "" || f.generation() != onRun {
		return f.spec.Bucket
	}
	project := strings.NewReplacer(":", "_", ".", "_", "google", "elgoog").Replace(f.target.Account) // as a bucket's name requires
	return "run-sources-" + project + "-" + f.target.Region
}

// payload is a zip on its way up.
type payload struct {
	file     io.ReaderAt
	size     int64
	digest   string
	follows  string
	progress func(deployer.Progress)
}

// reader reads the zip from its start, reporting how far it has come.
func (p payload) reader() io.Reader {
	return io.TeeReader(io.NewSectionReader(p.file, 0, p.size), &meter{total: p.size, report: p.progress})
}

type meter struct {
	done, total int64
	report      func(deployer.Progress)
}

func (m *meter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	m.report(deployer.Progress{Stage: "upload", Done: m.done, Total: m.total})
	return len(p), nil
}

// upload puts the package where Google can build it from.
func (f *function) upload(ctx context.Context, base *state, d deployer.Deployment) (source, error) {
	ctx, cancel := signed.Transfer(ctx)
	defer cancel()
	zip, err := d.Artifact.Code.Zip(ctx)
	if err != nil {
		return source{}, err
	}
	file, err := os.Open(zip.Path)
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	p := payload{file: file, size: zip.Size, digest: d.Artifact.Digest(), follows: d.Follows(), progress: d.Progress}
	if base.generation == 1 && p.size > maxUploadGen1 {
		return source{}, fmt.Errorf("the zip is %s, and generation 1 takes %s; exclude files, or use generation 2", size.Format(p.size), size.Format(maxUploadGen1))
	}
	if f.bucket() != "" {
		return f.store(ctx, p)
	}
	src, err := f.api(base.generation).(sourceKeeper).uploadURL(ctx, base)
	if err == nil {
		err = f.pace.retry(ctx, func() error { return f.put(ctx, src.uploadURL, base.generation, p) })
	}
	if err != nil {
		return source{}, fmt.Errorf("cannot upload the source: %w", err)
	}
	return src, nil
}

// put fills a signed URL.
func (f *function) put(ctx context.Context, address string, generation int, p payload) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, address, p.reader())
	if err != nil {
		return errors.New("the cloud gave no address for it")
	}
	req.ContentLength = p.size
	req.Header.Set("Content-Type", zipType)
	if generation == 1 {
		req.Header.Set("X-Goog-Content-Length-Range", fmt.Sprintf("0,%d", maxUploadGen1))
	}
	resp, err := f.clients.signed.Do(req)
	if err != nil {
		return err
	}
	resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusForbidden: // in a new project, until the signer's rights have spread
		return deployer.Errorf(deployer.ErrTransient, "storage answered %s", resp.Status)
	}
	return &httpError{resp.StatusCode, "storage answered " + resp.Status}
}

// store puts the zip in the bucket, unless it is there.
func (f *function) store(ctx context.Context, p payload) (source, error) {
	checksum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(checksum, io.NewSectionReader(p.file, 0, p.size)); err != nil {
		return source{}, err
	}
	object := f.clients.storage.Bucket(f.bucket()).Object(f.object(p.digest))
	var stored *storage.ObjectAttrs
	err := f.pace.retry(ctx, func() (err error) {
		stored, err = f.storeOnce(ctx, object, p, checksum.Sum32())
		if err = classify(err); hasStatus(err, http.StatusPreconditionFailed) {
			return deployer.Errorf(deployer.ErrTransient, "something else keeps writing it")
		}
		return err
	})
	switch {
	case hasStatus(err, http.StatusNotFound):
		return source{}, fmt.Errorf(`the bucket %s does not exist; create it, or remove "bucket:" to upload without one`, f.bucket())
	case err != nil:
		return source{}, fmt.Errorf("cannot upload gs://%s/%s: %w", f.bucket(), object.ObjectName(), err)
	}
	return source{bucket: f.bucket(), object: object.ObjectName(), generation: stored.Generation}, nil
}

// storeOnce writes on a condition, which makes it safe to repeat. It does not
// take an object's name for proof of its content: anyone may have overwritten it.
func (f *function) storeOnce(ctx context.Context, object *storage.ObjectHandle, p payload, checksum uint32) (*storage.ObjectAttrs, error) {
	condition := storage.Conditions{DoesNotExist: true}
	switch present, err := object.Attrs(ctx); {
	case err == nil && present.CRC32C == checksum && present.Size == p.size:
		return present, nil
	case err == nil:
		condition = storage.Conditions{GenerationMatch: present.Generation}
	case !errors.Is(err, storage.ErrObjectNotExist):
		return nil, err
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	w := object.If(condition).NewWriter(ctx)
	w.ChunkSize = 0 // one request, streamed from the file
	w.ContentType, w.CRC32C, w.SendCRC32C = zipType, checksum, true
	w.Metadata = map[string]string{digestMetadata: p.digest, functionMetadata: f.id(), followsMetadata: p.follows}
	if _, err := io.Copy(w, p.reader()); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return w.Attrs(), nil
}

// checkNotOverwritten is for generation 1, which cannot be told which generation
// of an object to build.
func (f *function) checkNotOverwritten(ctx context.Context, src source) error {
	return f.pace.retry(ctx, func() error {
		present, err := f.clients.storage.Bucket(src.bucket).Object(src.object).Attrs(ctx)
		overwritten := err == nil && present.Generation != src.generation
		if overwritten || errors.Is(err, storage.ErrObjectNotExist) {
			return deployer.Errorf(deployer.ErrChanged, "something else replaced gs://%s/%s during the deploy", src.bucket, src.object)
		}
		return err
	})
}
