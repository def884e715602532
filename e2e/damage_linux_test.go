//go:build peers

package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fnwatch/fnwatch/ui"
)

// unshared reports whether the test is running in the namespaces that flags ask
// unshare for. If not, it has run the test again in them.
func unshared(t *testing.T, flags ...string) bool {
	const inside = "E2E_UNSHARED"
	if os.Getenv(inside) != "" {
		return true
	}
	self, err := os.Executable()
	check(t, err)
	again := exec.CommandContext(t.Context(), "unshare", append(flags, self, "-test.v", "-test.run", "^"+t.Name()+"$")...)
	again.Env = append(os.Environ(), inside+"=1")
	contains(t, capture(t, again).String(), "--- PASS: "+t.Name())
	return false
}

// hasOwnMounts lets a test mount file systems that nothing else sees.
func hasOwnMounts(t *testing.T) bool { return unshared(t, "--map-root-user", "--mount") }

// obeysModes makes a test an ordinary user, though root started it.
func obeysModes(t *testing.T) bool { return unshared(t, "--map-user=1000", "--map-group=1000") }

// mountSmallDisk puts .fnwatch on a disk of its own.
func (p *project) mountSmallDisk() {
	check(p.t, os.Mkdir(p.path(".fnwatch"), 0o700))
	check(p.t, unix.Mount("tmpfs", p.path(".fnwatch"), "tmpfs", 0, "size=4m"))
	p.t.Cleanup(func() { check(p.t, unix.Unmount(p.path(".fnwatch"), 0)) })
}

// leaveRoom fills that disk but for so many blocks, until free is called.
func (p *project) leaveRoom(blocks uint64) (free func()) {
	var disk unix.Statfs_t
	check(p.t, unix.Statfs(p.path(".fnwatch"), &disk))
	check(p.t, os.WriteFile(p.path(".fnwatch/filler"), make([]byte, (disk.Bavail-blocks)*uint64(disk.Bsize)), 0o600))
	return func() { check(p.t, os.Remove(p.path(".fnwatch/filler"))) }
}

// The disk has one more block each time, so that each write in turn is the one that fails.
func TestAFullDiskStopsAPushClearlyAndTheNextConverges(t *testing.T) {
	t.Parallel()
	if !hasOwnMounts(t) {
		return
	}
	c := newCloud(t)
	c.create("api", source("theirs"))
	var warm *project
	for room, failures := uint64(0), 1; failures > 0; room++ {
		cold := c.project(api(lambdaConfig))
		if cold.mountSmallDisk(); warm == nil {
			warm = cold
		}
		failures = 0
		for n, p := range []*project{cold, warm} {
			before, want := c.code("api"), source(fmt.Sprint(room, n))
			want["data"] = incompressible(int(room)*2+n, 8<<10)
			p.write("api/index.js", want["index.js"])
			p.write("api/data", want["data"])

			free := p.leaveRoom(room)
			if out := p.try("push", "--force"); out.code != 0 {
				failures++
				equal(t, "exit code", out.code, 1)
				contains(t, out.stderr, "no space left on device", ".fnwatch")
				if got := c.code("api"); !maps.Equal(got, before) {
					equal(t, "code after a failure", got, want)
				}
			} else if room == 0 {
				t.Fatalf("a push with no room at all succeeded:\n%s", out)
			}
			free()
			p.run(0, "push", "--force") // the other checkout's deploy is drift
			equal(t, "code", c.code("api"), want)
			equal(t, ".gitignore", p.read(".fnwatch/.gitignore"), "*\n")
		}
	}
}

func TestAReadOnlyFolderStopsAPushBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	if !hasOwnMounts(t) {
		return
	}
	c := newCloud(t)
	used := c.project(api(lambdaConfig))
	used.expect(ui.Created, "push")
	used.answer("B")
	c.take()
	for _, p := range []*project{used, used.clone()} {
		check(t, unix.Mount(p.dir, p.dir, "", unix.MS_BIND, ""))
		t.Cleanup(func() { check(t, unix.Unmount(p.dir, 0)) })
		check(t, unix.MountSetattr(unix.AT_FDCWD, p.dir, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		contains(t, p.run(1, "push").stderr, ".fnwatch", "read-only file system")
	}
	c.wrote()
}

func TestWhatCannotBeReadIsNamedAndNothingShipsWithoutIt(t *testing.T) {
	t.Parallel()
	if !obeysModes(t) {
		return
	}
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.write("api/lib/util.js", "A")
	p.expect(ui.Created, "push")
	c.take()
	for _, name := range []string{"api/lib/util.js", "api/lib"} {
		check(t, os.Chmod(p.path(name), 0))
		contains(t, p.expect(ui.Failed, "push").Error, p.path(name)+":", "permission denied", "exclude")
		check(t, os.Chmod(p.path(name), 0o700))
		p.expect(ui.Unchanged, "push")
	}
	c.wrote()

	dev := p.dev()
	check(t, os.Chmod(p.path("api/lib/util.js"), 0o200))
	p.writeInPlace("api/lib/util.js", "B")
	contains(t, dev.result(ui.Failed).Error, "util.js")
	check(t, os.Chmod(p.path("api/lib/util.js"), 0o600))
	dev.result(ui.Updated)
	equal(t, "deployed file", c.code("api")["lib/util.js"], "B")
}

func TestGitSeesNothingOfTheStateFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(lambdaConfig))
	git := func(args ...string) string {
		out := capture(t, p.tool(t.Context(), "git", args...))
		equal(t, "git's exit code", out.code, 0)
		return out.stdout
	}
	git("init")
	before := git("status", "--porcelain", "--untracked-files=all")
	p.expect(ui.Created, "push", "--local")
	equal(t, "git's status", git("status", "--porcelain", "--untracked-files=all"), before)
}
