//go:build unix

package runner

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type entry struct {
	name, content string
	mode          fs.FileMode
}

func zipOf(t *testing.T, entries ...entry) Code {
	f := must(os.Create(filepath.Join(t.TempDir(), "code.zip")))
	defer f.Close()
	w := zip.NewWriter(f)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		header.SetMode(e.mode)
		must(io.WriteString(must(w.CreateHeader(header)), e.content))
	}
	must(0, w.Close())
	return Zip(fmt.Sprint(entries), func() (*os.File, error) { return os.Open(f.Name()) })
}

// counting counts the files of code that are unpacked.
func counting(code Code, count *atomic.Int64) Code {
	return Code{code.ID, func(use func([]File) error) error {
		return code.Read(func(files []File) error {
			for i, file := range files {
				files[i].Open = func() (io.ReadCloser, error) {
					count.Add(1)
					return file.Open()
				}
			}
			return use(files)
		})
	}}
}

// listing gives each file as name=content, and each folder by its name.
func listing(tr *tree) string {
	var all []string
	must(0, fs.WalkDir(os.DirFS(tr.root()), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			name += "=" + string(must(os.ReadFile(filepath.Join(tr.root(), name))))
		}
		all = append(all, name)
		return err
	}))
	return strings.Join(all[1:], " ")
}

func newTrees(t *testing.T, dir string) *trees {
	ts := &trees{dir: dir}
	t.Cleanup(ts.close)
	return ts
}

func TestUnpackingKeepsLinksAndModesAndLaterZipsWin(t *testing.T) {
	tr := must(newTrees(t, t.TempDir()).acquire(t.Context(), "api", merge([]Code{
		zipOf(t, entry{"bin/tool", "old", 0o644}, entry{"link", "bin/tool", fs.ModeSymlink}),
		zipOf(t, entry{"empty/", "", fs.ModeDir}, entry{"bin/tool", "new", 0o755}),
	}), true))
	equal(t, "tree", listing(tr), "bin bin/tool=new empty link=new")
	for name, want := range map[string]fs.FileMode{".": 0o500, "bin": 0o500, "link": 0o500} {
		equal(t, "the owner's rights to "+name, must(os.Stat(filepath.Join(tr.root(), name))).Mode()&0o700, want)
	}
}

func TestAZipCannotWriteOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	ts := newTrees(t, filepath.Join(outside, "cache"))
	for name, entries := range map[string][]entry{
		"by a relative name":  {{"../../../file", "x", 0o644}},
		"by an absolute name": {{outside + "/file", "x", 0o644}},
		"through a link":      {{"link", outside, fs.ModeSymlink}, {"link/file", "x", 0o644}},
	} {
		_, _ = ts.acquire(t.Context(), name, zipOf(t, entries...), true)
		if exists(outside + "/file") {
			t.Fatalf("it escaped %s", name)
		}
	}
}

func TestOnlyWhatChangedIsUnpackedEvenByTheNextProcess(t *testing.T) {
	dir, kept := t.TempDir(), entry{"lib/kept", "k", 0o644}
	ts := newTrees(t, dir)
	step := func(want string, unpacked int64, entries ...entry) *tree {
		t.Helper()
		var count atomic.Int64
		tr := must(ts.acquire(t.Context(), "api", counting(zipOf(t, entries...), &count), true))
		defer ts.release(tr)
		equal(t, "tree", listing(tr), want)
		equal(t, "files unpacked", count.Load(), unpacked)
		return tr
	}
	step("a a/b a/b/c=1 lib lib/kept=k main=1", 3, kept, entry{"main", "1", 0o644}, entry{"a/b/c", "1", 0o644})
	tr := step("a=file lib lib/kept=k main=2", 2, kept, entry{"main", "2", 0o644}, entry{"a", "file", 0o644})

	ts.close()
	must(0, os.Chmod(tr.root()+"/main", 0o600))
	must(0, os.WriteFile(tr.root()+"/main", []byte("3"), 0o600))
	must(0, os.MkdirAll(tr.root()+"/stray/folder", 0o700))
	ts = newTrees(t, dir)
	step("a=file lib lib/kept=k main=2", 1, kept, entry{"main", "2", 0o644}, entry{"a", "file", 0o644})
}

func TestTreesStayFewAndOneInUseIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	mine := newTrees(t, dir)
	held := must(mine.acquire(t.Context(), "api", zipOf(t, entry{"file", "held", 0o644}), true))
	other := zipOf(t, entry{"file", "other", 0o644})
	must(mine.acquire(t.Context(), "api", other, true))
	for i := range 2 * keptTrees {
		process := newTrees(t, dir)
		must(process.acquire(t.Context(), fmt.Sprint(i), other, true))
		process.close()
	}
	equal(t, "held tree", listing(held), "file=held")
	equal(t, "trees", len(must(filepath.Glob(dir+"/*/root"))), keptTrees)
}

func TestATreeThatPassesToTheOtherCloudKeepsNothingOfItsLastFunction(t *testing.T) {
	for _, readOnly := range []bool{true, false} {
		ts := newTrees(t, t.TempDir())
		last := zipOf(t, entry{"index.js", "last", 0o644}, entry{"lib/extra.js", "last", 0o644})
		for i := range keptTrees {
			ts.release(must(ts.acquire(t.Context(), fmt.Sprint(i), last, !readOnly)))
		}
		tr := must(ts.acquire(t.Context(), "next", zipOf(t, entry{"index.js", "next", 0o644}), readOnly))
		equal(t, "tree", listing(tr), "index.js=next")
	}
}
