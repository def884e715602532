package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

// DevOptions set up a [Dev].
type DevOptions struct {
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
}

// Dev watches the functions' sources and pushes on save. It implements [ui.Actions].
type Dev struct {
	*services
	opts DevOptions

	watcher atomic.Pointer[watcher.Watcher]
	paused  atomic.Bool
	// barred is set while the config on disk calls the stage protected.
	barred atomic.Bool
	// toldLogin is set from the first failure of credentials to the next success.
	toldLogin atomic.Bool
	// inputsMoved asks for the watches to follow the workers' inputs.
	inputsMoved chan struct{}
	// slots bounds the workers at work.
	slots chan struct{}
	group sync.WaitGroup

	// Only Run's goroutine uses these.
	index     inputIndex
	watchedAs watcher.Options
	// omitted are the paths at which Outputs have turned up.
	omitted []string

	mu       sync.Mutex
	engine   *Engine
	workers  map[string]*worker
	problems [problemKinds]string
}

// A problem is a standing fault that is no one function's.
type problem int

const (
	configProblem problem = iota
	gitProblem
	problemKinds
)

// Dev checks that a watch may start, and returns it ready to run.
func (e *Engine) Dev(ctx context.Context, opts DevOptions) (*Dev, error) {
	d := &Dev{
		services: e.services, opts: opts, engine: e,
		inputsMoved: make(chan struct{}, 1),
		slots:       make(chan struct{}, maxJobs),
		workers:     map[string]*worker{},
	}
	fns, err := d.selectFrom(e.cfg)
	if err != nil {
		return nil, err
	}
	return d, e.checkAccount(ctx, fns)
}

func (d *Dev) selectFrom(cfg *config.Config) ([]config.Function, error) {
	if cfg.Protected && !d.opts.LookOnly {
		return nil, fmt.Errorf("%s is %w, so dev will not push to it on save; choose another with --stage, check FNWATCH_STAGE, or use `fnwatch push`", cfg.Subject(), ErrProtected)
	}
	return cfg.Select(d.opts.Patterns)
}

// Run watches until ctx ends. Nothing else ends it.
func (d *Dev) Run(ctx context.Context) {
	defer func() {
		d.group.Wait()
		_ = d.watcher.Load().Close() // nothing is left to do about a failure
	}()
	fns, _ := d.selectFrom(d.engine.cfg) // Engine.Dev has checked it
	firstPass := d.adopt(ctx, d.engine, fns)
	d.reload(ctx) // it may have been saved since it was read, while nothing watched it
	over := make(chan struct{})
	d.group.Go(func() {
		if waitAll(ctx, firstPass) {
			close(over)
		}
	})

	for passed := over; ; {
		w := d.watcher.Load()
		select {
		case <-ctx.Done():
			return
		case <-passed:
			passed = nil
			d.rewatch()
			d.emit(ui.Event{Ready: true})
			d.group.Go(func() { d.sweep(ctx, rescanInterval, order{check: true, unannounced: true}) })
			d.group.Go(func() { d.sweep(ctx, refreshInterval, order{refresh: true}) })
		case <-d.inputsMoved:
			d.rewatch()
		case status := <-w.Status():
			d.showWatcher(status)
		case batch := <-w.Batches():
			d.dispatch(ctx, batch)
		}
	}
}

// adopt starts, changes and stops workers to match fns, and returns a channel for
// each turn that this calls for.
func (d *Dev) adopt(ctx context.Context, e *Engine, fns []config.Function) (turns []<-chan struct{}) {
	d.mu.Lock()
	before, old := d.engine.cfg, d.workers
	d.engine, d.workers = e, map[string]*worker{}
	cloudMoved := before.AWS != e.cfg.AWS || before.GCP != e.cfg.GCP || before.OverwriteDrift != e.cfg.OverwriteDrift
	var due []*worker
	var specs []builder.Spec
	for _, fn := range fns {
		fn = e.adapt(fn)
		fn.Build.Omit = slices.Concat(fn.Build.Omit, d.omitted)
		specs = append(specs, fn.Build)
		w := old[fn.Key]
		delete(old, fn.Key)
		if w == nil {
			w = d.startWorker(ctx)
		}
		if previous := w.assign(e, fn); cloudMoved || !reflect.DeepEqual(previous, fn) {
			due = append(due, w)
		}
		d.workers[fn.Key] = w
	}
	keys := slices.Sorted(maps.Keys(d.workers))
	d.mu.Unlock()
	for _, w := range old {
		w.stop()
	}
	d.builder.Retain(specs)

	// The watches stand before the first look, so that no save falls in between.
	replaced := d.openWatcher(watcher.Options{Debounce: e.cfg.Watch.Debounce, Poll: e.cfg.Watch.Poll || d.opts.Poll, Repository: e.cfg.Workspace})
	d.rewatch()
	d.announce(func(s *ui.Session) {
		s.Functions, s.Deploys = keys, d.deploys()
		if cloudMoved {
			s.Places = nil
		}
	})
	for _, w := range due {
		turns = append(turns, w.submit(order{push: true, rescan: true, insist: true}))
	}
	if replaced {
		for _, w := range d.allWorkers() {
			w.submit(order{check: true})
		}
	}
	return turns
}

