package e2e_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// files maps slash-separated paths to content.
type files map[string]string

// project is a checkout, with the environment that its commands run in.
type project struct {
	t   testing.TB
	dir string
	env map[string]string
	// extraTime is how much longer than patience a command may take.
	extraTime time.Duration
}

// goEnv lets the go recipe find its caches, though HOME is a test's own.
var goEnv = sync.OnceValue(func() map[string]string {
	env := map[string]string{}
	out, _ := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	_ = json.Unmarshal(out, &env) // without them a build is slow, not wrong
	return env
})

// newProject writes a checkout. Its commands see env, which names their cloud, and
// nothing of the machine's credentials. With no env they can reach none.
func newProject(t testing.TB, env map[string]string, content files) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	p := &project{t: t, dir: filepath.Join(dir, "project"), env: map[string]string{
		asFnwatch:                   "1",
		"HOME":                      filepath.Join(dir, "home"),
		"PATH":                      os.Getenv("PATH"),
		"GORACE":                    "atexit_sleep_ms=0",
		"GOPROXY":                   "off",
		"GOTOOLCHAIN":               "local",
		"CHECKPOINT_DISABLE":        "1",
		"AWS_EC2_METADATA_DISABLED": "true",
		// Loopback ports that nothing listens on.
		"AWS_ENDPOINT_URL":     "http://127.0.0.1:1",
		"FNWATCH_GCP_ENDPOINT": "http://127.0.0.1:1",
		"GCE_METADATA_HOST":    "127.0.0.1:1",
	}}
	maps.Copy(p.env, goEnv())
	maps.Copy(p.env, env)
	check(t, errors.Join(os.Mkdir(p.dir, 0o755), os.Mkdir(p.env["HOME"], 0o755)))
	for name, text := range content {
		p.writeInPlace(name, text)
	}
	return p
}

// clone is a teammate's checkout: the same files at another path, with no store.
func (p *project) clone() *project {
	p.t.Helper()
	env := maps.Clone(p.env)
	delete(env, "HOME")
	twin := newProject(p.t, env, nil)
	check(p.t, os.CopyFS(twin.dir, os.DirFS(p.dir)))
	check(p.t, os.RemoveAll(twin.path(".fnwatch")))
	return twin
}

func (p *project) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }

// write saves a file in one step, by renaming, as many editors do. So dev never sees it
// half written, however long a loaded machine holds the test up.
func (p *project) write(name, text string) {
	p.t.Helper()
	draft := "../draft-" + rand.Text()
	p.writeInPlace(draft, text)
	check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	check(p.t, os.Rename(p.path(draft), p.path(name)))
}

// writeInPlace keeps the file's identity, and leaves it empty for a moment.
func (p *project) writeInPlace(name, text string) {
	p.t.Helper()
	check(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	check(p.t, os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p *project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.path(name))
	check(p.t, err)
	return string(data)
}

// tool prepares any program to run in the project.
func (p *project) tool(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = p.dir
	for name, value := range p.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// command prepares fnwatch to run in the project.
func (p *project) command(ctx context.Context, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(p.t, err)
	return p.tool(ctx, self, args...)
}

// output is what a finished command left.
type output struct {
	code           int
	stdout, stderr string
}

func (o output) String() string { return o.stdout + o.stderr }

// try runs fnwatch, whatever its exit code.
func (p *project) try(args ...string) output {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience+p.extraTime)
	defer cancel()
	return capture(p.t, p.command(ctx, args...))
}

func capture(t testing.TB, command *exec.Cmd) output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return output{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run runs fnwatch, and expects an exit code.
func (p *project) run(code int, args ...string) output {
	p.t.Helper()
	out := p.try(args...)
	if out.code != code {
		p.t.Fatalf("fnwatch %s: exit %d, want %d\n%s", strings.Join(args, " "), out.code, code, out)
	}
	return out
}

// results is run with --json, decoded.
func (p *project) results(code int, args ...string) []ui.Result {
	p.t.Helper()
	out := p.run(code, append(args, "--json")...)
	var doc struct{ Functions []ui.Result }
	if err := json.Unmarshal([]byte(out.stdout), &doc); err != nil {
		p.t.Fatalf("stdout is not one JSON document: %v\n%s", err, out)
	}
	return doc.Functions
}

// expect runs a command on one function, and expects an outcome and the exit code
// that goes with it.
func (p *project) expect(outcome ui.Outcome, args ...string) ui.Result {
	p.t.Helper()
	code := 0
	if outcome == ui.Failed {
		code = 1
	} else if outcome == ui.Drifted && args[0] != "status" && args[0] != "diff" {
		code = 4
	}
	results := p.results(code, args...)
	if len(results) != 1 || results[0].Outcome != outcome {
		p.t.Fatalf("fnwatch %s: want one function %s, got %+v", strings.Join(args, " "), outcome, results)
	}
	return results[0]
}
