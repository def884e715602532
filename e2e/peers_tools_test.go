//go:build peers

package e2e_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// peerPatience bounds one run of another tool, which may have to compile fnwatch.
const peerPatience = 8 * time.Minute

// tryPeer runs another tool in the project, whatever its exit code.
func (p *project) tryPeer(program string, args ...string) output {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), peerPatience)
	defer cancel()
	return capture(p.t, p.tool(ctx, program, args...))
}

// peer runs another tool in the project, expects success and returns its stdout.
func (p *project) peer(program string, args ...string) string {
	p.t.Helper()
	out := p.tryPeer(program, args...)
	if out.code != 0 {
		p.t.Fatalf("%s %s: exit %d\n%s", program, strings.Join(args, " "), out.code, out)
	}
	return strings.TrimSpace(out.stdout)
}

// peerSetting reads a variable that says where a peer is installed.
func peerSetting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf(`%s is not set; run this test through "make test-peers"`, name)
	}
	return value
}

func decoded[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// copyIn adds a folder's files to the project, under name.
func (p *project) copyIn(name, dir string) {
	p.t.Helper()
	check(p.t, os.CopyFS(p.path(name), os.DirFS(dir)))
}

// substitute edits a file, which must hold old.
func (p *project) substitute(name, old, with string) {
	p.t.Helper()
	text := p.read(name)
	contains(p.t, text, old)
	p.write(name, strings.Replace(text, old, with, 1))
}

// touchFile changes a file's time and mode, and not its content.
func (p *project) touchFile(name string) {
	p.t.Helper()
	check(p.t, os.Chtimes(p.path(name), time.Time{}, time.Now()))
	check(p.t, os.Chmod(p.path(name), 0o600))
}

// putOnPath makes the project's commands look in dir first.
func (p *project) putOnPath(dir string) {
	p.env["PATH"] = dir + string(filepath.ListSeparator) + p.env["PATH"]
}

// newWorkshop is an empty folder whose git may read this checkout, which in CI can be another user's.
func newWorkshop(t testing.TB) *project {
	t.Helper()
	return newProject(t, nil, files{"../home/.gitconfig": "[safe]\n\tdirectory = *\n"})
}

// makeInstall installs the real binary from a checkout of fnwatch, and returns its path.
func makeInstall(t testing.TB, checkout string) string {
	t.Helper()
	checkout, err := filepath.Abs(checkout)
	check(t, err)
	p := newWorkshop(t)
	p.env["GOBIN"] = p.dir
	p.peer("make", "-C", checkout, "install")
	return p.path("fnwatch")
}
