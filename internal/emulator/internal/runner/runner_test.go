//go:build unix

package runner_test

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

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

const hostScript = "RUNNER_TEST_HOST_SCRIPT"

// TestMain makes the test binary double as a host, which runs a script until it is killed.
func TestMain(m *testing.M) {
	if script := os.Getenv(hostScript); script != "" {
		<-shell(script, nil).Done()
		return
	}
	os.Exit(m.Run())
}

func TestNoChildIsLeftBehind(t *testing.T) {
	for name, start := range map[string]func(script string) (end func()){
		"when the program is stopped": func(script string) func() { return shell(script+" wait", nil).Stop },
		"when the program exits": func(script string) func() {
			p := shell(script, nil)
			return func() { <-p.Done() }
		},
		"when the host is killed": func(script string) func() {
			host := exec.Command(must(os.Executable()))
			host.Env = append(os.Environ(), hostScript+"="+script+" wait")
			must(0, host.Start())
			return func() {
				must(0, host.Process.Kill())
				_ = host.Wait()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The pipe ends once no process holds it.
			path := filepath.Join(t.TempDir(), "pipe")
			must(0, syscall.Mkfifo(path, 0o600))
			end := start(fmt.Sprintf("exec 3>'%s'; sleep 60 & echo >&3;", path))
			pipe := must(os.Open(path))
			defer pipe.Close()
			must(pipe.Read(make([]byte, 1)))

			end()
			ended := make(chan []byte, 1)
			go func() { ended <- must(io.ReadAll(pipe)) }()
			select {
			case <-ended:
			case <-time.After(30 * time.Second):
				t.Error("the child is still running")
			}
		})
	}
}
