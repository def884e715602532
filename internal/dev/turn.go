package dev

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

var (
	errOvertaken = errors.New("a newer save overtook the build")
	errSignedOut = errors.New("waiting for valid credentials")
)

// turn runs the effects that need the disk or the cloud. A worker has one at a time.
type turn struct {
	*worker
	// handle is opened for a build, and closed by the push that follows it.
	handle *reconcile.Handle
	// work names what the last build was for.
	work       []waiter
	loop       loopDetector
	advice     layerAdvice
	waitsOnGit bool
}

func (t *turn) build(a assignment, e build) event {
	cfg := a.project.Config
	if e.cause != key {
		if t.loop.absorbs(e.work) {
			return skipped{}
		}
		if why := watcher.GitBusy(cfg.Workspace); why != "" || t.waitsOnGit {
			t.dev.problems.set(gitProblem, why)
			t.waitsOnGit = why != ""
			if t.waitsOnGit {
				return heldUp{3 * soon}
			}
		}
		if wait := t.loop.wait(); wait > 0 {
			return heldUp{wait}
		}
	}
	if !e.quiet() {
		t.dev.out.Emit(ui.Event{Progress: &ui.Progress{Function: a.fn.Key, Stage: "build", Files: relative(cfg.Dir, saved(e.changed))}})
	}
	ctx, cancel := context.WithCancelCause(t.ctx)
	defer cancel(nil)
	// A build that is suspected of writing its own inputs would overtake itself, and
	// what the cancelled run wrote would pass for the user's.
	if t.loop.rounds == 0 {
		t.allowOvertaking(cancel)
	}
	t.handle, t.work = a.project.OpenQuietly(a.fn), e.waiters
	if t.dev.opts.Local != nil {
		t.handle.Deploying = t.deploying
	}
	batch := a.project.Builds.Begin(ctx, cfg, e.how(), a.fn)
	artifact, err := t.handle.Build(ctx, batch)
	t.allowOvertaking(nil)
	t.noteInputs()

	if errors.Is(context.Cause(ctx), errOvertaken) {
		return heldUp{soon}
	}
	if err == nil {
		err = t.loop.observe(cfg.Dir, slices.Concat(batch.Rewrote, rewrittenBy(a.fn, artifact)))
	}
	t.front.note(&t.front.buildErr, err)
	if err != nil {
		return buildFailed{report.Result(t.handle.Close(err))}
	}
	return built{
		pkg: pkg{artifact, t.handle.Digest()}, at: time.Now(),
		unsettled: t.dev.watcher.Load().Unsettled(), gitBusy: watcher.GitBusy(cfg.Workspace) != "",
		removesFiles: func() bool { return len(builder.Compare(e.previous.artifact.Code, artifact.Code).Removed) > 0 },
	}
}

func (w work) how() builds.How {
	how := builds.How{Depth: builds.ChangedOnly, Changed: w.changed, Urgent: w.lane == direct}
	if w.cause == key {
		how.Depth, how.Urgent = builds.Afresh, true
	} else if w.rescan {
		how.Depth = builds.Rescan
	}
	return how
}

func (t *turn) push(e push) event {
	ctx, done := t.dev.permits.writing(t.ctx)
	defer done()
	t.handle.Quiet = e.quiet
	o := t.handle.Close(t.handle.Reconcile(ctx, e.goal, reconcile.Apply, e.artifact))
	if t.dev.opts.Local != nil {
		t.served(&o)
	} else if uploadedCode(&o) && !o.Function.Deploy.CodeOnly {
		if advice := t.advice.after(ctx, e.artifact); advice != "" {
			t.dev.out.Notify(o.Function.Key, ui.Info, "%s", advice)
		}
	}
	for _, layer := range o.Layers {
		if layer.Wrote() && layer.Reached() {
			t.dev.out.Notify("", ui.Info, "published version %s of the layer %s", layer.Facts.Observed.Version, layer.Function.Key)
		}
		o.Warnings = append(o.Warnings, layer.Warnings...)
	}
	ending := refused
	switch {
	case o.Err == nil:
		ending = succeeded
		t.dev.toldLogin.Store(false)
	case ctx.Err() != nil:
		ending = interrupted
	case t.signedOutAgain(&o):
		ending = stillSignedOut
	case isAny(o.Err, deployer.ErrTransient, deployer.ErrChanged, deployer.ErrCredentials, deployer.ErrAccount):
		ending = mayPass
	}
	return pushed{result: report.Result(o), ending: ending, wrote: o.Wrote(), invoke: callAfter(&o), later: o.Plan.Later}
}

// uploadedCode reports whether a push sent the build's own code.
func uploadedCode(o *reconcile.Outcome) bool {
	deploy, _ := plan.Find[plan.Deploy](o.Facts.Done)
	return deploy.Code && plan.ShipsBuild(o.Goal)
}

// signedOutAgain shortens a failure of credentials if the user has been told how to sign in.
func (t *turn) signedOutAgain(o *reconcile.Outcome) bool {
	again := errors.Is(o.Err, deployer.ErrCredentials) && t.dev.toldLogin.Swap(true)
	if again {
		o.Err = errSignedOut
	}
	return again
}

// callAfter returns the call that follows a deploy, if the config asks for one. It
// goes through the first alias if that leads to the new code alone.
func callAfter(o *reconcile.Outcome) *invoke {
	if o.Function.Invoke == "" || !o.Wrote() || !o.Reached() {
		return nil
	}
	if aliases := o.Facts.Spec.Release.Aliases; len(aliases) > 0 {
		if alias, _ := o.Facts.Releases.Alias(aliases[0]); len(alias.Routes) == 1 && !o.Facts.Releases.Behind(alias) {
			return &invoke{alias.Name}
		}
	}
	return &invoke{}
}

// seal needs no retry: a save that is not recorded is still known as one.
func (t *turn) seal(a assignment, e seal) event {
	ctx, done := t.dev.permits.writing(t.ctx)
	defer done()
	h := a.project.OpenQuietly(a.fn)
	for _, warning := range h.Close(h.Reconcile(ctx, e.goal, reconcile.Apply, nil)).Warnings {
		t.dev.out.Notify(a.fn.Key, ui.Warning, "%s", warning)
	}
	return sealed{}
}

func (t *turn) look(a assignment, e look) event {
	// What a save would not release is not pending, though its aliases show as behind.
	var goal plan.Goal = plan.Save{}
	if t.dev.opts.LookOnly {
		goal = plan.Push{}
	}
	h := a.project.OpenQuietly(a.fn)
	var err error
	if e.held || t.dev.watcher.Load().Unsettled() {
		// Nothing is pushed, so it does no harm if the source is half written.
		e.artifact, err = h.BuildAlone(t.ctx, builds.How{Depth: builds.Rescan})
	}
	if err == nil {
		err = h.Reconcile(t.ctx, goal, reconcile.Status, e.artifact)
	}
	o := h.Close(err)
	t.signedOutAgain(&o)
	return looked{result: report.Result(o), inSync: o.Reached() && o.Facts.Holds()}
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// saved leaves out the temporary file of a save by rename, which is gone again.
func saved(changed []string) []string {
	present := slices.DeleteFunc(slices.Clone(changed), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	if len(present) == 0 {
		return changed
	}
	return present
}

// relative returns paths as the user knows them, from the project's folder.
func relative(dir string, paths []string) []string {
	var short []string
	for _, path := range paths {
		if rel, err := filepath.Rel(dir, path); err == nil {
			path = rel
		}
		short = append(short, filepath.ToSlash(path))
	}
	return short
}
