// Package dev watches the functions' sources and pushes on save. What one function
// does next is decided by a pure state machine, in machine.go.
package dev

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

// directPlaces is how many functions that were edited directly can be at work at once.
const directPlaces = 8

// Options set up a [Dev].
type Options struct {
	// Patterns select the functions, also from a config that is read again.
	Patterns []string
	// Reload reads the config again.
	Reload func() (*config.Config, error)
	// Poll polls for changes, whatever the config says.
	Poll bool
	// LookOnly reports saves without pushing them.
	LookOnly bool
	// Detail reads versions and aliases after each push, for a panel to show.
	Detail bool
	// Outputs are the files that this process prints to, if any.
	Outputs []fs.FileInfo

	// Local is the local cloud, if that is where saves go, and Address serves its functions.
	// They are set together.
	Local   *local.Cloud
	Address *serve.Server
	// Replay sends a function's last request again after each of its saves.
	Replay bool
}

// Dev is one run of dev.
type Dev struct {
	opts     Options
	out      *report.Stream
	permits  permits
	problems problems
	watcher  atomic.Pointer[watcher.Watcher]
	// toldLogin is set from the first failure of credentials to the next success.
	toldLogin atomic.Bool
	// inputsMoved asks for the watches to follow the workers' inputs.
	inputsMoved chan struct{}
	questions   chan question
	// replayed is the request that the panel has chosen to replay after each save.
	replayed atomic.Pointer[serve.Kept]
	// lanes hold a token for each turn that is under way.
	lanes [direct + 1]chan struct{}
	group sync.WaitGroup

	mu      sync.Mutex
	project *reconcile.Project
	workers map[string]*worker
}

// New checks that a watch may start, and returns it ready to run.
func New(ctx context.Context, project *reconcile.Project, out *report.Stream, opts Options) (*Dev, error) {
	d := &Dev{
		opts: opts, out: out, project: project, permits: permits{lookOnly: opts.LookOnly}, problems: problems{out: out},
		inputsMoved: make(chan struct{}, 1), questions: make(chan question),
		lanes: [...]chan struct{}{shared: make(chan struct{}, reconcile.MaxAtOnce), direct: make(chan struct{}, directPlaces)},
	}
	d.permits.protect(project.Config.Protected)
	fns, err := d.selectFrom(project.Config)
	if err != nil {
		return nil, err
	}
	return d, project.CheckAccount(ctx, fns)
}

// Run watches until ctx ends. Nothing else ends it.
func (d *Dev) Run(ctx context.Context) {
	defer func() {
		for _, w := range d.allWorkers() {
			w.stop()
		}
		d.group.Wait()
		_ = d.watcher.Load().Close() // nothing is left to do about a failure
	}()
	s := &supervisor{Dev: d, delivered: make(chan struct{})}
	firstPass := s.adopt(ctx, d.project.Config)
	s.reload(ctx) // it may have been saved since it was read, while nothing watched it
	passed := make(chan struct{}, 1)
	d.group.Go(func() {
		if waitAll(ctx, firstPass...) {
			passed <- struct{}{}
		}
	})

	var lulled <-chan time.Time
	for {
		w := d.watcher.Load()
		select {
		case <-ctx.Done():
			return
		case <-passed:
			s.rewatch()
			d.out.Emit(ui.Event{Ready: true})
			d.group.Go(func() { d.repeat(ctx, rescans) })
			d.group.Go(func() { d.repeat(ctx, looks) })
		case <-d.inputsMoved:
			s.rewatch()
		case status := <-w.Status():
			s.showWatcher(status)
		case batch := <-w.Batches():
			s.dispatch(ctx, batch)
		case q := <-d.questions:
			s.reply(q)
		case <-w.Stirred():
			lulled = time.After(lull)
		case <-lulled:
			s.buildAhead()
		}
	}
}

func (d *Dev) selectFrom(cfg *config.Config) ([]config.Function, error) {
	if cfg.Protected && !d.opts.LookOnly {
		return nil, fmt.Errorf("%s is %w, so dev will not push to it on save; choose another with --stage, check FNWATCH_STAGE, or use `fnwatch push`", cfg.Subject(), ErrProtected)
	}
	return cfg.Select(d.opts.Patterns)
}

// changePermits makes a change, and tells the user and the workers what may now be pushed.
func (d *Dev) changePermits(change func(*permits)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.permits)
	now := d.permits.current()
	d.out.Announce(func(s *ui.Session) { s.Deploys = now == allowed })
	for _, w := range d.workers {
		w.send(permitted{now})
	}
}

func (d *Dev) allWorkers() []*worker {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.workers))
}

// waitAll reports whether all the work ended before ctx did.
func waitAll(ctx context.Context, waiters ...waiter) bool {
	for _, done := range waiters {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
