package dev

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/internal/calls"
	events "github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// recentLogs is how far back the panel's logs begin.
const recentLogs = 10 * time.Minute

var errOnlyLooks = errors.New("the stage is protected, so the panel only looks; use the command, which asks first")

// Actions carries out the panel's keys.
type Actions struct{ dev *Dev }

var _ ui.Actions = Actions{}

// Actions returns what the panel's keys do to d.
func (d *Dev) Actions() Actions { return Actions{d} }

// Pause implements [ui.Actions].
func (a Actions) Pause(paused bool) {
	a.dev.changePermits(func(p *permits) { p.pause(paused) })
	a.dev.out.Announce(func(s *ui.Session) { s.Paused = paused })
}

// Push implements [ui.Actions].
func (a Actions) Push(ctx context.Context, function string, force bool) error {
	return a.dev.write(ctx, function, plan.Save{Force: force})
}

// Publish implements [ui.Actions].
func (a Actions) Publish(ctx context.Context, function string) error {
	return a.dev.write(ctx, function, plan.Publish{})
}

// SetAlias implements [ui.Actions].
func (a Actions) SetAlias(ctx context.Context, function, alias, version string, percent float64) error {
	return a.dev.write(ctx, function, plan.SetAlias{Name: alias, Version: version, Percent: percent})
}

// Rollback implements [ui.Actions].
func (a Actions) Rollback(ctx context.Context, function, alias string) error {
	return a.dev.write(ctx, function, plan.RollBack{Alias: alias})
}

// PreviewRollback implements [ui.Actions].
func (a Actions) PreviewRollback(ctx context.Context, function, alias string) (ui.Result, error) {
	return a.dev.preview(ctx, function, plan.RollBack{Alias: alias}, reconcile.DryRun)
}

// Diff implements [ui.Actions].
func (a Actions) Diff(ctx context.Context, function string) (ui.Result, error) {
	return a.dev.preview(ctx, function, plan.Push{}, reconcile.Patch)
}

// Invoke implements [ui.Actions].
func (a Actions) Invoke(ctx context.Context, function string) error {
	return a.Call(ctx, ui.Call{Function: function})
}

// Logs implements [ui.Actions].
func (a Actions) Logs(ctx context.Context, function string) error {
	return a.FollowLogs(ctx, []string{function})
}

func (d *Dev) worker(function string) (*worker, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workers[function]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("%s is no longer in the config", function)
}

// write takes a function to goal. A refusal is the key's, and says nothing of the
// function's state, so it is returned rather than emitted.
func (d *Dev) write(ctx context.Context, function string, goal plan.Goal) error {
	w, err := d.worker(function)
	if err != nil {
		return err
	}
	// The watcher may be holding back the save that protected the stage.
	if cfg, err := d.opts.Reload(); err == nil && cfg.Protected {
		return errOnlyLooks
	}
	ctx, done := d.permits.writing(ctx)
	defer done()
	if plan.ShipsBuild(goal) {
		if ctx.Err() == nil {
			waitAll(ctx, w.ask(work{cause: key, goal: goal}))
		}
	} else {
		now := w.assigned()
		h := now.project.Open(now.fn)
		if o := h.Close(h.Reconcile(ctx, goal, reconcile.Apply, nil)); o.Err == nil {
			d.out.Finished(o)
		}
		err = h.Err
		w.send(lookAsked{})
	}
	if ctx.Err() != nil && d.permits.current() == barred {
		return errOnlyLooks
	}
	return err
}

// preview returns a result to the caller alone, as it is not the function's state.
func (d *Dev) preview(ctx context.Context, function string, goal plan.Goal, mode reconcile.Mode) (ui.Result, error) {
	now, err := d.assigned(function)
	if err != nil {
		return ui.Result{}, err
	}
	o := now.project.Preview(ctx, now.fn, goal, mode)
	return report.Result(o), o.Err
}

// invoke calls a function, through alias unless that is empty, and emits the response.
func (d *Dev) invoke(ctx context.Context, a assignment, c ui.Call, alias string) error {
	call, err := callOf(a, c)
	if err != nil {
		return err
	}
	call.Alias, call.Version = alias, c.Version
	reply, err := a.project.Call(ctx, a.fn, call)
	if err != nil {
		return err
	}
	if c.Kind == events.HTTP {
		reply.Response = calls.HTTPResponse(a.fn, reply.Response)
	}
	d.out.Emit(ui.Event{Response: new(report.Response(reply))})
	return nil
}
