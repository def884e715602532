//go:build peers

package gcp_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/fnwatch/fnwatch/deployer/gcp"
)

// withFakeGCS has an independent server answer fnwatch's storage calls. The local
// cloud gets a copy of each object that a deploy could name, to build from.
func withFakeGCS(c *cloud) *fakestorage.Server {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http"})
	c.must(err)
	c.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "sources", VersioningEnabled: true})
	c.locked(func() {
		c.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/storage/v1/") && r.URL.Query().Get("uploadType") != "media" {
				server.HTTPHandler().ServeHTTP(w, r)
				return
			}
			if r.Method == http.MethodPatch || strings.HasSuffix(r.URL.Path, "/functions") {
				mirror(c, server)
			}
			next.ServeHTTP(w, r)
		}
	})
	return server
}

func mirror(c *cloud, server *fakestorage.Server) {
	listed, err := server.ListObjectsWithOptionsPaginated("sources", fakestorage.ListOptions{})
	c.must(err)
	for _, attrs := range listed.Objects {
		object, err := server.GetObject("sources", attrs.Name)
		c.must(err)
		c.putObject("sources", attrs.Name, object.Content)
	}
}

func TestUploadsAndArchivesWorkOnFakeGCSServer(t *testing.T) {
	for _, object := range []string{"", "thumbs.zip"} {
		c := newCloud(t)
		server, s := withFakeGCS(c), inBucket(1, object)
		checkArchives(c, s)

		code := c.code("three")
		c.push(s, code)
		stored, err := server.GetObject("sources", gcp.Object(s, code.Digest()))
		c.must(err)
		if !bytes.Equal(stored.Content, c.zip(code)) || stored.ContentType != "application/zip" {
			t.Errorf("stored %d bytes of %s", len(stored.Content), stored.ContentType)
		}
		c.push(s, code)
		if again, err := server.GetObject("sources", stored.Name); err != nil || again.Generation != stored.Generation {
			t.Errorf("the same zip was uploaded again (%v)", err)
		}
	}
}

func TestAMissingBucketIsNamedOnFakeGCSServer(t *testing.T) {
	c := newCloud(t)
	withFakeGCS(c)
	s := spec(2)
	s.Bucket = "mistyped"
	_, err := c.tryPush(s, c.code("one"))
	c.wantError(err, "the bucket mistyped does not exist")
}
