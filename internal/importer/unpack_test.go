package importer

import (
	"archive/zip"
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

type zipEntry struct {
	name, text string
	mode       fs.FileMode
	size       uint64 // as stated, if not the true one
}

func zipOf(t testing.TB, entries ...zipEntry) string {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, e := range entries {
		size := uint64(len(e.text))
		header := &zip.FileHeader{Name: e.name, CRC32: crc32.ChecksumIEEE([]byte(e.text)), CompressedSize64: size, UncompressedSize64: size}
		if e.size != 0 {
			header.UncompressedSize64 = e.size
		}
		header.SetMode(e.mode)
		f, err := w.CreateRaw(header)
		if err == nil {
			_, err = f.Write([]byte(e.text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.String()
}

// contents returns what each file under dir reads as, and "/" for each folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
		case entry.IsDir():
			found[name] = "/"
		default:
			found[name] = read(t, filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func unpack(t *testing.T, archive, dir string) error {
	_, err := Unpack(put(t, filepath.Join(t.TempDir(), "code.zip"), archive), dir)
	return err
}

func TestDownloadKeepsFilesModesAndLinks(t *testing.T) {
	entries := []zipEntry{{name: "lib/"}, {name: `lib\é.py`, text: "a"}, {name: "./bootstrap", text: "b", mode: 0o755}}
	want := map[string]string{"lib": "/", "lib/é.py": "a", "bootstrap": "b"}
	unix := runtime.GOOS != "windows"
	if unix {
		entries, want["lib/run"] = append(entries, zipEntry{name: "lib/run", text: "../bootstrap", mode: fs.ModeSymlink}), "b"
	}
	dir := filepath.Join(t.TempDir(), "new")
	if err := unpack(t, zipOf(t, entries...), dir); err != nil {
		t.Fatal(err)
	}
	equal(t, want, contents(t, dir))
	if info, err := os.Stat(filepath.Join(dir, "bootstrap")); err != nil || (unix && info.Mode()&0o100 == 0) {
		t.Errorf("bootstrap cannot be run: %v, %v", info, err)
	}
}

func TestBadDownloadChangesNothing(t *testing.T) {
	link := func(name, target string) zipEntry { return zipEntry{name: name, text: target, mode: fs.ModeSymlink} }
	for name, entries := range map[string][]zipEntry{
		"a file in the way":         {{name: "mine", text: "theirs"}},
		"a file where a folder is":  {{name: "mine/a"}},
		"a name that climbs":        {{name: "a/../../out"}},
		"the same with backslashes": {{name: `..\out`}},
		"an absolute name":          {{name: "/out"}},
		"a link out":                {link("a", ".."), {name: "a/out"}},
		"an absolute link":          {link("a", "/")},
		"links that add up to out":  {link("b", "a/.."), link("a", "."), {name: "c"}},
		"a file through such links": {link("a", "."), link("b", "a/.."), {name: "b/out"}},
		"one name twice":            {{name: "a"}, {name: "a"}},
		"a pipe":                    {{name: "a", mode: fs.ModeNamedPipe}},
		"too much in all":           {{name: "a", size: maxUnpackedBytes}, {name: "b", size: 1<<64 - 1}},
		"more than it states":       {{name: "a", text: strings.Repeat("a", 1000), size: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			top := folder(t, map[string]string{"in/mine": "mine"})
			if err := unpack(t, zipOf(t, append([]zipEntry{{name: "ok/first"}}, entries...)...), filepath.Join(top, "in")); err == nil {
				t.Error("it was accepted")
			}
			equal(t, map[string]string{"in": "/", "in/mine": "mine"}, contents(t, top))
		})
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add("a", "..", "a/b")
	f.Add("a/b", "../c", `c\d`)
	f.Fuzz(func(t *testing.T, link, target, file string) {
		if strings.HasSuffix(link, "/") || strings.HasSuffix(file, "/") || len(link)+len(file) > 1000 {
			return // the zip writer would refuse these
		}
		top := t.TempDir()
		dir := filepath.Join(top, "in")
		err := unpack(t, zipOf(t, zipEntry{name: link, text: target, mode: fs.ModeSymlink}, zipEntry{name: file, text: "a"}), dir)
		beside, _ := os.ReadDir(top)
		inside, _ := os.ReadDir(dir)
		if halfWritten := err != nil && len(inside) > 0; len(beside) > 1 || halfWritten {
			t.Errorf("after %v, there is %v beside the folder and %v in it", err, beside, inside)
		}
	})
}

func TestExampleIsCopiedWholeOrNotAtAll(t *testing.T) {
	example := fstest.MapFS{"fnwatch.yaml": {Data: []byte("a")}, "go/go.mod.txt": {Data: []byte("b")}}
	dir := t.TempDir()
	names, err := Example(example, dir, "fnwatch.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{"fnwatch.yaml", "go/go.mod"}, names)
	equal(t, map[string]string{"fnwatch.yaml": "a", "go": "/", "go/go.mod": "b"}, contents(t, dir))

	dir = folder(t, map[string]string{"go/go.mod": "mine"})
	if _, err := Example(example, dir, "fnwatch.yaml"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	equal(t, map[string]string{"go": "/", "go/go.mod": "mine"}, contents(t, dir))
}
