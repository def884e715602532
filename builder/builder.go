// Package builder turns a function's source into an immutable artifact: a list
// of files, a digest that identifies their content, and a zip that is the same
// for the same digest on every machine.
package builder

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/recipe/node"
	"github.com/fnwatch/fnwatch/builder/internal/static"
	"github.com/fnwatch/fnwatch/internal/lock"
)

// Builder builds packages. It is safe for concurrent use, and any number of
// processes may share its cache.
type Builder struct {
	cache    *cacheDir
	bundlers node.Pool
	pythons  static.Pythons
	retiring sync.WaitGroup
	waiting  func()

	mu    sync.Mutex
	units map[string]*unit
}

// New returns a builder that keeps its cache in dir, which it creates when it
// first needs to. The cache is private and bounded, and may be deleted at any time.
func New(dir string) *Builder {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Builder{cache: &cacheDir{path: dir, locks: filepath.Join(dir, "locks")}}
}

// OnWait has tell called whenever a build has to wait for another of the same source,
// such as another process's. It must be called before the first build.
func (b *Builder) OnWait(tell func()) { b.waiting = tell }

// Build looks at every input of spec and returns its artifact. It reads only
// the files that have changed, and runs a recipe only if its inputs have.
func (b *Builder) Build(ctx context.Context, spec Spec) (*Artifact, error) {
	return b.build(ctx, spec, request{at: time.Now(), everything: true})
}

// Rebuild is Build for a caller that watches the spec's [Inputs]: it looks only
// at the changed absolute paths, which may be files or folders, present or gone.
// It looks at everything if the last build failed or was cancelled, if there
// was none, or if an ignore file has changed.
func (b *Builder) Rebuild(ctx context.Context, spec Spec, changed []string) (*Artifact, error) {
	return b.build(ctx, spec, request{changed: changed})
}

// Rescan is Build for a caller that has been watching and may have missed
// something: it looks at everything, but runs a command that declares no inputs
// only if its source has changed.
func (b *Builder) Rescan(ctx context.Context, spec Spec) (*Artifact, error) {
	return b.build(ctx, spec, request{everything: true})
}

func (b *Builder) build(ctx context.Context, spec Spec, req request) (*Artifact, error) {
	u := b.unit(spec)
	artifact, err := u.build(lock.WithNotice(ctx, b.waiting), req)
	if errors.Is(err, errTryElsewhere) {
		b.relocate(u)
		return b.build(ctx, spec, req)
	} else if err != nil {
		return nil, err
	}
	return check(ctx, artifact, spec)
}

// Inputs says what to watch for spec. It never waits for a build. A build can
// discover more, such as a link's target or an import, so ask again after each.
func (b *Builder) Inputs(spec Spec) Inputs { return b.unit(spec).currentInputs() }

// Overtaken reports whether a recipe is running for spec, and the content of an
// input among the changed paths differs from when it started. After two runs
// in a row were cancelled it reports false, so that a recipe that writes to its
// own inputs gets to finish and say so in [Artifact.Rewrote]. A command whose
// output is its source folder is never overtaken.
func (b *Builder) Overtaken(spec Spec, changed []string) bool {
	run := b.unit(spec).running.Load()
	return run != nil && run.overtaken(changed)
}

// Retain lets go of the memory and the processes that serve any spec but these.
// It does not wait for their running builds, and their artifacts stay usable for
// as long as their files are unchanged.
func (b *Builder) Retain(specs []Spec) {
	wanted := map[string]bool{}
	for _, spec := range specs {
		wanted[folderName(shared(spec))] = true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, u := range b.units {
		if !wanted[name] {
			delete(b.units, name)
			b.retire(u)
		}
	}
}

func (b *Builder) retire(u *unit) {
	b.retiring.Go(func() { _ = u.close() }) // at worst, a cache that nobody wants is not saved
}

// Close waits for running builds, saves the cache and stops the recipes.
func (b *Builder) Close() error {
	b.mu.Lock()
	units := b.units
	b.units = nil
	b.mu.Unlock()
	b.retiring.Wait()
	var errs []error
	for _, u := range units {
		errs = append(errs, u.close())
	}
	b.pythons.Close()
	return errors.Join(errs...)
}

// shared drops from spec what has no say in which files ship.
func shared(spec Spec) Spec {
	if spec.Recipe == nil {
		spec.Platform = Platform{Cloud: spec.Platform.Cloud}
	}
	return spec
}

func (b *Builder) unit(spec Spec) *unit {
	spec = shared(spec)
	name := folderName(spec)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.units == nil {
		b.units = map[string]*unit{}
	}
	if b.units[name] == nil {
		b.units[name] = b.newUnit(spec, name)
	}
	return b.units[name]
}

func (b *Builder) newUnit(spec Spec, folder string) *unit {
	return &unit{
		spec: spec, cache: b.cache, name: folder, bundlers: &b.bundlers,
		inspectors: map[string]*inspector{}, turn: make(chan struct{}, 1),
	}
}

// relocate replaces u with a unit in the spec's next folder, unless another build has.
func (b *Builder) relocate(u *unit) {
	name := folderName(u.spec)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.units[name] == u {
		b.units[name] = b.newUnit(u.spec, u.name+"+")
		b.units[name].inputs.Store(u.inputs.Load())
		b.retire(u)
	}
}
