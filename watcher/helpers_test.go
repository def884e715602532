package watcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for something that should come at once.
const patience = 30 * time.Second

// A tree is a temporary folder. Its methods take slash-separated paths inside it.
type tree struct {
	t   testing.TB
	dir string
}

func newTree(t testing.TB, files ...string) tree {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	tr := tree{t, dir}
	tr.must(err)
	tr.write(files...)
	return tr
}

func (tr tree) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr tree) path(name string) string { return filepath.Join(tr.dir, name) }

func (tr tree) paths(names ...string) []string {
	var paths []string
	for _, name := range names {
		paths = append(paths, tr.path(name))
	}
	return paths
}

// write creates files, or makes them longer, so that no test depends on the file system's clock.
func (tr tree) write(names ...string) {
	tr.t.Helper()
	for _, path := range tr.paths(names...) {
		tr.must(os.MkdirAll(filepath.Dir(path), 0o755))
		old, _ := os.ReadFile(path)
		tr.must(os.WriteFile(path, append(old, 'x'), 0o644))
	}
}

func (tr tree) move(from, to string) {
	tr.t.Helper()
	tr.must(os.MkdirAll(filepath.Dir(tr.path(to)), 0o755))
	tr.must(os.Rename(tr.path(from), tr.path(to)))
}

func (tr tree) remove(name string) {
	tr.t.Helper()
	tr.must(os.RemoveAll(tr.path(name)))
}

// link points name at target in one step, as "ln -sfn" does.
func (tr tree) link(name, target string) {
	tr.t.Helper()
	tr.must(os.Symlink(target, tr.path(name+".tmp")))
	tr.move(name+".tmp", name)
}

func everything(string, bool) bool { return true }

// sources leaves out scratch files and the folder __pycache__, as a package's rules would.
func sources(path string, isDir bool) bool {
	name := filepath.Base(path)
	if isDir {
		return name != "__pycache__"
	}
	return !strings.HasSuffix(name, ".tmp") && !strings.HasSuffix(name, ".swp") && name != "4913"
}

func next[T Batch | Status](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		t.Fatalf("no %T came", *new(T))
		panic("unreachable")
	}
}

// covers reports whether b tells its reader to look at path.
func covers(b Batch, path string) bool {
	return b.Rescan || slices.ContainsFunc(b.Paths, func(p string) bool { return within(path, map[string]bool{p: true}) })
}
