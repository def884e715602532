package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/ui"
	"github.com/fnwatch/fnwatch/watcher"
)

const (
	// A failure that may pass is retried after these times, doubling in between.
	firstRetry, lastRetry = 500 * time.Millisecond, 15 * time.Second
	// soon is when to look again at something that no event will announce the end of.
	soon = 100 * time.Millisecond
	// maxGapWait matches the watcher's cap under constant writing.
	maxGapWait = 5 * time.Second
)

// turnState is what one turn of a worker leaves for the next.
type turnState struct {
	// artifact is the last good build.
	artifact *builder.Artifact
	// failed is the result of the last push, or build, if it failed.
	failed *ui.Result
	// buildFailed tells which of the two.
	buildFailed bool
	// refused is a digest that failed for good, and is not tried again unprompted.
	refused string
	// owed marks a save that a pause held back.
	owed bool

	backoff    time.Duration
	gapSince   time.Time
	waitsOnGit bool
	loop       loopDetector
	endInvoke  context.CancelFunc
}

// turn carries out o. It returns what is left of it, and when to take that up if
// nothing wakes the worker first.
func (w *worker) turn(ctx context.Context, j *job, o order) (left order, after time.Duration) {
	s := &w.state
	if o.resume && s.owed {
		o.push = true
	}
	if o.push && !o.manual && s.loop.absorbs(o) {
		o.push = false
	}
	if (o.push || o.check) && !w.heldByLoop(o) {
		if wait := w.holdUp(j, o); wait > 0 {
			return o, wait
		}
		var ready bool
		if ready, after = w.build(ctx, j, &o); after > 0 {
			return o, after
		}
		if ready {
			left, after = w.push(ctx, j, o)
			o.refresh = o.refresh || w.dev.opts.Detail && after == 0 && j.result.Versions == nil
		}
	}
	if o.refresh && after == 0 && !w.saveWaiting() && ctx.Err() == nil {
		w.refresh(ctx, j.newJob(j.fn))
	}
	o.finish()
	return left, after
}

// heldByLoop is true while a build that rewrites its inputs is paused.
func (w *worker) heldByLoop(o order) bool { return !o.push && w.state.loop.paused() }

// holdUp says how long to wait before building, if git or the last build may still
// be writing.
func (w *worker) holdUp(j *job, o order) time.Duration {
	s := &w.state
	if why := watcher.GitBusy(j.cfg.Workspace); why != "" && !o.manual {
		s.waitsOnGit = true
		w.dev.setProblem(gitProblem, why)
		return 3 * soon
	} else if s.waitsOnGit {
		s.waitsOnGit = false
		w.dev.setProblem(gitProblem, "")
	}
	return s.loop.wait(o)
}

// build reports whether there is something to push, or else when to try o again.
func (w *worker) build(ctx context.Context, j *job, o *order) (ready bool, after time.Duration) {
	s := &w.state
	j.quiet = o.retry || !o.push
	if !j.quiet {
		j.emit(ui.Event{Progress: &ui.Progress{Function: j.fn.Key, Stage: "build", Files: relative(j.cfg.Dir, saved(o.changed))}})
	}
	artifact, err := w.buildUnlessOvertaken(ctx, j, *o)
	w.noteInputs()
	if err == nil {
		err = s.loop.observe(j, artifact)
	}
	switch {
	case ctx.Err() != nil:
		return false, 0
	case errors.Is(err, errOvertaken):
		return false, soon
	case err != nil:
		w.fail(j, err, j.quiet)
		s.buildFailed = true
		return false, 0
	}

	previous := s.artifact
	if !o.push {
		if !s.buildFailed && previous != nil && previous.Digest() == artifact.Digest() {
			return false, 0
		}
		if watch := w.dev.watcher.Load(); o.unannounced && !s.buildFailed && !watch.Unsettled() && !w.saveWaiting() {
			watch.Missed()
		}
		o.push, j.quiet = true, false
	}
	if !o.manual && (w.mayBeGap(previous, artifact) || watcher.GitBusy(j.cfg.Workspace) != "") {
		return false, soon
	}
	s.artifact, s.buildFailed, s.gapSince = artifact, false, time.Time{}
	return true, 0
}

func (w *worker) buildUnlessOvertaken(ctx context.Context, j *job, o order) (*builder.Artifact, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A build that is suspected of writing its own inputs would overtake itself, and
	// what the cancelled run wrote would pass for the user's.
	if w.state.loop.rounds == 0 {
		w.mu.Lock()
		w.cancelBuild = cancel
		w.mu.Unlock()
	}
	artifact, err := j.buildWith(ctx, func(ctx context.Context, spec builder.Spec) (*builder.Artifact, error) {
		switch {
		case o.manual:
			return j.builder.Build(ctx, spec)
		case o.rescan || o.check:
			return j.builder.Rescan(ctx, spec)
		}
		return j.builder.Rebuild(ctx, spec, o.changed)
	})
	w.mu.Lock()
	w.cancelBuild = nil
	w.mu.Unlock()
	if errors.Is(context.Cause(ctx), errOvertaken) {
		return nil, errOvertaken
	}
	return artifact, err
}

