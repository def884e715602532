package watcher

import (
	"slices"
	"time"
)

const (
	// maxDelay is the longest that constant writing, to a log file say, can put off a batch.
	maxDelay = 5 * time.Second
	// maxPaths bounds a batch. Past it, walking the tree costs about as much as
	// looking at each path.
	maxPaths = 4096
)

// A Batch is a set of changes that have settled.
type Batch struct {
	// Paths are the files and folders to look at again, sorted. They may be
	// gone. A folder stands for everything in it.
	Paths []string
	// Rescan means that changes were lost or too many to list: look at
	// everything. Paths is then empty.
	Rescan bool
}

// A debouncer gathers changes into one batch, and decides when that is due.
// Its owner calls release or hold when the timer fires.
type debouncer struct {
	batch Batch
	due   bool
	timer *time.Timer
	// stirred gets a token at each change.
	stirred chan struct{}

	quiet   time.Duration
	first   time.Time // when the present wait began; zero if there is none
	last    time.Time // the latest change
	overdue bool      // due because of maxDelay, so more changes do not put it off again
}

func newDebouncer(quiet time.Duration) *debouncer {
	d := &debouncer{quiet: quiet, timer: time.NewTimer(maxDelay), stirred: make(chan struct{}, 1)}
	d.timer.Stop()
	return d
}

// add records a change to path.
func (d *debouncer) add(path string) {
	i, known := slices.BinarySearch(d.batch.Paths, path)
	switch {
	case known || d.batch.Rescan:
	case len(d.batch.Paths) == maxPaths:
		d.batch = Batch{Rescan: true}
	default:
		d.batch.Paths = slices.Insert(d.batch.Paths, i, path)
	}
	d.wait()
}

// rescan records that anything may have changed.
func (d *debouncer) rescan() {
	d.batch = Batch{Rescan: true}
	d.wait()
}

// wait starts the quiet period again.
func (d *debouncer) wait() {
	signal(d.stirred)
	d.last = time.Now()
	if d.first.IsZero() {
		d.first = d.last
	}
	d.due = d.overdue
	d.timer.Reset(min(d.quiet, d.untilOverdue()))
}

func (d *debouncer) untilOverdue() time.Duration {
	return max(maxDelay, d.quiet) - time.Since(d.first)
}

// release makes the batch due if it has waited long enough.
func (d *debouncer) release() {
	busy := time.Since(d.last) < d.quiet
	if busy && d.untilOverdue() > 0 {
		return // A change came just now, and has set the timer.
	}
	d.due, d.overdue, d.first = true, busy, time.Time{}
	d.timer.Stop()
}

// hold keeps the batch back, and has the timer fire again after a while.
func (d *debouncer) hold(while time.Duration) {
	d.due, d.overdue, d.first = false, false, time.Time{}
	d.timer.Reset(while)
}

// restart ends a hold, as if the batch's changes had only just come.
func (d *debouncer) restart() {
	d.first = time.Time{}
	d.wait()
}

// delivered starts an empty batch.
func (d *debouncer) delivered() {
	d.timer.Stop()
	*d = debouncer{quiet: d.quiet, timer: d.timer, stirred: d.stirred}
}
