package dev

import (
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/ui"
)

const (
	// A failure that may pass is retried after these times, doubling in between.
	firstRetry, lastRetry = 500 * time.Millisecond, 15 * time.Second
	// soon is when to look again at something that no event will announce the end of.
	soon = 100 * time.Millisecond
	// maxGapWait matches the watcher's cap under constant writing.
	maxGapWait = 5 * time.Second
)

// phase is where a function is in its turn: build, push, seal, look.
type phase int

const (
	idle phase = iota
	queued
	building
	pushing
	sealing
	looking
	ended
)

// state is all that dev knows of one function between two events.
type state struct {
	phase phase
	lane  lane // in which the turn has, or is waiting for, its place
	// permit says what may be pushed, and detail asks for a look after each push.
	permit permit
	detail bool

	// current is the work of this turn, or work that was held up. The rest has come since.
	current, due work
	keys         []work
	lookDue      bool
	onlookers    []waiter
	// resting is how long to wait, once this turn ends, before current is tried again.
	resting time.Duration

	good pkg // the last good build
	// failure is the last build or push, as failedIn says, if that failed.
	failure  *ui.Result
	failedIn phase
	// refused is a digest that failed for good, and is not sent again unprompted.
	refused string
	// owed marks a save that was not pushed because pushes were off.
	owed bool
	// unsealed is the goal that records the last save on the function, until that is done.
	unsealed plan.Goal
	backoff  time.Duration
	gapSince time.Time
}

// busy reports whether a patrol should pass this function by.
func (s *state) busy() bool { return s.phase != idle || s.current.cause == retry }

func (s *state) saveDue() bool { return s.due.pushes() || len(s.keys) > 0 }

func (s *state) anythingDue() bool { return s.due.cause != nothing || len(s.keys) > 0 || s.lookDue }

// next is the whole behaviour of one function's worker. It is pure: the worker runs
// the effects, in order, and sends back an event for each that has a result.
func next(s state, e event) (state, []effect) {
	t := transition{state: s}
	switch e := e.(type) {
	case asked:
		t.ask(e.work)
	case lookAsked:
		t.askLook(e)
	case permitted:
		t.permit = e.permit
		if t.owed && t.permit == allowed {
			t.ask(work{cause: save})
		}
	case woke:
		t.queue()
	case admitted:
		t.begin(e.lane)
	case stopped:
		t.stop()
	default:
		if t.phase != ended {
			t.advance(e)
		}
	}
	return t.state, t.effects
}

type transition struct {
	state
	effects []effect
}

func (t *transition) do(effects ...effect) { t.effects = append(t.effects, effects...) }

func (t *transition) release(waiters []waiter) {
	if len(waiters) > 0 {
		t.do(release{waiters})
	}
}

func (t *transition) ask(w work) {
	switch {
	case t.phase == ended, w.cause == sweep && t.busy():
		t.release(w.waiters)
		return
	case w.cause == key:
		t.keys = append(slices.Clip(t.keys), w)
	default:
		t.due = t.due.merge(w)
	}
	if t.phase == building && len(w.changed) > 0 {
		t.do(overtake{w.changed})
	}
	t.queue()
}

func (t *transition) askLook(e lookAsked) {
	if t.phase == ended || (len(e.waiters) > 0 && t.busy()) {
		t.release(e.waiters)
		return
	}
	t.lookDue, t.onlookers = true, slices.Concat(t.onlookers, e.waiters)
	t.queue()
}

// queue asks for a place, or for a better one if a direct save has come meanwhile.
func (t *transition) queue() {
	wanted := max(t.current.lane, t.due.lane)
	if len(t.keys) > 0 {
		wanted = direct
	}
	hasWork := t.current.cause != nothing || t.anythingDue()
	if overtakes := t.phase == queued && wanted > t.lane; overtakes || (t.phase == idle && hasWork) {
		t.phase, t.lane = queued, wanted
		t.do(enter{wanted})
	}
}

// begin starts a turn with all the work that is due, and at most one key.
func (t *transition) begin(l lane) {
	if t.phase != queued {
		t.do(leave{l}) // the other lane was quicker
		return
	}
	t.lane, t.current, t.due = l, t.current.merge(t.due), work{}
	if t.current.cause != key && len(t.keys) > 0 {
		t.current, t.keys = t.current.merge(t.keys[0]), t.keys[1:]
	}
	if t.current.cause == nothing {
		t.finish()
		return
	}
	t.phase = building
	t.do(build{work: t.current, previous: t.good})
}

// advance takes in the result of the turn's last effect.
func (t *transition) advance(e event) {
	switch e := e.(type) {
	case heldUp:
		t.hold(e.wait)
	case skipped:
		t.finish()
	case buildFailed:
		t.fail(e.result, t.current.quiet())
		t.finish()
	case built:
		t.built(e)
	case pushed:
		t.pushed(e)
	case sealed:
		t.lookOrEnd()
	case looked:
		t.looked(e)
	}
}

