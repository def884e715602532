package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// debounce is fnwatch's default, stated so that it can be subtracted.
const debounce = 100 * time.Millisecond

const (
	account = "123456789012" // moto's
	role    = "arn:aws:iam::" + account + ":role/bench"
)

// A project is a folder with a fnwatch.yaml, and a folder for each function.
type project struct {
	binary string
	dir    string
	env    []string
}

// newProject starts the project name afresh, keeping only its source folders.
func (b *bench) newProject(name string, wait time.Duration, functions ...string) (*project, error) {
	p := &project{binary: b.binary, dir: filepath.Join(b.scratch, name), env: isolatedEnv()}
	var config strings.Builder
	fmt.Fprintf(&config, "watch: {debounce: %v}\n", wait)
	fmt.Fprintf(&config, "defaults: {runtime: nodejs22.x, handler: index.handler, role: %q}\nfunctions:\n", role)
	for _, fn := range functions {
		fmt.Fprintf(&config, "  %s:\n    src: %[1]s\n", fn)
	}
	return p, errors.Join(p.forget(), p.write("fnwatch.yaml", config.String()))
}

// treeProject returns a project whose functions each hold a copy of the npm
// tree. Projects with as many functions share those copies.
func (b *bench) treeProject(wait time.Duration, functions int) (*project, error) {
	names := functionNames(functions)
	p, err := b.newProject(fmt.Sprint("trees-", functions), wait, names...)
	if err != nil {
		return nil, err
	}
	for _, fn := range names {
		if _, err := os.Stat(p.path(fn)); err == nil {
			continue
		}
		if err := os.CopyFS(p.path(fn), os.DirFS(b.npmTree)); err != nil {
			return nil, err
		}
		if err := p.edit(fn); err != nil { // No two functions are alike.
			return nil, err
		}
	}
	flushDisks()
	return p, nil
}

// smallProject returns a project whose functions are each one file.
func (b *bench) smallProject(wait time.Duration, functions int) (*project, error) {
	names := functionNames(functions)
	p, err := b.newProject(fmt.Sprint("small-", functions), wait, names...)
	for _, fn := range names {
		err = errors.Join(err, p.write(fn+"/index.js", fmt.Sprintf("exports.handler = async () => %q;\n", fn)))
	}
	return p, err
}

// first is the first of functionNames, and the one that gets edited.
const first = "fn0"

func functionNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("fn", i)
	}
	return names
}

// isolatedEnv is the environment without the user's cloud settings and proxies,
// so that nothing measured can reach a real account.
func isolatedEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "FNWATCH_") || strings.HasSuffix(name, "_PROXY")
	})
	return append(env, "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(p.path(name), []byte(content), 0o644)
}

// edit gives a function's handler a last line that it has never had.
func (p *project) edit(function string) error {
	const mark = "// edited "
	old, err := os.ReadFile(p.path(function + "/index.js"))
	if err != nil {
		return err
	}
	code, _, _ := strings.Cut(string(old), mark)
	return p.write(function+"/index.js", fmt.Sprint(code, mark, time.Now().UnixNano(), "\n"))
}

// forget removes the cache and the store.
func (p *project) forget() error { return os.RemoveAll(p.path(".fnwatch")) }

func (p *project) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// An execution is a command that has finished.
type execution struct {
	took    time.Duration
	stdout  []byte
	process *os.ProcessState
	results []ui.Result // fnwatch's
}

func execute(cmd *exec.Cmd) (execution, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	began := time.Now()
	stdout, err := cmd.Output()
	if err != nil {
		return execution{}, fmt.Errorf("%v: %w\n%.2000s%.2000s", cmd, err, stderr.String(), stdout)
	}
	return execution{took: time.Since(began), stdout: stdout, process: cmd.ProcessState}, nil
}

// fnwatch runs a command, and checks that every function had the wanted outcome,
// so that no figure is the time that it takes to do something else.
func (p *project) fnwatch(ctx context.Context, command string, want ui.Outcome) (execution, error) {
	e, err := execute(p.command(ctx, p.binary, command, "--json"))
	if err != nil {
		return e, err
	}
	var out struct{ Functions []ui.Result }
	if err := json.Unmarshal(e.stdout, &out); err != nil {
		return e, fmt.Errorf("reading the output of fnwatch %s: %w", command, err)
	}
	e.results = out.Functions
	if len(e.results) == 0 || slices.ContainsFunc(e.results, func(r ui.Result) bool { return r.Outcome != want }) {
		return e, fmt.Errorf("fnwatch %s should have said %q of each function:\n%.2000s", command, want, e.stdout)
	}
	return e, nil
}

func (p *project) build(ctx context.Context) (execution, error) {
	return p.fnwatch(ctx, "build", ui.Built)
}

func (p *project) coldBuild(ctx context.Context) (execution, error) {
	if err := p.forget(); err != nil {
		return execution{}, err
	}
	return p.build(ctx)
}

func (p *project) noOpPush(ctx context.Context) (execution, error) {
	return p.fnwatch(ctx, "push", ui.Unchanged)
}

// peerZip is where zip puts its archive, in the project.
const peerZip = "peer.zip"

// zip packs the first function as people do by hand.
func (p *project) zip(ctx context.Context, flags string) (execution, error) {
	if err := os.RemoveAll(p.path(peerZip)); err != nil { // Else zip would update it.
		return execution{}, err
	}
	cmd := p.command(ctx, "zip", flags, p.path(peerZip), ".")
	cmd.Dir = p.path(first)
	return execute(cmd)
}

// zipPeer names what plainZip runs.
const zipPeer = "`zip -qrX`"

func (p *project) plainZip(ctx context.Context) (execution, error) { return p.zip(ctx, "-qrX") }

// timeOf is the timing of a whole command.
func timeOf(ctx context.Context, into *samples, run func(context.Context) (execution, error)) timing {
	return timing{into, func() (time.Duration, error) {
		e, err := run(ctx)
		return e.took, err
	}}
}

// diskUse counts the regular files below dir, and their bytes.
func diskUse(dir string) (files int, total size, err error) {
	err = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		if info, err := d.Info(); err == nil { // A temporary file may have gone.
			files++
			total += size(info.Size())
		}
		return nil
	})
	return files, total, err
}
