package google_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

func (c *cloud) read(object *storage.ObjectHandle) []byte {
	r := must(object.NewReader(c.t.Context()))
	defer r.Close()
	return must(io.ReadAll(r))
}

func TestUploadsInOneRequestOrManyAreCheckedAndReadBack(t *testing.T) {
	c := newCloud(t)
	inChunks := func(w *storage.Writer) { w.ChunkSize = googleapi.MinUploadChunkSize }
	wrongSum := func(w *storage.Writer) { w.CRC32C, w.SendCRC32C = 1, true }
	for name, size := range map[string]int{"a/small ü.zip": 10, "a/even.zip": 2 * googleapi.MinUploadChunkSize, "a/large.zip": 600_000} {
		content, object := bytes.Repeat([]byte("x"), size), c.storage.Bucket("sources").Object(name)
		fresh := object.If(storage.Conditions{DoesNotExist: true})
		refused(t, errorOf(c.write(fresh, content, inChunks, wrongSum)), 400, "CRC32C")
		equal(t, "size", must(c.write(fresh, content, inChunks)).Size, int64(size))
		refused(t, errorOf(c.write(fresh, content, inChunks)), 412, "pre-conditions")
		equal(t, "content is the same", bytes.Equal(c.read(object), content), true)
	}
}

func TestOnlyAVersionedBucketKeepsOldGenerations(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	bucket := c.storage.Bucket("sources")
	object := bucket.Object("src.zip")
	count := func(versions bool) (n int) {
		objects := bucket.Objects(ctx, &storage.Query{Prefix: "src", Versions: versions})
		objects.PageInfo().MaxSize = 1
		for errorOf(objects.Next()) == nil {
			n++
		}
		equal(t, "list ended", errors.Is(errorOf(objects.Next()), iterator.Done), true)
		return n
	}
	must(0, bucket.Create(ctx, "demo", nil))
	must(c.write(object, []byte("lost")))
	kept := must(c.write(object, []byte("kept")))
	equal(t, "versions", count(true), 1)

	equal(t, "versioning", must(bucket.Update(ctx, storage.BucketAttrsToUpdate{VersioningEnabled: true})).VersioningEnabled, true)
	must(c.write(object, []byte("new")))
	equal(t, "old generation", string(c.read(object.Generation(kept.Generation))), "kept")
	must(0, object.Delete(ctx))
	equal(t, "live and all", []int{count(false), count(true)}, []int{0, 2})
	equal(t, "is gone", errors.Is(errorOf(object.Attrs(ctx)), storage.ErrObjectNotExist), true)
	must(0, object.Generation(kept.Generation).Delete(ctx))
	equal(t, "versions", count(true), 1)
}

func TestUploadCreatesAVersionedBucket(t *testing.T) {
	c := newCloud(t)
	bucket := c.storage.Bucket("sources")
	equal(t, "is missing", errors.Is(errorOf(bucket.Attrs(t.Context())), storage.ErrBucketNotExist), true)
	c.upload([]byte("x"))
	equal(t, "versioning", must(bucket.Attrs(t.Context())).VersioningEnabled, true)
}
