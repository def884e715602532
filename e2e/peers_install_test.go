//go:build peers

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// It works on a clone, so it checks what is committed and leaves this checkout's dist/ alone.
func TestAnInstalledFnwatchStartsTheExampleInAnEmptyFolder(t *testing.T) {
	t.Parallel()
	repository, err := filepath.Abs("..")
	check(t, err)
	clone := newWorkshop(t)
	clone.peer("git", "clone", "--quiet", (&url.URL{Scheme: "file", Path: filepath.ToSlash(repository)}).String(), ".")

	startsTheExample := func(t *testing.T, binary string) *project {
		t.Helper()
		p := newProject(t, nil, nil)
		p.putOnPath(filepath.Dir(binary))
		p.peer(binary, "init", "--example")
		dev := &session{t: t, command: p.tool(t.Context(), binary, "dev", "--local", "--json")}
		dev.command.Stdout, dev.command.Stderr = dev, dev
		check(t, dev.command.Start())
		eventually(t, "dev is ready", func() bool { return strings.Contains(dev.output(), `"event":"ready"`) })
		check(t, dev.command.Process.Signal(os.Interrupt))
		_ = dev.command.Wait() // it exits with 130
		contains(t, dev.output(), `"result":"created"`)
		lacks(t, dev.output(), `"result":"failed"`)
		contains(t, p.peer(binary, "invoke", "hello", "--local"), "Hello, world!")
		contains(t, p.peer(binary, "version"), clone.peer("git", "rev-parse", "--short", "HEAD"))
		return p
	}

	t.Run("make install", func(t *testing.T) { startsTheExample(t, makeInstall(t, clone.dir)) })

	t.Run("make dist", func(t *testing.T) {
		downloads := newProject(t, nil, nil)
		downloads.peer("make", "-C", clone.dir, "dist", "VERSION=v1.2.3", "DIST_TARGETS="+runtime.GOOS+"/"+runtime.GOARCH)
		downloads.copyIn(".", clone.path("dist"))
		name := "fnwatch_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
		archive := name + ".tar.gz"
		equal(t, "checksums", downloads.read("checksums.txt"), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(downloads.read(archive))), archive))
		downloads.peer("tar", "-xzf", archive)
		contains(t, downloads.read(name+"/THIRD_PARTY_NOTICES.txt"), "The Go Authors", "go.etcd.io/bbolt@", "Apache License")
		binary := downloads.path(name + "/fnwatch")
		contains(t, startsTheExample(t, binary).peer(binary, "version"), "1.2.3")
	})
}
