package dev

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// gitPatience is how long a request waits for git. A checkout ends by then, and a conflict does not.
const gitPatience = 5 * time.Second

// front holds one function's requests back until they can get the code that was last saved.
type front struct {
	// called is set by the first request. Only then is it worth loading a save ahead.
	called atomic.Bool

	mu sync.Mutex
	// holds has a channel for each save in hand, which is closed once its code answers.
	holds map[waiter]chan struct{}
	last  waiter
	// buildErr and pushErr say why the code that runs is not the source.
	buildErr, pushErr error
}

// hold makes requests wait for the work that done belongs to.
func (f *front) hold(done waiter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holds == nil {
		f.holds = map[waiter]chan struct{}{}
	}
	maps.DeleteFunc(f.holds, func(w waiter, _ chan struct{}) bool { return isClosed(w) })
	f.holds[done], f.last = make(chan struct{}), done
}

// open lets in the requests that wait for some work, which need not have ended.
func (f *front) open(work []waiter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pushErr = nil
	for _, done := range work {
		if answers := f.holds[done]; answers != nil {
			close(answers)
			delete(f.holds, done)
		}
	}
}

func (f *front) note(which *error, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*which = err
}

func isClosed(w waiter) bool {
	select {
	case <-w:
		return true
	default:
		return false
	}
}

// awaitSaves returns once a request would get the code of every save so far, or says why it cannot.
func (w *worker) awaitSaves(ctx context.Context) error {
	d, f := w.dev, &w.front
	f.called.Store(true)
	if err := d.await(ctx, d.undelivered(ctx, w), nil); err != nil {
		return err
	}
	f.mu.Lock()
	done, answers := f.last, f.holds[f.last]
	f.mu.Unlock()
	if err := d.await(ctx, answers, done); err != nil || d.permits.current() != allowed {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.buildErr, f.pushErr)
}

// await waits for either channel, unless the first is nil.
func (d *Dev) await(ctx context.Context, first, second <-chan struct{}) error {
	for first != nil {
		select {
		case <-first:
			return nil
		case <-second:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(gitPatience):
			if why := d.problems.get(gitProblem); why != "" {
				return errors.New(why)
			}
		}
	}
	return nil
}

// deploying opens the front as early as it can. If only the code changes, that runs straight from
// the build while it is zipped and uploaded.
func (t *turn) deploying(step plan.Deploy, artifact *builder.Artifact) (ended func(error)) {
	facts, unstage := &t.handle.Facts, func(bool) {}
	codeAlone := step.Code && !step.Create && len(step.Settings) == 0 && facts.Deployed.Layer == facts.Package.Layer
	if codeAlone {
		unstage = t.dev.opts.Local.Stage(t.ctx, facts.Target, artifact.Code, func() { t.front.open(t.work) })
	}
	return func(err error) {
		if t.front.note(&t.front.pushErr, err); err == nil {
			t.front.open(t.work)
		}
		unstage(err == nil)
	}
}

// served tells the front how a push has ended, and starts what follows a new deploy.
func (t *turn) served(o *reconcile.Outcome) {
	d, a := t.dev, t.assigned()
	var problem error
	if !o.Facts.Holds() {
		result := report.Result(*o)
		problem = errors.New(cmp.Or(result.Error, "the local cloud does not hold this source: "+result.Reason))
	}
	if t.front.note(&t.front.pushErr, problem); problem != nil {
		return
	}
	if port := d.opts.Local.InspectPort(a.fn); port != 0 {
		d.group.Go(func() {
			// A debugger needs a process to attach to before the first request.
			if err := d.opts.Local.Load(t.ctx, a.project.Provider(a.fn), a.fn); err != nil && t.ctx.Err() == nil {
				d.out.Notify(a.fn.Key, ui.Error, "%v", err)
			}
		})
	}
	if plan.Has[plan.Deploy](o.Facts.Done) {
		d.group.Go(func() { d.replayAfterSave(t.ctx, a.fn.Key) })
	}
}
