package builder_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fnwatch/fnwatch/builder"
)

// repo is a project on disk, with a builder whose cache lies elsewhere.
type repo struct {
	*testing.T
	root, cache string
	builder     *builder.Builder
}

// texts is file contents by slash-separated path.
type texts = map[string]string

func newRepo(t *testing.T, files texts) *repo {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &repo{T: t, root: filepath.Join(base, "my shop"), cache: filepath.Join(base, "cache")}
	r.builder = builder.New(r.cache)
	t.Cleanup(func() { r.must(r.builder.Close()) })
	r.saveAll(files)
	return r
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) path(name string) string { return filepath.Join(r.root, name) }

func (r *repo) save(name, content string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o644))
}

func (r *repo) saveAll(files texts) {
	r.Helper()
	for name, content := range files {
		r.save(name, content)
	}
}

func (r *repo) link(name, target string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.Symlink(filepath.FromSlash(target), r.path(name)))
}

// restart replaces the builder, as the next command would.
func (r *repo) restart() {
	r.Helper()
	r.must(r.builder.Close())
	r.builder = builder.New(r.cache)
}

func (r *repo) spec(src string, recipe builder.Recipe, platform builder.Platform) builder.Spec {
	return builder.Spec{Src: r.path(src), Project: r.root, Workspace: r.root, Recipe: recipe, Platform: platform}
}

func (r *repo) build(spec builder.Spec) *builder.Artifact {
	r.Helper()
	artifact, err := r.builder.Build(r.Context(), spec)
	r.must(err)
	return artifact
}

// fails checks that a build fails, with an error that holds each of parts.
func (r *repo) fails(spec builder.Spec, parts ...string) {
	r.Helper()
	_, err := r.builder.Build(r.Context(), spec)
	if err == nil {
		r.Fatalf("the build succeeded, want an error with %q", parts)
	}
	r.holds(filepath.ToSlash(err.Error()), parts...)
}

// edit saves a file as dev would see it: it must be watched, and the builder
// is told of nothing else.
func (r *repo) edit(spec builder.Spec, name, content string) *builder.Artifact {
	r.Helper()
	if !r.watches(spec, name) {
		r.Errorf("%s is not watched", name)
	}
	r.save(name, content)
	artifact, err := r.builder.Rebuild(r.Context(), spec, []string{r.path(name)})
	r.must(err)
	return artifact
}

func (r *repo) watches(spec builder.Spec, name string) bool {
	return r.builder.Inputs(spec).Uses(r.path(name), false)
}

func (r *repo) ignores(spec builder.Spec, names ...string) {
	r.Helper()
	for _, name := range names {
		if r.watches(spec, name) {
			r.Errorf("an edit to %s would rebuild %s", name, filepath.Base(spec.Src))
		}
	}
}

// unpack unzips an archive into a new folder.
func (r *repo) unpack(archive *builder.Archive) string {
	r.Helper()
	file, err := archive.Zip(r.Context())
	r.must(err)
	reader, err := zip.OpenReader(file.Path)
	r.must(err)
	defer reader.Close()
	dir := r.TempDir()
	defer holdForks()()
	r.must(os.CopyFS(dir, reader))
	return dir
}

// holdForks is for writing a program. A child that another test forks meanwhile
// would keep the file open, and Linux runs none that is open for writing.
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

func (r *repo) text(artifact *builder.Artifact, name string) string {
	r.Helper()
	files, err := artifact.Code.ReadFiles(r.Context(), []string{name}, 1<<26)
	r.must(err)
	content, ok := files[name]
	if !ok {
		r.Fatalf("%s does not ship", name)
	}
	return string(content)
}

// ships checks that an archive holds exactly the named files.
func (r *repo) ships(archive *builder.Archive, want ...string) {
	r.Helper()
	var got []string
	for _, entry := range archive.Entries() {
		got = append(got, entry.Path)
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.Errorf("shipped files (-want +got):\n%s", diff)
	}
}

func (r *repo) holds(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

func (r *repo) lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("want no %q in:\n%.2000s", part, text)
		}
	}
}

// warns checks that the warnings hold each of parts, or, with none, are empty.
func (r *repo) warns(artifact *builder.Artifact, parts ...string) {
	r.Helper()
	if len(parts) == 0 && len(artifact.Warnings) > 0 {
		r.Errorf("want no warning, got %q", artifact.Warnings)
	}
	r.holds(filepath.ToSlash(strings.Join(artifact.Warnings, "\n")), parts...)
}

// untouched fails the test if a file is later added to the project, or removed.
func (r *repo) untouched() {
	list := func() (names []string) {
		r.must(filepath.WalkDir(r.root, func(path string, _ fs.DirEntry, err error) error {
			names = append(names, path)
			return err
		}))
		return names
	}
	before := list()
	r.Cleanup(func() {
		if after := list(); !slices.Equal(before, after) {
			r.Errorf("the build wrote into the project:\n%s", cmp.Diff(before, after))
		}
	})
}

func TestAMissingToolchainSaysWhatToInstall(t *testing.T) {
	r := newRepo(t, texts{
		"go/go.mod": "module example.com/fn\n", "go/main.go": "package main\nfunc main() {}\n",
		"py/app.py": "", "py/requirements.txt": "six==1.0\n",
		"uv/app.py": "", "uv/pyproject.toml": "[project]\nname = 'fn'\n", "uv/uv.lock": "",
	})
	t.Setenv("PATH", t.TempDir())
	python := builder.Platform{Runtime: "python3.13"}
	for want, spec := range map[string]builder.Spec{
		"install Go from https://go.dev/dl/":           r.spec("go", builder.Go{}, builder.Platform{}),
		"neither uv nor pip is on PATH; install uv":    r.spec("py", builder.Python{}, python),
		"uv.lock needs uv, which is not on PATH; inst": r.spec("uv", builder.Python{}, python),
		"cargo is not on PATH; install it":             r.spec("go", builder.Command{Command: "cargo build", Output: r.path("go/out")}, builder.Platform{}),
	} {
		r.fails(spec, want)
		found := builder.Toolchains(t.Context(), spec)
		if len(found) != 1 || found[0].Err == nil {
			t.Fatalf("Toolchains = %v, want one that says %q", found, want)
		}
		r.holds(found[0].Err.Error(), want)
	}
}

func TestDoctorListsOnlyTheToolchainsThatABuildRuns(t *testing.T) {
	r := newRepo(t, texts{"py/requirements.txt": "# none yet\n", "cloud/requirements.txt": "six==1.0\n"})
	for _, c := range []struct {
		spec builder.Spec
		want []string
	}{
		{r.spec("py", nil, builder.Platform{}), nil},
		{r.spec("py", builder.Python{}, builder.Platform{}), nil},
		{r.spec("cloud", builder.Python{}, builder.Platform{Cloud: builder.GCP}), nil},
		{r.spec("py", builder.Command{Command: "cd app && make"}, builder.Platform{}), nil},
		{r.spec("py", builder.Command{Command: "go generate"}, builder.Platform{}), []string{"go"}},
		{r.spec("py", builder.Node{}, builder.Platform{}), []string{"esbuild"}},
		{r.spec("py", builder.Go{}, builder.Platform{}), []string{"go"}},
	} {
		var got []string
		for _, toolchain := range builder.Toolchains(t.Context(), c.spec) {
			r.must(toolchain.Err)
			got = append(got, toolchain.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v needs %q, want %q", c.spec.Recipe, got, c.want)
		}
	}
}