// openWatcher reports whether it had to replace a watcher, losing what that held.
func (d *Dev) openWatcher(opts watcher.Options) (replaced bool) {
	if d.watcher.Load() != nil && opts == d.watchedAs {
		return false
	}
	d.watchedAs = opts
	old := d.watcher.Swap(watcher.New(opts))
	d.showWatcher(watcher.Status{Polling: opts.Poll})
	if old != nil {
		_ = old.Close() // its successor stands either way
	}
	return old != nil
}

// rewatch makes the watches follow the workers' inputs. A worker whose inputs have
// grown then looks again, as they may have changed while nothing watched them.
func (d *Dev) rewatch() {
	var grown []*worker
	d.index = inputIndex{config: d.current().cfg.Path, byRoot: map[string][]watched{}}
	for _, w := range d.allWorkers() {
		inputs, moved := w.takeInputs()
		d.index.add(w, inputs)
		if moved {
			grown = append(grown, w)
		}
	}
	d.watcher.Load().Watch(d.index.roots(), d.index.uses)
	for _, w := range grown {
		w.submit(order{check: true})
	}
}

func (d *Dev) dispatch(ctx context.Context, batch watcher.Batch) {
	if batch.Rescan || slices.Contains(batch.Paths, d.index.config) {
		d.reload(ctx)
	}
	d.omitOwnOutput(ctx, batch.Paths)
	if batch.Rescan {
		for _, w := range d.allWorkers() {
			w.submit(order{push: true, rescan: true})
		}
	}
	for w, paths := range d.index.route(batch.Paths) {
		w.submit(order{push: true, changed: paths})
	}
}

// omitOwnOutput keeps "dev > dev.log" from deploying each line that it prints.
func (d *Dev) omitOwnOutput(ctx context.Context, paths []string) {
	for _, output := range d.opts.Outputs {
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil || !os.SameFile(info, output) || slices.Contains(d.omitted, path) {
				continue
			}
			d.omitted = append(d.omitted, path)
			d.notify("", ui.Warning, "leaving out %s, which this command prints to; exclude it, or other commands will ship it", path)
			e := d.current()
			fns, _ := d.selectFrom(e.cfg) // it was accepted before
			d.adopt(ctx, e, fns)
		}
	}
}

// reload applies the config on disk or, if it is broken, keeps the last good one.
func (d *Dev) reload(ctx context.Context) {
	cfg, err := d.opts.Reload()
	var fns []config.Function
	if err == nil {
		fns, err = d.selectFrom(cfg)
		if barred := errors.Is(err, ErrProtected); d.barred.Swap(barred) != barred {
			defer d.deploysChanged()
		}
	}
	if err != nil {
		d.setProblem(configProblem, err.Error())
		return
	}
	d.setProblem(configProblem, "")
	if !reflect.DeepEqual(cfg, d.current().cfg) {
		d.notify("", ui.Info, "the config has changed")
		d.adopt(ctx, d.with(cfg), fns)
		d.reload(ctx) // a watcher that was just replaced has lost what it held
	}
}

func (d *Dev) showWatcher(status watcher.Status) {
	mode, switched := "events", false
	if status.Polling {
		mode = "polling"
	}
	d.announce(func(s *ui.Session) { switched, s.Watch = s.Watch != mode, mode })
	if switched && status.Why != "" {
		d.notify("", ui.Warning, "polling for changes: %s", status.Why)
	}
	d.setProblem(gitProblem, status.Waiting)
}

func (d *Dev) setProblem(kind problem, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.problems[kind] == text {
		return
	}
	d.problems[kind] = text
	standing := slices.DeleteFunc(slices.Clone(d.problems[:]), func(p string) bool { return p == "" })
	d.announce(func(s *ui.Session) { s.Problem = strings.Join(standing, "\n") })
}

// deploys reports whether saves are pushed at the moment.
func (d *Dev) deploys() bool { return !d.opts.LookOnly && !d.paused.Load() && !d.barred.Load() }

// deploysChanged says so, and pushes what was saved in the meantime.
func (d *Dev) deploysChanged() {
	d.announce(func(s *ui.Session) { s.Deploys, s.Paused = d.deploys(), d.paused.Load() })
	if d.deploys() {
		for _, w := range d.allWorkers() {
			w.submit(order{resume: true})
		}
	}
}

func (d *Dev) current() *Engine {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.engine
}

func (d *Dev) allWorkers() []*worker {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.workers))
}

// waitAll reports whether every turn ended before ctx did.
func waitAll(ctx context.Context, turns []<-chan struct{}) bool {
	for _, done := range turns {
		select {
		case <-done:
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}