func (t *transition) built(e built) {
	mended := t.failure != nil && t.failedIn == building
	if !t.current.pushes() {
		if !mended && e.digest == t.good.digest {
			t.finish()
			return
		}
		if announced := e.unsettled || t.saveDue(); t.current.cause == sweep && !mended && !announced {
			t.do(missed{})
		}
		t.current.cause = save
	}
	if t.current.cause != key && (t.mayBeGap(e) || e.gitBusy) {
		t.hold(soon)
		return
	}
	t.good, t.failedIn, t.gapSince = e.pkg, pushing, time.Time{}
	t.push()
}

// mayBeGap reports whether the build may have caught an editor between removing a
// file and writing it again: something is gone, and the writing has not ended.
func (t *transition) mayBeGap(e built) bool {
	if writing := e.unsettled || t.saveDue(); !writing || t.good.digest == "" {
		return false
	}
	if t.gapSince.IsZero() {
		t.gapSince = e.at
	}
	return e.at.Sub(t.gapSince) < maxGapWait && e.removesFiles()
}

func (t *transition) push() {
	byKey := t.current.cause == key && t.permit != barred
	t.owed = t.permit != allowed && !byKey
	switch {
	case t.owed:
		t.failure, t.lookDue = nil, true
		t.finish()
	case t.good.digest == t.refused && t.failure != nil && t.current.cause < reconfig:
		t.do(show{Result: t.failure})
		t.lookDue = t.lookDue || t.detail
		t.finish()
	default:
		t.phase = pushing
		t.do(push{pkg: t.good, goal: t.current.goalOrSave(), quiet: t.current.quiet()})
	}
}

func (t *transition) pushed(e pushed) {
	silent := t.current.quiet() && !e.wrote
	switch e.ending {
	case interrupted:
		t.owed, t.lookDue = true, true
	case succeeded:
		t.failure, t.refused, t.backoff = nil, "", 0
		if e.wrote {
			t.unsealed = e.later
		}
		t.do(show{Result: &e.result})
		if e.invoke != nil {
			t.do(*e.invoke)
		}
	case refused:
		t.fail(e.result, silent)
		t.refused, t.backoff = t.good.digest, 0
	case stillSignedOut:
		if silent && t.failure != nil {
			e.result.Error = t.failure.Error
		}
		fallthrough
	case mayPass:
		t.fail(e.result, silent)
		t.backoff = min(max(2*t.backoff, firstRetry), lastRetry)
		// What a key asked for is not carried over: it was for the code and the cloud
		// of that moment. The retry is that of a save, and so heeds a pause.
		t.release(t.current.waiters)
		t.current, t.resting = work{cause: retry}, t.backoff
		t.end()
		return
	}
	t.lookDue = t.lookDue || t.detail
	t.finish()
}

// fail shows a failure, unless it is a repeat that nobody is waiting to hear of.
func (t *transition) fail(result ui.Result, silent bool) {
	if repeat := t.failure != nil && t.failure.Error == result.Error; !repeat || !silent {
		t.do(show{Result: &result})
	}
	t.failure, t.failedIn, t.refused = &result, t.phase, ""
}

// looked shows the cloud's state. A standing failure goes on showing instead, unless
// it was a push's and the cloud now holds that code after all.
func (t *transition) looked(e looked) {
	if t.failure != nil && (t.failedIn == building || !e.inSync) {
		e.result.Outcome, e.result.Error, e.result.Reason, e.result.Changes = ui.Failed, t.failure.Error, "", nil
	}
	t.do(show{Refresh: &e.result})
	t.end()
}

// hold keeps the current work, to try it again after wait or with the next that comes.
func (t *transition) hold(wait time.Duration) {
	t.resting = wait
	t.lookOrEnd()
}

// finish is done with the current work. Its waiters are released when the turn ends.
func (t *transition) finish() {
	t.onlookers, t.current = slices.Concat(t.onlookers, t.current.waiters), work{}
	t.lookOrEnd()
}

// lookOrEnd does what is left of the turn. All of that gives way to a save.
func (t *transition) lookOrEnd() {
	if t.unsealed != nil && !t.saveDue() && t.permit != barred {
		t.do(seal{t.unsealed})
		t.phase, t.unsealed = sealing, nil
		return
	}
	if !t.lookDue || t.saveDue() || t.good.digest == "" {
		t.end()
		return
	}
	t.phase, t.lookDue = looking, false
	t.do(look{pkg: t.good, held: t.current.pushes()})
}

func (t *transition) end() {
	t.release(t.onlookers)
	t.do(leave{t.lane})
	if t.resting > 0 {
		t.do(rest{t.resting})
	}
	// A look that gave way to a save follows that save. Any other has nothing to compare.
	t.lookDue = t.lookDue && (t.phase == looking || t.saveDue())
	t.phase, t.onlookers, t.resting = idle, nil, 0
	if t.anythingDue() {
		t.queue()
	}
}

func (t *transition) stop() {
	if t.phase > queued && t.phase != ended {
		t.do(leave{t.lane})
	}
	all := slices.Concat(t.onlookers, t.current.waiters, t.due.waiters)
	for _, w := range t.keys {
		all = append(all, w.waiters...)
	}
	t.release(all)
	t.state = state{phase: ended}
}
