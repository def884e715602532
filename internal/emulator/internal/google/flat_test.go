package google_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"testing"

	v2 "google.golang.org/api/cloudfunctions/v2"
)

// save deploys new code through a signed upload, as each save under dev does.
func (c *cloud) save(n int) {
	link := must(c.v2.Projects.Locations.Functions.GenerateUploadUrl(location, &v2.GenerateUploadUrlRequest{}).Do())
	c.send(http.MethodPut, link.UploadUrl, nodeZip(fmt.Sprint(n)), "Content-Type", "application/zip")
	c.finishV2(c.patchGen2("buildConfig.source", &v2.Function{BuildConfig: &v2.BuildConfig{Source: &v2.Source{StorageSource: link.StorageSource}}}))
}

// files counts what the cloud keeps on disk.
func (c *cloud) files() (n int) {
	must(0, filepath.WalkDir(c.dir, func(_ string, _ fs.DirEntry, err error) error {
		n++
		return err
	}))
	return n
}

func TestSavesDoNotPileUpButWhatWasReleasedStays(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	released := c.revisions("one")[0]
	c.finishRun(c.route("", pin(released, 100, "")))
	c.finishRun(c.route(""))
	for n := range 22 {
		c.save(n)
	}
	before := c.files()
	for n := range 5 {
		c.save(100 + n)
	}
	equal(t, "files", c.files(), before)
	revisions := must(c.run.Projects.Locations.Services.Revisions.List(apiService).Do()).Revisions
	equal(t, "revisions", len(revisions), 21)
	contains(t, revisions[20].Name, released)

	for _, old := range revisions[1:] {
		must(c.run.Projects.Locations.Services.Revisions.Delete(old.Name).Do())
	}
	// The present code, the copy before it, and the first source, which is in the test's own bucket.
	equal(t, "archives after pruning", len(must(filepath.Glob(filepath.Join(c.dir, "blobs", "*")))), 3)
}
