package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// maxChanged is the number of paths from which looking at everything is no slower.
const maxChanged = 4096

var errOvertaken = errors.New("a newer save overtook the build")

// order is work that is due for a function. Orders that arrive while it is busy
// merge into one, so any number of saves cause one more deploy.
type order struct {
	changed []string // saved paths to look at
	rescan  bool     // look at everything instead

	push bool
	// insist pushes even the content that has just failed for good.
	insist bool
	// retry repeats a push that failed, in silence until it has news.
	retry bool
	// resume makes the push that a pause held back, if there is one.
	resume bool
	// The panel's keys: a push whether or not saves are pushed, and its two variants.
	manual, force, release bool

	// check looks at everything, and pushes only if that finds a change.
	check bool
	// unannounced marks a check that should find none, if events are arriving.
	unannounced bool
	// refresh looks at the cloud, and never pushes.
	refresh bool

	// done are closed when the order has been carried out.
	done []chan struct{}
}

func (o *order) merge(next order) {
	o.retry = (o.retry || !o.push) && (next.retry || !next.push) && (o.push || next.push)
	o.changed = append(o.changed, next.changed...)
	slices.Sort(o.changed)
	o.changed = slices.Compact(o.changed)
	if len(o.changed) > maxChanged {
		o.changed, o.rescan = nil, true
	}
	o.rescan = o.rescan || next.rescan
	o.push = o.push || next.push
	o.insist = o.insist || next.insist
	o.resume = o.resume || next.resume
	o.manual = o.manual || next.manual
	o.force = o.force || next.force
	o.release = o.release || next.release
	o.check = o.check || next.check
	o.unannounced = o.unannounced || next.unannounced
	o.refresh = o.refresh || next.refresh
	o.done = append(o.done, next.done...)
}

func (o order) finish() {
	for _, done := range o.done {
		close(done)
	}
}

// worker carries out one function's orders, one turn at a time.
type worker struct {
	dev  *Dev
	wake chan struct{}
	stop context.CancelFunc

	mu      sync.Mutex
	engine  *Engine
	fn      config.Function
	todo    order
	working bool
	stopped bool
	// cancelBuild is set while a build runs.
	cancelBuild context.CancelCauseFunc
	inputs      builder.Inputs
	inputsMoved bool

	// Only the worker's goroutine uses this.
	state turnState
}

func (d *Dev) startWorker(ctx context.Context) *worker {
	ctx, stop := context.WithCancel(ctx)
	w := &worker{dev: d, wake: make(chan struct{}, 1), stop: stop}
	d.group.Go(func() { w.run(ctx) })
	return w
}

// assign gives w its function, and returns the one that it had.
func (w *worker) assign(e *Engine, fn config.Function) config.Function {
	inputs := e.builder.Inputs(fn.Build)
	w.mu.Lock()
	defer w.mu.Unlock()
	previous := w.fn
	w.engine, w.fn, w.inputs = e, fn, inputs
	return previous
}

func (w *worker) assignment() (*Engine, config.Function) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.engine, w.fn
}

// submit returns a channel that is closed once o has been carried out, or dropped.
func (w *worker) submit(o order) <-chan struct{} {
	done := make(chan struct{})
	o.done = append(o.done, done)
	w.requeue(o)
	signal(w.wake)

	w.mu.Lock()
	cancel, spec := w.cancelBuild, w.fn.Build
	w.mu.Unlock()
	if cancel != nil && len(o.changed) > 0 && w.dev.builder.Overtaken(spec, o.changed) {
		cancel(errOvertaken)
	}
	return done
}

// requeue adds o to what is due, without waking the worker.
func (w *worker) requeue(o order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		o.finish()
		return
	}
	w.todo.merge(o)
}

func (w *worker) idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.working && !w.todo.push
}

// saveWaiting reports whether a push has come due since this turn began.
func (w *worker) saveWaiting() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.todo.push
}

// noteInputs asks for the watches to follow what a build has learned.
func (w *worker) noteInputs() {
	_, fn := w.assignment()
	inputs := w.dev.builder.Inputs(fn.Build)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !inputs.Equal(w.inputs) {
		w.inputs, w.inputsMoved = inputs, true
		signal(w.dev.inputsMoved)
	}
}

// takeInputs returns what to watch, and whether a build has changed it since the last call.
func (w *worker) takeInputs() (inputs builder.Inputs, moved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	moved, w.inputsMoved = w.inputsMoved, false
	return w.inputs, moved
}

func (w *worker) run(ctx context.Context) {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.stopped = true
		w.todo.finish()
	}()
	var again <-chan time.Time
	for {
		select {
		case <-w.wake:
		case <-again:
		case <-ctx.Done():
			return
		}
		select {
		case w.dev.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		w.mu.Lock()
		o, e, fn := w.todo, w.engine, w.fn
		w.todo, w.working = order{}, true
		w.mu.Unlock()

		left, after := w.turn(ctx, e.newJob(fn), o)
		<-w.dev.slots
		if again = nil; after > 0 {
			again = time.After(after)
		}
		w.requeue(left)
		w.mu.Lock()
		w.working = false
		w.mu.Unlock()
	}
}

// signal leaves a token in a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
