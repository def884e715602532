package gcp_test

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/gcp"
)

func inBucket(generation int, object string) deployer.Spec {
	s := spec(generation)
	s.Bucket, s.Settings.GCP.Object = "sources", object
	return s
}

func TestNewSourceShipsUnderTheSameNameAndURL(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		for name, s := range map[string]deployer.Spec{
			"signed-url": spec(generation), "content-named": inBucket(generation, ""), "fixed-name": inBucket(generation, "thumbs.zip"),
		} {
			s.Name = name
			first, two := c.push(s, c.code("one")), c.code("two")
			second := c.push(s, two)
			c.wantDeployed(s, two)
			if second.ID != first.ID || second.URL != first.URL || second.URL == "" {
				c.Errorf("%s went from %s at %s to %s at %s", name, first.ID, first.URL, second.ID, second.URL)
			}
		}
	})
}

func TestAnObjectIsUploadedOnceUnlessItWasOverwritten(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		s, code := inBucket(generation, ""), c.code("one")
		c.push(s, code)
		if calls := c.during(func() { c.push(s, code) }); len(uploads(calls)) > 0 {
			c.Errorf("calls = %v, want no upload", calls)
		}
		c.putObject("sources", "fnwatch/thumbs/"+code.Digest()+".zip", c.zip(c.code("other")))
		if calls := c.during(func() { c.push(s, code) }); len(uploads(calls)) != 1 {
			c.Errorf("calls = %v, want one upload", calls)
		}
		c.wantDeployed(s, code)
	})
}

func TestAFixedObjectReplacedMidDeployIsNeverTakenForOurs(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		s, two, other := inBucket(generation, "thumbs.zip"), c.code("two"), c.zip(c.code("other"))
		c.push(s, c.code("one"))
		c.on(http.MethodPatch, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			c.putObject("sources", "thumbs.zip", other)
			next.ServeHTTP(w, r)
		})
		_, err := c.tryPush(s, two)
		if generation == 2 {
			c.must(err)
			c.wantDeployed(s, two)
		} else if !errors.Is(err, deployer.ErrChanged) {
			c.Errorf("error = %v, want ErrChanged", err)
		}
	})
}

func TestAnUploadOutlastsRightsThatAreStillSpreading(t *testing.T) {
	c := newCloud(t)
	c.on(http.MethodPut, "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		c.behave()
		w.WriteHeader(http.StatusForbidden)
	})
	code := c.code("one")
	c.push(spec(2), code)
	c.wantDeployed(spec(2), code)
}

func TestOldArchivesCanBeReadAndPruned(t *testing.T) {
	for _, object := range []string{"", "thumbs.zip"} {
		t.Run("object "+object, func(t *testing.T) {
			bothGenerations(t, func(c *cloud, generation int) { checkArchives(c, inBucket(generation, object)) })
		})
	}
}

func checkArchives(c *cloud, s deployer.Spec) {
	one, two := c.code("one"), c.code("two")
	c.putObject(s.Bucket, gcp.Object(s, strings.Repeat("0", 64)), []byte("another tool's"))
	elsewhere := s
	elsewhere.Region = "europe-west1"
	c.push(elsewhere, c.code("a namesake's"))
	c.push(s, one)
	c.push(s, two)

	f, _ := c.observe(s)
	list := func(want ...*builder.Artifact) []deployer.Archive {
		archives, err := f.Archives(c.Context())
		c.must(err)
		if !slices.EqualFunc(archives, want, func(a deployer.Archive, code *builder.Artifact) bool {
			return a.Digest == code.Digest() && a.InUse == (code == two)
		}) {
			c.Fatalf("archives = %+v, want %d, with the newest in use", archives, len(want))
		}
		return archives
	}
	old := list(two, one)[1]
	var got bytes.Buffer
	if c.must(f.DownloadArchive(c.Context(), old, &got)); !bytes.Equal(got.Bytes(), c.zip(one)) {
		c.Error("the old archive holds other code")
	}
	c.must(f.DeleteArchive(c.Context(), old))
	list(two)
	if err := f.DownloadArchive(c.Context(), old, &got); !errors.Is(err, deployer.ErrNoDownload) {
		c.Errorf("downloading a deleted archive: %v, want ErrNoDownload", err)
	}
	c.wantError(f.DeleteArchive(c.Context(), deployer.Archive{ID: "gs://sources/backup.zip#1"}), "not an archive")
}
