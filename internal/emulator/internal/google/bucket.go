package google

import (
	"cmp"
	"net/http"

	storage "google.golang.org/api/storage/v1"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	bucketTable = state.NewTable[storage.Bucket]("google-buckets")
	bucketName  = lazy.Regexp(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)
)

func versioned(b *storage.Bucket) bool { return b.Versioning != nil && b.Versioning.Enabled }

func (c *call) bucket(name string) (*storage.Bucket, error) {
	b, err := bucketTable.Get(c.tx, name)
	if b == nil && err == nil {
		err = notFound.errorf("The specified bucket does not exist.")
	}
	return b, err
}

// bucketForUpload creates a missing bucket, with versioning on, so that the
// local cloud needs no setting up.
func (c *call) bucketForUpload(name string) (*storage.Bucket, error) {
	if b, err := bucketTable.Get(c.tx, name); b != nil || err != nil {
		return b, err
	}
	return c.saveBucket(&storage.Bucket{Name: name, Versioning: &storage.BucketVersioning{Enabled: true}})
}

func (c *call) saveBucket(b *storage.Bucket) (*storage.Bucket, error) {
	if !bucketName().MatchString(b.Name) {
		return nil, invalidArgument.errorf("Invalid bucket name: %q", b.Name)
	}
	b.Kind, b.Id, b.Updated = "storage#bucket", b.Name, stamp(c.now)
	b.TimeCreated, b.Location, b.StorageClass = cmp.Or(b.TimeCreated, b.Updated), cmp.Or(b.Location, "US"), cmp.Or(b.StorageClass, "STANDARD")
	b.Metageneration++
	return b, bucketTable.Put(c.tx, b.Name, b)
}

func (c *call) getBucket(r *http.Request) (*storage.Bucket, error) {
	return c.bucket(r.PathValue("bucket"))
}

// listBuckets takes every bucket for the project's own.
func (c *call) listBuckets(r *http.Request) (*storage.Buckets, error) {
	buckets, err := bucketTable.All(c.tx, r.URL.Query().Get("prefix"))
	return &storage.Buckets{Kind: "storage#buckets", Items: buckets}, err
}

func (c *call) insertBucket(r *http.Request) (*storage.Bucket, error) {
	b, err := decode[storage.Bucket](r.Body)
	if err != nil {
		return nil, err
	}
	if old, err := bucketTable.Get(c.tx, b.Name); old != nil || err != nil {
		return nil, cmp.Or(err, alreadyExists.errorf("Your previous request to create the named bucket succeeded and you already own it."))
	}
	return c.saveBucket(b)
}

// patchBucket changes versioning, the one setting that has an effect here.
func (c *call) patchBucket(r *http.Request) (*storage.Bucket, error) {
	request, err := decode[storage.Bucket](r.Body)
	if err != nil {
		return nil, err
	}
	b, err := c.getBucket(r)
	if err != nil {
		return nil, err
	}
	b.Versioning = cmp.Or(request.Versioning, b.Versioning)
	return c.saveBucket(b)
}
