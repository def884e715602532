package builder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/builder/internal/static"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Target is the function that a package is about to be uploaded to.
type Target struct {
	// Platform is the one that it will have after the push.
	Platform Platform
	// Layers is set if it will have layers besides its dependency layer.
	Layers bool
	// Env holds the variables that it will have.
	Env map[string]string
	// Offline is set if the cloud was not asked, so there may be more layers and variables.
	Offline bool
}

// Inspect is the static check. Running none of the code, it follows a Node or
// Python package's imports from the handler. What is sure to fail as it loads is
// an error that names the file and the line, and what only may is a warning.
func (b *Builder) Inspect(ctx context.Context, artifact *Artifact, spec Spec, target Target) (warnings []string, err error) {
	to := target.static()
	u := b.unit(spec)
	in := u.inspector(to, &b.pythons)
	in.mu.Lock()
	defer in.mu.Unlock()
	subject := fmt.Sprint(artifact.Digest(), to)
	if in.passed.Subject == subject {
		return in.passed.Warnings, nil
	}
	if in.checker.Parsed == nil {
		readChecked(in.path+parsedSuffix, &in.checker.Parsed)
	}

	pkg := static.Package{Bundles: artifact.bundles}
	for i, archive := range artifact.archives() {
		read, done, err := archive.content.reader(ctx, archive)
		if err != nil {
			return nil, err
		}
		defer done()
		if view := (inspected{archive, read, target.Platform}); i == 0 {
			pkg.Code = view
		} else {
			pkg.Layer = view
		}
	}
	report, err := in.checker.Check(ctx, pkg, to)
	switch {
	case err != nil:
		return nil, err
	case len(report.Errors) > 0:
		const advice = `If this is mistaken, set "check: none".`
		return report.Warnings, errors.New("the package would fail to load:\n" + strings.Join(append(report.Errors, advice), "\n"))
	case !report.Skipped:
		in.passed, in.unsaved = verdict{subject, report.Warnings}, true
	}
	return report.Warnings, nil
}

// loaderOption matches the options of Node that change how it finds or reads modules.
var loaderOption = lazy.Regexp(`(^|\s)(-r|-C|--require|--import|--loader|--conditions|--experimental-|--preserve-symlinks)`)

func (t Target) static() static.Target {
	p := t.Platform
	searchPath, options := t.Env["NODE_PATH"], t.Env["NODE_OPTIONS"]
	if strings.HasPrefix(p.Runtime, "python") {
		searchPath, options = t.Env["PYTHONPATH"], ""
	}
	return static.Target{
		Google: p.Cloud == GCP, Runtime: p.Runtime, Handler: p.Handler, Architecture: p.Architecture, SourceFile: p.SourceFile, RunScripts: p.RunScripts,
		Wrapped: WrappedHandler(t.Env), Layers: t.Layers, Offline: t.Offline && p.Cloud != GCP, SearchPath: searchPath,
		Steered: t.Env[execWrapper] != "" || (options != "" && loaderOption().MatchString(options)),
	}
}

// execWrapper names the script that Lambda starts the runtime through.
const execWrapper = "AWS_LAMBDA_EXEC_WRAPPER"

// WrappedHandler returns the handler that a function's variables name, or "".
// Tracers take the place of the handler, and each reads the real one from a
// variable of its own, such as DD_LAMBDA_HANDLER.
func WrappedHandler(env map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := strings.TrimPrefix(env[name], taskRoot)
		dot := strings.LastIndexByte(value, '.')
		handlerLike := dot > 0 && dot < len(value)-1 && !strings.ContainsAny(value, " :@=,") && !strings.Contains(value[dot:], "/")
		if handlerLike && strings.HasSuffix(strings.ToUpper(name), "HANDLER") && !isForeignHandler(value) {
			return value
		}
	}
	return ""
}

// taskRoot is where Lambda unpacks a function's code.
const taskRoot = "/var/task/"

func isForeignHandler(handler string) bool {
	return strings.HasPrefix(handler, "/") || hasFolder(handler, nodeModules+"/")
}

// inspector is the static check of one function, with what it keeps in the cache.
type inspector struct {
	path string // of the verdict, and with parsedSuffix of the parsed files

	mu      sync.Mutex
	checker static.Checker
	passed  verdict
	unsaved bool
}

const parsedSuffix = ".parsed"

// verdict is the last check that passed.
type verdict struct {
	Subject  string
	Warnings []string
}

// inspector returns the one for a runtime and a handler, as functions that share a unit may differ in those.
func (u *unit) inspector(target static.Target, pythons *static.Pythons) *inspector {
	name := "check-" + shortHash(target.Runtime+" "+target.Handler)
	u.inspectorsMu.Lock()
	defer u.inspectorsMu.Unlock()
	if u.inspectors[name] == nil {
		in := &inspector{path: u.path(name), checker: static.Checker{Pythons: pythons}}
		readChecked(in.path, &in.passed)
		u.inspectors[name] = in
	}
	return u.inspectors[name]
}

// saveInspections lets the next process skip what this one has checked.
func (u *unit) saveInspections() {
	u.inspectorsMu.Lock()
	defer u.inspectorsMu.Unlock()
	for _, in := range u.inspectors {
		in.mu.Lock()
		if in.unsaved {
			writeChecked(in.path, in.passed)
			writeChecked(in.path+parsedSuffix, in.checker.Parsed)
		}
		in.mu.Unlock()
	}
	clear(u.inspectors)
}

// inspected shows an archive to the static check.
type inspected struct {
	archive  *Archive
	read     func(int) ([]byte, error)
	platform Platform
}

func (v inspected) Digest() string             { return v.archive.digest }
func (v inspected) Len() int                   { return len(v.archive.entries) }
func (v inspected) Read(i int) ([]byte, error) { return v.read(i) }

func (v inspected) Entry(i int) static.Entry {
	e := &v.archive.entries[i]
	return static.Entry{Path: e.Path, Sum: &e.SHA256, Link: e.Mode == ModeLink}
}

func (v inspected) Misfit(i int) string {
	return misfit(v.archive.entries[i].Path, v.archive.content.traits(i).Program, v.platform)
}
