package dev

import (
	"cmp"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/ui"
)

// cause is why a build is due. Each covers those before it.
type cause int

const (
	nothing  cause = iota
	sweep          // the periodic rescan, which should find nothing if events arrive
	recheck        // a rescan after the watches have changed
	retry          // a push that failed, repeated in silence until there is news
	save           // from here on, the user hears the result
	reconfig       // sends even the content that has just failed for good
	key            // pushes even while saves are not pushed
)

// lane is a queue for a turn. The direct one has places of its own, so a save to one
// function never waits behind a save to a file that hundreds share.
type lane int

const (
	shared lane = iota
	direct
)

// permit is what may be pushed at the moment.
type permit int

const (
	allowed  permit = iota
	keysOnly        // paused, or status --watch
	barred          // the stage is protected
)

// waiter is closed once the work that it came with is done, or dropped.
type waiter chan struct{}

// maxChanged is the number of paths from which looking at everything is no slower.
const maxChanged = 4096

// work is a build, and the push that follows it. Work that arrives during a turn
// merges into one, so any number of saves cause one more deploy.
type work struct {
	cause cause
	lane  lane
	// changed are the paths to look at, unless rescan says to look at everything.
	changed []string
	rescan  bool
	goal    plan.Goal // a key's
	waiters []waiter
}

func (w work) merge(other work) work {
	w.cause, w.lane, w.goal = max(w.cause, other.cause), max(w.lane, other.lane), cmp.Or(other.goal, w.goal)
	w.changed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.changed, other.changed))))
	w.rescan = w.rescan || other.rescan
	if len(w.changed) > maxChanged {
		w.changed, w.rescan = nil, true
	}
	w.waiters = slices.Concat(w.waiters, other.waiters)
	return w
}

// pushes is false for a rescan, which pushes only if it finds a change.
func (w work) pushes() bool { return w.cause >= retry }

func (w work) quiet() bool { return w.cause < save }

func (w work) goalOrSave() plan.Goal { return cmp.Or[plan.Goal](w.goal, plan.Save{}) }

// pkg is a finished build.
type pkg struct {
	artifact *builder.Artifact
	digest   string
}

// ending is how a push ended.
type ending int

const (
	succeeded ending = iota // or stopped on drift, which needs no retry either
	refused                 // for good
	mayPass
	stillSignedOut // may pass, and the user has been told how to sign in
	interrupted    // by the stage becoming protected
)

// event is something that has happened to a function.
type event interface{ isEvent() }

type (
	asked struct{ work }
	// lookAsked with a waiter is the periodic look, which a busy function skips.
	lookAsked struct{ waiters []waiter }
	permitted struct{ permit permit }
	woke      struct{}
	admitted  struct{ lane lane }
	stopped   struct{}

	// heldUp means that git or another save is still writing.
	heldUp struct{ wait time.Duration }
	// skipped means that the only change was a paused build's own.
	skipped     struct{}
	buildFailed struct{ result ui.Result }
	built       struct {
		pkg
		at time.Time
		// unsettled is set if the watcher has seen changes that it has yet to deliver.
		unsettled, gitBusy bool
		// removesFiles compares it with the last good build, which takes time.
		removesFiles func() bool
	}
	pushed struct {
		result ui.Result
		ending ending
		wrote  bool
		invoke *invoke // the call that should follow, if any
		// later is what was left until the result has been shown, if anything.
		later plan.Goal
	}
	sealed struct{}
	looked struct {
		result ui.Result
		inSync bool
	}
)

// effect is something for the worker to do.
type effect interface{ isEffect() }

type (
	// enter waits for a place in a lane, and answers with admitted.
	enter struct{ lane lane }
	leave struct{ lane lane }
	// rest answers with woke, and replaces any earlier rest.
	rest struct{ wait time.Duration }
	// build answers with heldUp, skipped, buildFailed or built.
	build struct {
		work
		previous pkg
	}
	// overtake cancels the running build if these paths have made it out of date.
	overtake struct{ changed []string }
	// push answers with pushed.
	push struct {
		pkg
		goal  plan.Goal
		quiet bool
	}
	// look compares the cloud with a build, and answers with looked. If a save is
	// held back, that build is not the source any more.
	look struct {
		pkg
		held bool
	}
	// seal records a save on the function, and answers with sealed.
	seal struct{ goal plan.Goal }
	// invoke calls the function with its invoke: event, without holding up the next save.
	invoke struct{ alias string }
	// missed tells the watcher that a change came with no event.
	missed  struct{}
	show    ui.Event
	release struct{ waiters []waiter }
)

func (asked) isEvent()       {}
func (lookAsked) isEvent()   {}
func (permitted) isEvent()   {}
func (woke) isEvent()        {}
func (admitted) isEvent()    {}
func (stopped) isEvent()     {}
func (heldUp) isEvent()      {}
func (skipped) isEvent()     {}
func (buildFailed) isEvent() {}
func (built) isEvent()       {}
func (pushed) isEvent()      {}
func (sealed) isEvent()      {}
func (looked) isEvent()      {}

func (enter) isEffect()    {}
func (leave) isEffect()    {}
func (rest) isEffect()     {}
func (build) isEffect()    {}
func (overtake) isEffect() {}
func (push) isEffect()     {}
func (seal) isEffect()     {}
func (look) isEffect()     {}
func (invoke) isEffect()   {}
func (missed) isEffect()   {}
func (show) isEffect()     {}
func (release) isEffect()  {}
