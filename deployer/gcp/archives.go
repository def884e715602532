package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/signed"
)

func (f *function) Archives(ctx context.Context) (_ []deployer.Archive, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	if err != nil || f.bucket() == "" {
		return nil, err
	}
	var objects []*storage.ObjectAttrs
	err = f.pace.retry(ctx, func() (err error) {
		objects, err = f.listStored(ctx)
		return err
	})
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return nil, fmt.Errorf("cannot list gs://%s: %w", f.bucket(), err)
	}
	slices.SortFunc(objects, func(a, b *storage.ObjectAttrs) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Generation, a.Generation))
	})
	var archives []deployer.Archive
	for _, o := range objects {
		digest := o.Metadata[digestMetadata]
		named := o.Name == f.spec.Settings.GCP.Object || s.source.sameObject(source{bucket: o.Bucket, object: o.Name})
		live := named && o.Deleted.IsZero()
		archives = append(archives, deployer.Archive{
			ID:      source{bucket: f.bucket(), object: o.Name, generation: o.Generation}.String(),
			Digest:  digest,
			Created: o.Created,
			Follows: o.Metadata[followsMetadata],
			// A running deploy does not say which object it reads.
			InUse: s.busy != "" || digest == labelledDigest(s.labels) || live,
		})
	}
	return archives, nil
}

// listStored lists every generation that fnwatch uploaded for this function, and
// not for its namesake in another project or region.
func (f *function) listStored(ctx context.Context) (stored []*storage.ObjectAttrs, err error) {
	ctx, cancel := signed.Transfer(ctx)
	defer cancel()
	prefix := cmp.Or(f.spec.Settings.GCP.Object, objectPrefix(f.target.Name))
	objects := f.clients.storage.Bucket(f.bucket()).Objects(ctx, &storage.Query{Prefix: prefix, Versions: true})
	for {
		o, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return stored, nil
		} else if err != nil {
			return nil, err
		}
		if o.Metadata[functionMetadata] == f.id() && o.Name == f.object(o.Metadata[digestMetadata]) {
			stored = append(stored, o)
		}
	}
}

// archive returns the one generation that a stands for.
func (f *function) archive(a deployer.Archive) (*storage.ObjectHandle, error) {
	name := f.object(a.Digest)
	generation, err := strconv.ParseInt(strings.TrimPrefix(a.ID, "gs://"+f.bucket()+"/"+name+"#"), 10, 64)
	if err != nil || generation <= 0 {
		return nil, fmt.Errorf("%s is not an archive of %s", a.ID, f.target.Name)
	}
	return f.clients.storage.Bucket(f.bucket()).Object(name).Generation(generation), nil
}

func (f *function) DeleteArchive(ctx context.Context, a deployer.Archive) (err error) {
	defer f.conceal(ctx, &err)
	object, err := f.archive(a)
	if err != nil {
		return err
	}
	if err := f.pace.retry(ctx, func() error { return object.Delete(ctx) }); err != nil && !hasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("cannot delete %s: %w", a.ID, err)
	}
	return nil
}

func (f *function) DownloadArchive(ctx context.Context, a deployer.Archive, w io.Writer) (err error) {
	defer f.conceal(ctx, &err)
	object, err := f.archive(a)
	if err != nil {
		return err
	}
	return f.readObject(ctx, object, a.ID, w)
}

// readObject copies an object, which errors call name, to w.
func (f *function) readObject(ctx context.Context, object *storage.ObjectHandle, name string, w io.Writer) error {
	ctx, cancel := signed.Transfer(ctx)
	defer cancel()
	var r *storage.Reader
	err := f.pace.retry(ctx, func() (err error) {
		r, err = object.NewReader(ctx)
		return err
	})
	switch {
	case hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusForbidden):
		return deployer.Errorf(deployer.ErrNoDownload, "cannot download %s: %v", name, err)
	case err != nil:
		return fmt.Errorf("cannot download %s: %w", name, err)
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return classify(err)
}
