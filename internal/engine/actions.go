package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// recentLogs is how far back the panel's logs begin.
const recentLogs = 10 * time.Minute

var _ ui.Actions = (*Dev)(nil)

// Pause implements [ui.Actions].
func (d *Dev) Pause(paused bool) {
	d.paused.Store(paused)
	d.deploysChanged()
}

// Push implements [ui.Actions].
func (d *Dev) Push(ctx context.Context, function string, force bool) error {
	return d.write(function, func(w *worker, _ *Engine, _ config.Function) error {
		waitAll(ctx, []<-chan struct{}{w.submit(order{push: true, manual: true, force: force})})
		return nil
	})
}

// Publish implements [ui.Actions].
func (d *Dev) Publish(ctx context.Context, function string) error {
	return d.write(function, func(w *worker, _ *Engine, _ config.Function) error {
		waitAll(ctx, []<-chan struct{}{w.submit(order{push: true, manual: true, release: true})})
		return nil
	})
}

// SetAlias implements [ui.Actions].
func (d *Dev) SetAlias(ctx context.Context, function, alias, version string, percent float64) error {
	return d.write(function, func(w *worker, e *Engine, fn config.Function) error {
		return w.act(e.newJob(fn), func(j *job) error { return j.setAlias(ctx, alias, version, percent) })
	})
}

// Rollback implements [ui.Actions].
func (d *Dev) Rollback(ctx context.Context, function, alias string) error {
	return d.write(function, func(w *worker, e *Engine, fn config.Function) error {
		return w.act(e.newJob(fn), func(j *job) error { return j.rollback(ctx, RollbackOptions{Alias: alias}) })
	})
}

// PreviewRollback implements [ui.Actions].
func (d *Dev) PreviewRollback(ctx context.Context, function, alias string) (ui.Result, error) {
	return d.ask(function, func(j *job) error { return j.rollback(ctx, RollbackOptions{Alias: alias, DryRun: true}) })
}

// ask does work whose result goes to the caller alone, and is not the function's state.
func (d *Dev) ask(function string, work func(*job) error) (result ui.Result, err error) {
	err = d.on(function, func(_ *worker, e *Engine, fn config.Function) error {
		j := e.newJob(fn)
		j.quiet = true
		err := work(j)
		result = j.finish(err)
		return err
	})
	return result, err
}

// act does a command's work beside the worker's own. A refusal is the key's, and
// says nothing of the function's state, so it is returned rather than emitted.
func (w *worker) act(j *job, work func(*job) error) error {
	defer w.submit(order{refresh: true})
	err := work(j)
	if result := j.finish(err); err == nil {
		j.emit(ui.Event{Result: &result})
	}
	return err
}

// Invoke implements [ui.Actions].
func (d *Dev) Invoke(ctx context.Context, function string) error {
	return d.on(function, func(_ *worker, e *Engine, fn config.Function) error { return e.invokeAndShow(ctx, fn, "") })
}

// Diff implements [ui.Actions].
func (d *Dev) Diff(ctx context.Context, function string) (ui.Result, error) {
	return d.ask(function, func(j *job) error {
		artifact, err := j.buildWith(ctx, j.builder.Rescan)
		if err != nil {
			return err
		}
		return j.sync(ctx, artifact, diffRequest(true))
	})
}

// Logs implements [ui.Actions].
func (d *Dev) Logs(ctx context.Context, function string) error {
	return d.on(function, func(_ *worker, e *Engine, fn config.Function) error {
		return e.Logs(ctx, []config.Function{fn}, time.Now().Add(-recentLogs), true)
	})
}

func (d *Dev) on(function string, act func(*worker, *Engine, config.Function) error) error {
	d.mu.Lock()
	w := d.workers[function]
	d.mu.Unlock()
	if w == nil {
		return fmt.Errorf("%s is no longer in the config", function)
	}
	e, fn := w.assignment()
	return act(w, e, fn)
}

// write is on, for an action that changes the cloud.
func (d *Dev) write(function string, act func(*worker, *Engine, config.Function) error) error {
	if d.barred.Load() || d.current().cfg.Protected {
		return errors.New("the stage is protected, so the panel only looks; use the command, which asks first")
	}
	return d.on(function, act)
}

// invokeAndShow calls a function with its invoke: event, and emits the response.
func (e *Engine) invokeAndShow(ctx context.Context, fn config.Function, alias string) error {
	event, err := ReadEventFile(fn.Invoke)
	if err != nil {
		return err
	}
	response, err := e.Invoke(ctx, fn, alias, event)
	if err == nil {
		e.emit(ui.Event{Response: &response})
	}
	return err
}
