package runner

import (
	_ "embed"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	// maxSpares covers the few functions that someone is working on.
	maxSpares = 4
	// spareDelay lets new code answer before the start of the next spare takes a core from it.
	spareDelay = 100 * time.Millisecond
)

// A shim is a script of ours that an interpreter runs. It gets ready without touching the function's
// code, and then waits for a [briefing] on its input. So it can be started before the code exists.
var (
	//go:embed shim.cjs
	nodePrelude string
	//go:embed shim.py
	pythonPrelude string
)

// nodeScript puts a shim in a block, which keeps its names out of the function's global scope.
func nodeScript(shim string) string { return "{" + nodePrelude + shim + "}" }

// briefing is what a shim learns only once the code is there.
type briefing struct {
	Env map[string]string `json:"env"`
	// Packages maps the names of the npm packages that the cloud provides to their folders.
	Packages    map[string]string `json:"packages,omitempty"`
	SourceMaps  bool              `json:"sourceMaps"`
	InspectPort int               `json:"inspectPort,omitempty"`
	// Source is where a debugger has the files that the function runs copies of.
	Source string `json:"source"`
}

// command returns what the commands of all runtimes share. Of this process's environment it has
// only PATH, and its home is the scratch folder, since that is where SDKs look for credentials.
func (p *pool) command(runtimeEnv map[string]string) command {
	env := map[string]string{}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP", "TMP"} {
		env[name] = p.task.scratch()
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name) // Windows ignores case, and spells it Path.
		if _, exact := os.LookupEnv(name); exact && p.local.passes(name) {
			env[name] = value
		}
	}
	maps.Copy(env, runtimeEnv)
	maps.Copy(env, p.spec.Env)
	maps.Copy(env, p.local.Env)
	return command{Dir: p.task.root(), Env: env, SplitOutput: p.spec.Cloud == Google}
}

// credentialVariables are those by which the clouds' SDKs find credentials.
var credentialVariables = []string{
	"HOME", "USERPROFILE", "APPDATA",
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
	"AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
	"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_QUOTA_PROJECT", "CLOUDSDK_CONFIG",
}

func (l Local) passes(variable string) bool {
	if variable == "PATH" || variable == "SYSTEMROOT" {
		return true
	}
	return l.Credentials && slices.Contains(credentialVariables, variable)
}

// launch starts the instance's process, with env added. A spare serves if there is one for cmd.
func (in *instance) launch(cmd command, env, packages map[string]string) (err error) {
	p := in.pool
	late := map[string]string{}
	maps.Copy(late, p.spec.Labels)
	maps.Copy(late, env)
	if !cmd.Shim {
		maps.Copy(cmd.Env, late)
		in.process, err = p.runner.start(cmd)
		return err
	}
	if in.process = p.runner.spares.take(cmd); in.process == nil {
		if in.process, err = p.runner.start(cmd); err != nil {
			return err
		}
	}
	// A shim that has ended cannot read this, and is noticed by its exit.
	_ = json.NewEncoder(in.input).Encode(briefing{late, packages, p.task.hasSourceMaps, p.local.InspectPort, p.local.Source})
	_ = in.input.Close()
	return nil
}

// spares are shims that wait for their briefing, the oldest first.
type spares struct {
	mu      sync.Mutex
	waiting []*process
}

func (s *spares) take(cmd command) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spare := range s.waiting {
		if reflect.DeepEqual(spare.command, cmd) && !spare.ending() {
			s.waiting = without(s.waiting, spare)
			return spare
		}
	}
	return nil
}

// preloadOption finds the options that have Node load a file as it starts, which may be the function's.
var preloadOption = lazy.Regexp(`(^|\s)(-r|--require|--import|--(experimental-)?loader)\b`)

// keepSpare starts another shim like that of in, for the function's next code.
func (r *Runner) keepSpare(in *instance) {
	cmd := in.command
	touchesCode := cmd.ReadsCode || preloadOption().MatchString(cmd.Env["NODE_OPTIONS"])
	if !r.opts.Spares || !cmd.Shim || touchesCode || !in.pool.spec.newest() {
		return
	}
	select {
	case <-time.After(spareDelay):
	case <-r.closing.Done():
		return
	}
	spare, err := r.start(cmd)
	if err != nil {
		return // The next start is a cold one, and reports the cause.
	}
	s := &r.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	replaced := slices.IndexFunc(s.waiting, func(old *process) bool { return old.command.Dir == cmd.Dir })
	if replaced >= 0 || len(s.waiting) == maxSpares {
		old := s.waiting[max(replaced, 0)]
		old.kill()
		s.waiting = without(s.waiting, old)
	}
	s.waiting = append(s.waiting, spare)
}

// upFrom yields dir and each folder above it, or nothing if dir is empty.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir != "" && yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// findPackage returns the folder of an npm package that is installed in from or above it, or "".
func findPackage(from, name string) string {
	for dir := range upFrom(from) {
		if found := filepath.Join(dir, "node_modules", name); filepath.IsLocal(name) && exists(found) {
			return found
		}
	}
	return ""
}

// warnOfStrayPackages says so if Node would find packages above the tree, which no cloud has.
func (p *pool) warnOfStrayPackages() {
	if stray := findPackage(p.runner.opts.Dir, "."); stray != "" {
		p.runner.warn(p.spec.ID, "local functions can load the packages in %s, which may hide one that is missing from their zip; remove that folder", stray)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func pathList(dirs ...string) string {
	return strings.Join(without(dirs, ""), string(os.PathListSeparator))
}
