//go:build unix

package builder_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// killDuring leaves the project as kill -9 would at the end of a command that
// writes to fn/dist. The command copies the project, and the copy then takes its place.
func (r *repo) killDuring(command string) {
	r.Helper()
	r.fails(r.command(command + "; cp -R .. ../../killed; exit 1"))
	r.must(os.RemoveAll(r.root))
	r.must(os.Rename(r.path("../killed"), r.root))
	r.restart()
}

func (r *repo) onDisk(name, want string) {
	r.Helper()
	if got, err := os.ReadFile(r.path(name)); err != nil || strings.TrimSpace(string(got)) != want {
		r.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func TestAKilledCommandLosesNoHandWrittenFile(t *testing.T) {
	t.Parallel()
	const command = "mkdir -p dist; echo built > dist/index.js; echo built > dist/config.json; echo built > dist/docs"
	r := newRepo(t, texts{"fn/dist/config.json": "mine", "fn/dist/notes.txt": "notes", "fn/dist/docs/a.md": "in a folder"})
	r.save(".fnwatch/replaced/dist/config.json", "rescued before")
	r.killDuring(command)
	artifact := r.build(r.command(command))
	r.warns(artifact, "replaced config.json, docs/a.md in fn/dist")
	r.onDisk("fn/dist/notes.txt", "notes")
	r.onDisk(".fnwatch/replaced/dist/config.json", "rescued before")
	r.onDisk(".fnwatch/replaced/dist/config.json.2", "mine")
	r.onDisk(".fnwatch/replaced/dist/docs/a.md", "in a folder")
}

func TestAKilledCommandsOutputComesBackAfterTheConfigChanges(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/dist/notes.txt": "notes"})
	r.killDuring("true")
	r.build(r.spec("fn", builder.Command{Command: "mkdir out; echo built > out/index.js", Output: r.path("fn/out")}, builder.Platform{}))
	r.onDisk("fn/dist/notes.txt", "notes")
}
