//go:build unix

package runner_test

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type entry struct {
	name, content string
	mode          fs.FileMode
}

func zipOf(t *testing.T, entries ...entry) *os.File {
	f := must(os.Create(filepath.Join(t.TempDir(), "code.zip")))
	t.Cleanup(func() { f.Close() })
	w := zip.NewWriter(f)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		header.SetMode(e.mode)
		must(io.WriteString(must(w.CreateHeader(header)), e.content))
	}
	must(0, w.Close())
	return f
}

func TestUnpackingKeepsLinksAndModesAndLaterZipsWin(t *testing.T) {
	tree := must(runner.NewCache(t.TempDir()).Unpack("key",
		zipOf(t, entry{"bin/tool", "old", 0o644}, entry{"link", "bin/tool", fs.ModeSymlink}),
		zipOf(t, entry{"bin/", "", fs.ModeDir}, entry{"bin/tool", "new", 0o755}),
	))
	defer tree.Release()
	link := filepath.Join(tree.Path, "link")
	if content, mode := string(must(os.ReadFile(link))), must(os.Stat(link)).Mode(); content != "new" || mode&0o100 == 0 {
		t.Errorf("through the link: %q with mode %v", content, mode)
	}
}

func TestAZipCannotWriteOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	cache := runner.NewCache(filepath.Join(outside, "cache"))
	for name, entries := range map[string][]entry{
		"by a relative name":  {{"../../../file", "x", 0o644}},
		"by an absolute name": {{outside + "/file", "x", 0o644}},
		"through a link":      {{"link", outside, fs.ModeSymlink}, {"link/file", "x", 0o644}},
	} {
		_, err := cache.Unpack(name, zipOf(t, entries...))
		if _, statErr := os.Stat(outside + "/file"); err == nil || statErr == nil {
			t.Fatalf("it escaped %s (%v)", name, err)
		}
	}
}

func TestTheCacheStaysSmallAndSparesWhatIsInUse(t *testing.T) {
	dir := t.TempDir()
	code := zipOf(t, entry{"file", "x", 0o644})
	held := must(runner.NewCache(dir).Unpack("held", code))
	defer held.Release()
	for i := range 30 {
		must(runner.NewCache(dir).Unpack(fmt.Sprint(i), code)).Release()
	}
	if trees := must(filepath.Glob(dir + "/*/root/file")); len(trees) > 10 || !slices.Contains(trees, held.Path+"/file") {
		t.Errorf("the cache holds %q", trees)
	}
	cached := must(runner.NewCache(dir).Unpack("held"))
	defer cached.Release()
	must(os.Stat(cached.Path + "/file"))
}

func shell(script string, output func(string)) *runner.Process {
	return must(runner.Start(runner.Command{Path: "/bin/sh", Args: []string{"-c", script}, Scratch: "/scratch", Stdout: output}))
}

func TestOutputArrivesAsLinesFromACleanEnvironment(t *testing.T) {
	t.Setenv("TOKEN", "secret")
	var lines []string
	state := shell(`echo "$HOME$TOKEN"; printf 'two\r\n\n' >&2; printf last; exit 3`, func(line string) { lines = append(lines, line) }).State()
	if !slices.Equal(lines, []string{"/scratch", "two", "", "last"}) || state.ExitCode() != 3 {
		t.Errorf("got %q and %v", lines, state)
	}
}