// mayBeGap reports whether the build may have caught an editor between removing a
// file and writing it again: something is gone, and the writing has not settled.
func (w *worker) mayBeGap(previous, next *builder.Artifact) bool {
	s := &w.state
	if previous == nil || !w.dev.watcher.Load().Unsettled() && !w.saveWaiting() {
		return false
	}
	if s.gapSince.IsZero() {
		s.gapSince = time.Now()
	}
	return time.Since(s.gapSince) < maxGapWait && len(builder.Compare(previous.Code, next.Code).Removed) > 0
}

// push syncs the last good build, and returns the retry that a failure calls for.
func (w *worker) push(ctx context.Context, j *job, o order) (retry order, after time.Duration) {
	s := &w.state
	if s.owed = !o.manual && !w.dev.deploys(); s.owed {
		s.failed = nil
		j.quiet = true
		w.look(ctx, j)
		return order{}, 0
	}
	digest := s.artifact.Digest()
	if digest == s.refused && !o.insist && !o.manual && s.failed != nil {
		j.emit(ui.Event{Result: s.failed})
		return order{}, 0
	}

	if s.endInvoke != nil {
		s.endInvoke() // its answer would be the old code's
	}
	onSave := j.fn.Deploy.Release.OnSave && !o.release
	if o.release {
		j.fn.Deploy.Release.Publish = true
	}
	err := j.sync(ctx, s.artifact, request{access: write, force: o.force, release: o.release || onSave, onSave: onSave})
	if err == nil {
		result := j.finish(nil)
		s.failed, s.refused, s.backoff = nil, "", 0
		w.dev.toldLogin.Store(false)
		j.emit(ui.Event{Result: &result})
		w.invokeAfter(ctx, j, result)
		return order{}, 0
	}
	if ctx.Err() != nil {
		j.finish(err)
		return order{}, 0
	}

	mayPass := isAny(err, deployer.ErrTransient, deployer.ErrChanged, deployer.ErrCredentials, deployer.ErrAccount)
	repeat := o.retry && j.quiet
	if errors.Is(err, deployer.ErrCredentials) && w.dev.toldLogin.Swap(true) {
		err = errors.New("waiting for valid credentials")
		if repeat {
			err = errors.New(s.failed.Error)
		}
	}
	w.fail(j, err, repeat)
	if !mayPass {
		s.refused, s.backoff = digest, 0
		return order{}, 0
	}
	s.refused, s.backoff = "", min(max(2*s.backoff, firstRetry), lastRetry)
	// What a key asked for is not carried over: it was for the code and the cloud of
	// that moment. The retry is that of a save, and so heeds a pause.
	return order{push: true, retry: true}, s.backoff
}

// fail reports a failure, unless it is a repeat that nobody is waiting to hear of.
func (w *worker) fail(j *job, err error, quiet bool) {
	s, result := &w.state, j.finish(err)
	if !quiet || s.failed == nil || s.failed.Error != result.Error {
		j.emit(ui.Event{Result: &result})
	}
	s.failed, s.refused = &result, ""
}

func (w *worker) refresh(ctx context.Context, j *job) {
	if w.state.artifact != nil {
		j.quiet = true
		w.look(ctx, j)
	}
}

// look reports how the cloud stands against the last good build.
func (w *worker) look(ctx context.Context, j *job) {
	s, req := &w.state, statusRequest
	// What a save would not release is not pending, though its aliases show as behind.
	req.release, req.onSave = w.dev.opts.LookOnly || j.fn.Deploy.Release.OnSave, !w.dev.opts.LookOnly
	err := j.sync(ctx, s.artifact, req)
	result := j.finish(err)
	switch {
	case ctx.Err() != nil:
		return
	case s.failed != nil && (s.buildFailed || result.Outcome != ui.Unchanged):
		result.Outcome, result.Error, result.Reason, result.Changes = ui.Failed, s.failed.Error, "", nil
	case errors.Is(err, deployer.ErrCredentials) && w.dev.toldLogin.Swap(true):
		result.Error = "waiting for valid credentials"
	}
	j.emit(ui.Event{Refresh: &result})
}

// invokeAfter calls a function that has just been deployed with its invoke: event,
// without holding up the next save.
func (w *worker) invokeAfter(ctx context.Context, j *job, result ui.Result) {
	if j.fn.Invoke == "" || result.Outcome != ui.Created && result.Outcome != ui.Updated {
		return
	}
	var through string
	if aliases := j.fn.Deploy.Release.Aliases; len(aliases) > 0 {
		if alias := result.Aliases[aliases[0]]; len(alias.Targets) == 1 && !alias.Behind {
			through = aliases[0]
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	w.state.endInvoke = cancel
	w.dev.group.Go(func() {
		defer cancel()
		if err := j.invokeAndShow(ctx, j.fn, through); err != nil && ctx.Err() == nil {
			j.notify(j.fn.Key, ui.Error, "%v", err)
		}
	})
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
