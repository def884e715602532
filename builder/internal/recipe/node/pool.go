package node

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/evanw/esbuild/pkg/api"
	"golang.org/x/sync/semaphore"
)

const (
	// warmSource is how much source the idle bundlers may hold between them.
	// Parsed, it takes about twenty times its size.
	warmSource = 4 << 20
	// bundlerWeight stands for what a bundler holds besides its source.
	bundlerWeight = 64 << 10
	// atOnce bounds the bundles in progress, and so the peak of memory. Each
	// one already spreads over all the cores.
	atOnce = 2
	// heavySource is how much source makes a bundle too large to run beside another.
	heavySource = 1 << 20
	// releaseDelay lets a burst of builds end before memory goes back to the system.
	releaseDelay = time.Second
)

// bundler is esbuild set up for one layout. It keeps the files that it has
// parsed, so that the next run parses only what was edited.
type bundler struct {
	api.BuildContext
	owner     *Recipe
	layout    layout
	shortcuts *shortcuts
	weight    int // the bytes of source that it last read
}

// Pool keeps the bundlers that ran most recently, and always the very last. Its
// zero value is ready, and it is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	turns   *semaphore.Weighted
	idle    []*bundler // the most recent first
	release *time.Timer
}

// turn waits until another bundle may start. The caller calls done when it has ended.
func (p *Pool) turn(ctx context.Context) (done func(), err error) {
	p.mu.Lock()
	if p.turns == nil {
		p.turns = semaphore.NewWeighted(atOnce)
	}
	// A project's functions tend to be alike, so the last bundle stands for the next.
	places := int64(atOnce)
	if len(p.idle) > 0 && p.idle[0].weight < heavySource {
		places = 1
	}
	p.mu.Unlock()
	return func() { p.turns.Release(places) }, p.turns.Acquire(ctx, places)
}

// take removes a recipe's bundler from the pool. It returns nil if none is kept.
func (p *Pool) take(owner *Recipe) *bundler {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(b *bundler) bool { return b.owner == owner })
	if i < 0 {
		return nil
	}
	taken := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return taken
}

// keep adds a bundler that has just run, and drops the older ones that no longer fit.
func (p *Pool) keep(newest *bundler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, total := []*bundler{newest}, newest.weight+bundlerWeight
	for _, b := range p.idle {
		if total += b.weight + bundlerWeight; total <= warmSource {
			kept = append(kept, b)
		} else {
			b.Dispose()
		}
	}
	if len(kept) <= len(p.idle) {
		// An idle Go program takes minutes to notice that it needs less.
		if p.release == nil {
			p.release = time.AfterFunc(releaseDelay, debug.FreeOSMemory)
		}
		p.release.Reset(releaseDelay)
	}
	p.idle = kept
}
