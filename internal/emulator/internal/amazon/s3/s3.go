// Package s3 emulates the part of S3 that holds deployment packages: unversioned buckets, addressed
// by path, with objects that are uploaded in one piece.
package s3

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

type bucket struct{ Region string }

var (
	buckets    = state.NewTable[bucket]("s3-buckets")
	bucketName = lazy.Regexp(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
)

// call is one request.
type call struct {
	*wire.Cloud
	w           http.ResponseWriter
	r           *http.Request
	bucket, key string
}

type operation struct {
	name   string
	method string
	object bool     // whether the path has a key
	params []string // the query that it may have; the first is required
	serve  func(*call) error
}

var operations = []operation{
	{"CreateBucket", http.MethodPut, false, nil, (*call).createBucket},
	{"HeadBucket", http.MethodHead, false, nil, (*call).headBucket},
	{"ListObjectsV2", http.MethodGet, false, []string{
		"list-type", "prefix", "delimiter", "max-keys", "start-after", "continuation-token", "encoding-type",
	}, (*call).listObjects},
	{"PutObject", http.MethodPut, true, nil, (*call).putObject},
	{"HeadObject", http.MethodHead, true, nil, (*call).getObject},
	{"GetObject", http.MethodGet, true, nil, (*call).getObject},
	{"DeleteObject", http.MethodDelete, true, nil, (*call).deleteObject},
}

// route is wary of any query that it does not know, since "PUT ?tagging" is not an upload.
func route(r *http.Request) operation {
	_, key := splitPath(r)
	for _, op := range operations {
		query := r.URL.Query()
		fits := op.method == r.Method && op.object == (key != "") && (op.params == nil || query.Has(op.params[0]))
		for name := range query {
			fits = fits && (name == "x-id" || slices.Contains(op.params, name))
		}
		if fits && r.Header.Get("X-Amz-Copy-Source") == "" {
			return op
		}
	}
	return operation{}
}

func splitPath(r *http.Request) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return bucket, key
}

// Operation returns the name of the call that r makes, if it is served, and whether it is a write.
func Operation(r *http.Request) (name string, write bool) {
	return route(r).name, r.Method != http.MethodGet && r.Method != http.MethodHead
}

// Serve answers a request, or returns the error to send.
func Serve(cloud *wire.Cloud, w http.ResponseWriter, r *http.Request) error {
	c := &call{Cloud: cloud, w: w, r: r}
	c.bucket, c.key = splitPath(r)
	op := route(r)
	switch {
	case op.serve == nil:
		return wire.Unsupported(r, r.Method+" "+r.URL.RequestURI())
	case !bucketName().MatchString(c.bucket):
		return wire.Errorf(http.StatusBadRequest, "InvalidBucketName", "The specified bucket is not valid.")
	case cmp.Or(r.Header.Get("X-Amz-Expected-Bucket-Owner"), c.Account) != c.Account:
		return wire.Errorf(http.StatusForbidden, "AccessDenied", "Access Denied")
	}
	return op.serve(c)
}

func (c *call) createBucket() error {
	return c.State.Do(func(tx *state.Tx) error {
		existed, err := c.ensureBucket(tx)
		if existed && wire.ScopeOf(c.r).Region != "us-east-1" {
			return wire.Errorf(http.StatusConflict, "BucketAlreadyOwnedByYou", "The bucket exists, and you own it.")
		}
		return err
	})
}

func (c *call) ensureBucket(tx *state.Tx) (existed bool, err error) {
	if b, err := buckets.Get(tx, c.bucket); b != nil || err != nil {
		return b != nil, err
	}
	return false, buckets.Put(tx, c.bucket, &bucket{Region: wire.ScopeOf(c.r).Region})
}

func (c *call) headBucket() error {
	return c.inBucket(func(*state.Tx) error { return nil })
}

// inBucket runs a transaction, provided that the bucket exists.
func (c *call) inBucket(fn func(*state.Tx) error) error {
	return c.State.Do(func(tx *state.Tx) error {
		b, err := findBucket(tx, c.bucket)
		if err != nil {
			return err
		}
		c.w.Header().Set("X-Amz-Bucket-Region", b.Region)
		return fn(tx)
	})
}

func findBucket(tx *state.Tx, name string) (*bucket, error) {
	b, err := buckets.Get(tx, name)
	if b == nil && err == nil {
		return nil, wire.Errorf(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	}
	return b, err
}
