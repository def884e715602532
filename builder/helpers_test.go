package builder_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/builder"
)

// tree maps slash-separated paths to content. "-> target" makes a link.
type tree map[string]string

// site is a project with one function, whose source is in fn/.
type site struct {
	testing.TB
	dir  string
	spec builder.Spec
	b    *builder.Builder
}

func newSite(t testing.TB, files tree) *site {
	dir := t.TempDir()
	s := &site{TB: t, dir: dir, spec: builder.Spec{
		Src: filepath.Join(dir, "fn"), Project: dir, Workspace: dir, Config: filepath.Join(dir, "fnwatch.yaml"),
		Platform: builder.Platform{Cloud: builder.AWS},
	}}
	s.put(files)
	s.b = s.process()
	return s
}

// process returns a builder as another fnwatch command would have it.
func (s *site) process() *builder.Builder {
	b := builder.New(s.at(".fnwatch/cache"))
	s.Cleanup(func() { s.ok(b.Close()) })
	return b
}

func (s *site) restart() {
	s.ok(s.b.Close())
	s.b = s.process()
}

func (s *site) at(name string) string { return filepath.Join(s.dir, name) }

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// put writes files and returns their absolute paths.
func (s *site) put(files tree) (paths []string) {
	s.Helper()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := s.at(name)
		s.ok(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			os.Remove(path)
			s.ok(os.Symlink(target, path))
		} else {
			s.ok(os.WriteFile(path, []byte(files[name]), 0o644))
		}
		paths = append(paths, path)
	}
	return paths
}

func (s *site) built() *builder.Artifact {
	s.Helper()
	a, err := s.b.Build(s.Context(), s.spec)
	s.ok(err)
	return a
}

// saved writes files and rebuilds, as dev does.
func (s *site) saved(files tree) *builder.Artifact {
	s.Helper()
	a, err := s.b.Rebuild(s.Context(), s.spec, s.put(files))
	s.ok(err)
	return a
}

func (s *site) cold() *builder.Artifact {
	s.Helper()
	b := builder.New(s.TempDir())
	s.Cleanup(func() { s.ok(b.Close()) })
	a, err := b.Build(s.Context(), s.spec)
	s.ok(err)
	return a
}

func (s *site) refused(want ...string) {
	s.Helper()
	_, err := s.b.Build(s.Context(), s.spec)
	s.errorHas(err, want...)
}

func (s *site) errorHas(err error, want ...string) {
	s.Helper()
	for _, w := range want {
		if err == nil || !strings.Contains(err.Error(), w) {
			s.Fatalf("got the error %v, want one that mentions %q", err, w)
		}
	}
}

// zipOf returns an archive's zip, having checked the file against its hash.
func (s *site) zipOf(a *builder.Archive) builder.Zip {
	s.Helper()
	z, err := a.Zip(s.Context())
	s.ok(err)
	data, err := os.ReadFile(z.Path)
	s.ok(err)
	sum := sha256.Sum256(data)
	same(s, base64.StdEncoding.EncodeToString(sum[:]), z.SHA256)
	same(s, int64(len(data)), z.Size)
	return z
}

// unzipped reads an archive's zip with the standard library.
func (s *site) unzipped(a *builder.Archive) tree {
	s.Helper()
	zr, err := zip.OpenReader(s.zipOf(a).Path)
	s.ok(err)
	defer zr.Close()
	files := tree{}
	for _, f := range zr.File {
		r, err := f.Open()
		s.ok(err)
		data, err := io.ReadAll(r)
		s.ok(err)
		if files[f.Name] = string(data); f.Mode()&fs.ModeSymlink != 0 {
			files[f.Name] = "-> " + string(data)
		}
	}
	return files
}

// foreignZip zips as other tools do: unsorted, uncompressed, with folder entries.
func (s *site) foreignZip(name string, files tree, modes map[string]fs.FileMode) string {
	s.Helper()
	var buf bytes.Buffer
	zw := zip.NewWriter(&buf)
	_, err := zw.Create("folder/")
	s.ok(err)
	for name, content := range files {
		h := &zip.FileHeader{Name: name}
		if h.SetMode(0o664); modes[name] != 0 {
			h.SetMode(modes[name])
		}
		w, err := zw.CreateHeader(h)
		s.ok(err)
		_, err = io.WriteString(w, content)
		s.ok(err)
	}
	s.ok(zw.Close())
	return s.put(tree{name: buf.String()})[0]
}

func (s *site) opened(path string) *builder.Archive {
	s.Helper()
	a, err := builder.Open(path, s.spec)
	s.ok(err)
	return a
}

func (s *site) ships(a *builder.Archive, want ...string) {
	s.Helper()
	var got []string
	for _, e := range a.Entries() {
		got = append(got, e.Path)
	}
	same(s, got, want)
}

func (s *site) warns(a *builder.Artifact, want ...string) {
	s.Helper()
	if !slices.EqualFunc(a.Warnings, want, strings.Contains) {
		s.Fatalf("got the warnings %q, want ones that mention %q", a.Warnings, want)
	}
}

// watches checks Uses for each path; a final slash marks a folder.
func (s *site) watches(want bool, names ...string) {
	s.Helper()
	inputs := s.b.Inputs(s.spec)
	for _, name := range names {
		if inputs.Uses(s.at(name), strings.HasSuffix(name, "/")) != want {
			s.Errorf("Uses(%s) = %t, want %t", name, !want, want)
		}
	}
}

// cached lists the cache's files that match a pattern within a spec's folder.
func (s *site) cached(pattern string) []string {
	paths, err := filepath.Glob(s.at(".fnwatch/cache/builds/*/" + pattern))
	s.ok(err)
	return paths
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func differ(t testing.TB, a, b string) {
	t.Helper()
	if a == b {
		t.Fatalf("both are %s, want them to differ", a)
	}
}
