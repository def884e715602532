package dev

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// worker feeds one function's events to [next], and runs the effects.
type worker struct {
	dev    *Dev
	ctx    context.Context
	cancel context.CancelFunc
	turn   turn
	front  front
	alarm  *time.Timer

	buildingAhead atomic.Bool

	mu    sync.Mutex
	state state
	assignment
	// cancelBuild is set while a build runs that a save may overtake.
	cancelBuild context.CancelCauseFunc
	inputs      []builder.Inputs
	inputsMoved bool
}

// assignment is a function, under the config of one moment.
type assignment struct {
	project *reconcile.Project
	fn      config.Function
	// producers are the functions whose commands write its source, selected or not.
	producers []config.Function
}

func assign(project *reconcile.Project, fn config.Function) assignment {
	return assignment{project, fn, builds.Producers(project.Config, fn)}
}

func (a assignment) specs() []builder.Spec {
	specs := []builder.Spec{a.fn.Build}
	for _, other := range slices.Concat(a.producers, a.fn.SharedLayers()) {
		specs = append(specs, other.Build)
	}
	return specs
}

func (a assignment) watch() (inputs []builder.Inputs) {
	for _, spec := range a.specs() {
		inputs = append(inputs, a.project.Builds.Builder.Inputs(spec))
	}
	return inputs
}

func (d *Dev) newWorker(ctx context.Context) *worker {
	w := &worker{dev: d, state: state{permit: d.permits.current(), detail: d.opts.Detail}}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.turn.worker, w.alarm = w, time.AfterFunc(time.Hour, func() { w.send(woke{}) })
	w.alarm.Stop()
	return w
}

// reassign gives w its function, and returns what it had.
func (w *worker) reassign(a assignment) (previous assignment) {
	inputs := a.watch()
	w.mu.Lock()
	defer w.mu.Unlock()
	previous, w.assignment, w.inputs = w.assignment, a, inputs
	return previous
}

func (w *worker) assigned() assignment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.assignment
}

// ask returns a channel that is closed once the work has been done, or dropped.
func (w *worker) ask(todo work) waiter {
	done := make(waiter)
	todo.waiters = []waiter{done}
	if todo.cause == save || todo.cause == reconfig {
		w.front.hold(done)
	}
	w.send(asked{todo})
	return done
}

func (w *worker) stop() {
	w.cancel()
	w.alarm.Stop()
	w.send(stopped{})
}

// send never waits for a build or a cloud: such effects get a goroutine.
func (w *worker) send(e event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var effects []effect
	w.state, effects = next(w.state, e)
	for _, effect := range effects {
		w.run(effect, w.assignment)
	}
}

func (w *worker) run(e effect, a assignment) {
	d := w.dev
	answer := func(do func() event) {
		d.group.Go(func() {
			if e := do(); w.ctx.Err() == nil {
				w.send(e)
			}
		})
	}
	switch e := e.(type) {
	case enter:
		d.group.Go(func() {
			select {
			case d.lanes[e.lane] <- struct{}{}:
				w.send(admitted(e))
			case <-w.ctx.Done():
			}
		})
	case leave:
		<-d.lanes[e.lane]
	case rest:
		w.alarm.Reset(e.wait)
	case build:
		answer(func() event { return w.turn.build(a, e) })
	case push:
		answer(func() event { return w.turn.push(e) })
	case seal:
		answer(func() event { return w.turn.seal(a, e) })
	case look:
		answer(func() event { return w.turn.look(a, e) })
	case invoke:
		d.group.Go(func() {
			if err := d.invoke(w.ctx, a, ui.Call{}, e.alias); err != nil && w.ctx.Err() == nil {
				d.out.Notify(a.fn.Key, ui.Error, "%v", err)
			}
		})
	case overtake:
		outdated := func(spec builder.Spec) bool { return a.project.Builds.Builder.Overtaken(spec, e.changed) }
		if w.cancelBuild != nil && slices.ContainsFunc(a.specs(), outdated) {
			w.cancelBuild(errOvertaken)
		}
	case missed:
		d.group.Go(d.watcher.Load().Missed)
	case show:
		d.out.Emit(ui.Event(e))
	case release:
		for _, waiter := range e.waiters {
			close(waiter)
		}
	}
}

func (w *worker) allowOvertaking(cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelBuild = cancel
}

// noteInputs asks for the watches to follow what a build has learned.
func (w *worker) noteInputs() {
	inputs := w.assigned().watch()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.EqualFunc(inputs, w.inputs, builder.Inputs.Equal) {
		w.inputs, w.inputsMoved = inputs, true
		select {
		case w.dev.inputsMoved <- struct{}{}:
		default: // it has been asked for already
		}
	}
}

// takeInputs returns what to watch, and whether a build has changed it since the last call.
func (w *worker) takeInputs() (inputs []builder.Inputs, moved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	moved, w.inputsMoved = w.inputsMoved, false
	return w.inputs, moved
}
