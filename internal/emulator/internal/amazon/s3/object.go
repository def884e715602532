package s3

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const maxKey = 1024

type object struct {
	Hash     string
	Size     int64
	ETag     string
	Modified time.Time
	Metadata http.Header
	Checksum http.Header
}

// Blobs keeps the content for as long as the object exists.
func (o *object) Blobs() []string { return []string{o.Hash} }

var objects = state.NewTable[object]("s3-objects")

// Open opens an object for a service in the given region, which the bucket must share.
func Open(tx *state.Tx, region, bucket, key string) (*os.File, error) {
	b, err := findBucket(tx, bucket)
	if err != nil {
		return nil, err
	}
	if b.Region != region {
		return nil, wire.Errorf(http.StatusMovedPermanently, "PermanentRedirect",
			"The bucket is in this region: %s. Please use this region to retry the request", b.Region)
	}
	_, content, err := openObject(tx, bucket, key)
	return content, err
}

func openObject(tx *state.Tx, bucket, key string) (*object, *os.File, error) {
	o, err := objects.In(bucket).Get(tx, key)
	if o == nil {
		return nil, nil, cmp.Or[error](err, wire.Errorf(http.StatusNotFound, "NoSuchKey", "The specified key does not exist."))
	}
	content, err := tx.OpenBlob(o.Hash)
	return o, content, err
}

// putObject creates a missing bucket, unlike S3, so that a config works locally with no setup.
func (c *call) putObject() error {
	if len(c.key) > maxKey {
		return wire.Errorf(http.StatusBadRequest, "KeyTooLongError", "Your key is too long")
	}
	body := newBody(c.r)
	upload, err := c.State.Receive(body)
	if err != nil {
		return err
	}
	defer upload.Discard()
	checksum, err := body.verify(upload)
	if err != nil {
		return err
	}
	o := &object{
		Hash: upload.Hash, Size: upload.Size, ETag: body.etag(), Modified: c.Now().UTC().Truncate(time.Second),
		Metadata: metadata(c.r.Header), Checksum: checksum,
	}
	err = c.State.Do(func(tx *state.Tx) error {
		if _, err := c.ensureBucket(tx); err != nil {
			return err
		}
		old, err := objects.In(c.bucket).Get(tx, c.key)
		if err != nil {
			return err
		}
		if old != nil && c.r.Header.Get("If-None-Match") == "*" {
			return wire.Errorf(http.StatusPreconditionFailed, "PreconditionFailed",
				"At least one of the pre-conditions you specified did not hold")
		}
		tx.Keep(upload)
		return objects.In(c.bucket).Put(tx, c.key, o)
	})
	if err != nil {
		return err
	}
	c.w.Header().Set("ETag", o.ETag)
	maps.Copy(c.w.Header(), o.Checksum)
	return nil
}

func metadata(request http.Header) http.Header {
	kept := http.Header{"Content-Type": {cmp.Or(request.Get("Content-Type"), "binary/octet-stream")}}
	for name, values := range request {
		if strings.HasPrefix(name, "X-Amz-Meta-") {
			kept[strings.ToLower(name)] = values // as S3 spells them
		}
	}
	return kept
}

func (c *call) getObject() error {
	var o *object
	var content *os.File
	err := c.inBucket(func(tx *state.Tx) (err error) {
		o, content, err = openObject(tx, c.bucket, c.key)
		return err
	})
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("ETag", o.ETag)
	maps.Copy(c.w.Header(), o.Metadata)
	if c.r.Header.Get("X-Amz-Checksum-Mode") == "ENABLED" && c.r.Header.Get("Range") == "" {
		maps.Copy(c.w.Header(), o.Checksum)
	}
	http.ServeContent(c.w, c.r, "", o.Modified, content)
	return nil
}

func (c *call) deleteObject() error {
	err := c.inBucket(func(tx *state.Tx) error { return objects.In(c.bucket).Delete(tx, c.key) })
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}
