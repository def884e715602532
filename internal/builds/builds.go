// Package builds runs the builds of a project's functions: a few at once, and each
// after the commands whose output it is built from.
package builds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Pool shares one builder, and this machine's cores, among builds.
type Pool struct {
	Builder *builder.Builder
	// Each build uses every core; a few at once cover one another's waits.
	running *semaphore.Weighted
	// A producer holds all of the disk, or another build might read its output half written.
	disk *semaphore.Weighted
}

const wholeDisk = math.MaxInt32

// NewPool returns a pool whose builder keeps its cache in dir, and must be closed.
func NewPool(dir string) *Pool {
	return &Pool{builder.New(dir), semaphore.NewWeighted(int64(max(4, runtime.GOMAXPROCS(0)))), semaphore.NewWeighted(wholeDisk)}
}

// Depth is how much of a function's inputs a build looks at.
type Depth int

// The depths are those of the builder's Build, Rescan and Rebuild.
const (
	Afresh Depth = iota
	Rescan
	ChangedOnly
)

// How says how to build.
type How struct {
	Depth   Depth
	Changed []string
	// Urgent goes ahead of the builds that are waiting for a core.
	Urgent bool
}

// Producers returns the functions whose commands write what fns are built from,
// directly or not, in the order in which to run them.
func Producers(cfg *config.Config, fns ...config.Function) (ordered []config.Function) {
	visited := map[string]bool{}
	var visit func(reader *config.Function)
	visit = func(reader *config.Function) {
		for i := range cfg.Functions {
			if fn := &cfg.Functions[i]; !visited[fn.Key] && reader.Reads(fn) {
				visited[fn.Key] = true // before its own producers, which ends a cycle
				visit(fn)
				ordered = append(ordered, *fn)
			}
		}
	}
	for i := range fns {
		visit(&fns[i])
		for _, layer := range fns[i].SharedLayers() {
			visit(&layer)
		}
	}
	return ordered
}

// Batch builds functions whose producers have run. It is safe for concurrent use.
type Batch struct {
	pool     *Pool
	cfg      *config.Config
	how      How
	produced []production
	// Rewrote lists the inputs that the producers changed while they ran.
	Rewrote []string
}

type production struct {
	fn       config.Function
	artifact *builder.Artifact
	err      error
}

// Begin runs the producers of fns, so that one run ships an edit all the way through.
func (p *Pool) Begin(ctx context.Context, cfg *config.Config, how How, fns ...config.Function) *Batch {
	b := &Batch{pool: p, cfg: cfg, how: how}
	for _, fn := range Producers(cfg, fns...) {
		b.how.Depth = min(how.Depth, Rescan) // what a producer writes is not among the changed paths
		artifact, err := b.Build(ctx, fn)
		b.produced = append(b.produced, production{fn, artifact, err})
		if err == nil {
			b.Rewrote = append(b.Rewrote, artifact.Rewrote...)
		}
	}
	return b
}

// Build returns fn's artifact.
func (b *Batch) Build(ctx context.Context, fn config.Function) (*builder.Artifact, error) {
	for _, p := range b.produced {
		if p.fn.Key == fn.Key {
			return p.artifact, p.err
		} else if p.err != nil && fn.Reads(&p.fn) {
			return nil, fmt.Errorf("it is built from the output of %s, whose build failed: %w", p.fn.Key, p.err)
		}
	}
	if !b.how.Urgent {
		if err := b.pool.running.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer b.pool.running.Release(1)
	}
	share := int64(1)
	if b.cfg.Feeds(fn) {
		share = wholeDisk
	}
	if err := b.pool.disk.Acquire(ctx, share); err != nil {
		return nil, err
	}
	defer b.pool.disk.Release(share)
	artifact, err := b.how.run(ctx, b.pool.Builder, fn.Build)
	return artifact, maskEchoes(fn, err)
}

func (h How) run(ctx context.Context, b *builder.Builder, spec builder.Spec) (*builder.Artifact, error) {
	switch h.Depth {
	case ChangedOnly:
		return b.Rebuild(ctx, spec, h.Changed)
	case Rescan:
		return b.Rescan(ctx, spec)
	}
	return b.Build(ctx, spec)
}

// maskEchoes hides the env values that a failed command has printed. One that is
// part of the source's path, such as a service's name, is no secret, and the
// compiler's errors need it.
func maskEchoes(fn config.Function, err error) error {
	if _, command := fn.Build.Recipe.(builder.Command); !command || err == nil {
		return err
	}
	env := maps.Clone(fn.Deploy.Settings.Env)
	maps.DeleteFunc(env, func(_ string, value *string) bool { return value != nil && strings.Contains(fn.Build.Src, *value) })
	if masked := env.Mask(err.Error()); masked != err.Error() {
		return errors.New(masked)
	}
	return err
}
