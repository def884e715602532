// Package watcher turns file system activity into settled batches of paths.
//
// A batch only means "look again": it may name a path whose content is the
// same, but no change to a watched path goes without one. The watcher listens
// to the operating system's events, and polls where those cannot be had.
package watcher

import (
	"slices"
	"sync"
	"time"
)

// Options configures a Watcher.
type Options struct {
	// Debounce is how long files must stay quiet before a batch is delivered.
	Debounce time.Duration
	// Poll makes the watcher poll from the start.
	Poll bool
	// Repository is the workspace. If it is a git work tree, batches are held
	// while git is in the middle of a checkout, merge, rebase or the like.
	Repository string
}

// Status says how the watcher is working.
type Status struct {
	// Polling is true once the watcher polls. It never goes back to events.
	Polling bool
	// Why gives the reason for polling, with the fix if there is one.
	Why string
	// Waiting says why a batch is being held for git, or is empty.
	Waiting string
}

// A source finds changes and adds them to the debouncer that it was made with.
// An error from it means that it can no longer be trusted, and says why.
type source interface {
	// watch replaces what is watched, losing no change to what stays.
	watch(selection) error
	// wake signals that collect has work to do.
	wake() <-chan struct{}
	// collect adds the changes since the last call.
	collect() error
	close() error
}

// A Watcher watches files and folders. Its methods are safe for concurrent use,
// and do nothing after Close.
type Watcher struct {
	batches chan Batch
	updates chan Status
	stirred <-chan struct{}
	calls   chan func()
	stop    func()
	stopped chan struct{}

	// The rest belongs to the goroutine in run.
	repository string
	selection  selection
	source     source
	pending    *debouncer
	status     Status
	closeErr   error
}

// New returns a Watcher with nothing to watch yet. The caller must Close it.
func New(opts Options) *Watcher {
	return start(opts, system{listen: listen, silentMount: silentMount})
}

func start(opts Options, sys system) *Watcher {
	stopping := make(chan struct{})
	w := &Watcher{
		batches:    make(chan Batch),
		updates:    make(chan Status, 1),
		calls:      make(chan func()),
		stop:       sync.OnceFunc(func() { close(stopping) }),
		stopped:    make(chan struct{}),
		repository: opts.Repository,
		pending:    newDebouncer(opts.Debounce),
	}
	w.stirred = w.pending.stirred
	if opts.Poll {
		w.poll("polling was asked for")
	} else if events, err := newEventSource(sys, opts.Repository, w.pending); err != nil {
		w.poll(explain(err))
	} else {
		w.source = events
	}
	go w.run(stopping)
	return w
}

// Watch replaces what is watched, and returns once the watches stand. No change
// is lost for a path that was watched before and still is.
//
// Roots are absolute paths of files or folders. They may overlap, be missing
// for now, be replaced later, and be or lie behind a symbolic link; paths are
// reported as spelled under the root. Links inside a root are not followed.
//
// Only the paths that uses accepts are reported, and only the folders that it
// accepts are entered. It runs on the watcher's goroutine, so it must not call
// the Watcher, or wait for a lock that is held around such a call.
func (w *Watcher) Watch(roots []string, uses func(path string, isDir bool) bool) {
	next := newSelection(roots, uses)
	w.do(func() {
		first := len(w.selection.roots) == 0
		w.selection = next
		if err := w.source.watch(next); err != nil && first {
			w.poll(explain(err)) // Nothing was watched, so nothing can have been lost.
		} else if err != nil {
			w.fallBack(explain(err))
		}
	})
}

// Batches delivers changes once they have settled. A batch that nobody reads
// keeps growing, so a slow reader loses nothing. Close closes the channel.
func (w *Watcher) Batches() <-chan Batch { return w.batches }

// Status delivers the status when it changes, dropping any older value that was
// not read. Close closes the channel.
func (w *Watcher) Status() <-chan Status { return w.updates }

// Unsettled reports whether changes have been seen that no delivered batch
// holds yet. If so, another batch will follow.
func (w *Watcher) Unsettled() bool {
	pending := w.Pending()
	return pending.Rescan || len(pending.Paths) > 0
}

// Pending returns the changes that have been seen and that no delivered batch
// holds yet. With events on Linux, those are all that were made before the call.
func (w *Watcher) Pending() (pending Batch) {
	w.do(func() {
		if events, ok := w.source.(*eventSource); ok { // Queued events are cheap to look at; a poll is not.
			if n, ok := events.watches.notifier.(*osNotifier); ok {
				n.catchUp()
			}
			w.collect()
		}
		pending = Batch{Paths: slices.Clone(w.pending.batch.Paths), Rescan: w.pending.batch.Rescan}
	})
	return pending
}

// Stirred signals each time that changes are seen, before they have settled.
func (w *Watcher) Stirred() <-chan struct{} { return w.stirred }

// Missed tells the watcher that a file changed with no event to announce it.
// The watcher polls from then on.
func (w *Watcher) Missed() {
	w.do(func() {
		if !w.status.Polling {
			w.fallBack("a file changed and the system gave no event for it")
		}
	})
}

// Close releases every watch and ends the watcher's goroutines.
func (w *Watcher) Close() error {
	w.stop()
	<-w.stopped
	return w.closeErr
}

// do runs f on the watcher's goroutine and waits for it.
func (w *Watcher) do(f func()) {
	done := make(chan struct{})
	select {
	case w.calls <- func() { f(); close(done) }:
		<-done
	case <-w.stopped:
	}
}

func (w *Watcher) run(stopping <-chan struct{}) {
	for {
		var out chan<- Batch
		if w.pending.due {
			out = w.batches
		}
		select {
		case out <- w.pending.batch:
			w.pending.delivered()
		case <-w.source.wake():
			w.collect()
		case <-w.pending.timer.C:
			w.settle()
		case call := <-w.calls:
			call()
		case <-stopping:
			w.pending.timer.Stop()
			w.closeErr = w.source.close()
			close(w.batches)
			close(w.updates)
			close(w.stopped)
			return
		}
	}
}

func (w *Watcher) collect() {
	if err := w.source.collect(); err != nil {
		w.fallBack(explain(err))
	}
}

// settle offers the pending batch, unless git or anything else is still writing.
func (w *Watcher) settle() {
	status := w.status
	status.Waiting = GitBusy(w.repository)
	switch {
	case status.Waiting != "":
		w.pending.hold(gitRecheck)
	case w.status.Waiting != "":
		w.pending.restart() // The events for git's last writes may still be on their way.
	default:
		w.collect()
		w.pending.release()
		return
	}
	w.setStatus(status)
}

// fallBack changes to polling, and has the reader look for what slipped through.
func (w *Watcher) fallBack(why string) {
	w.poll(why)
	w.pending.rescan()
}

func (w *Watcher) poll(why string) {
	if w.source != nil {
		// Closing comes first, as it frees the descriptors that polling needs.
		// The source has failed already, so a second error adds nothing.
		_ = w.source.close()
	}
	w.source = newPollSource(w.selection, w.pending)
	w.setStatus(Status{Polling: true, Why: why, Waiting: w.status.Waiting})
}

func (w *Watcher) setStatus(status Status) {
	if status == w.status {
		return
	}
	w.status = status
	select {
	case <-w.updates:
	default:
	}
	w.updates <- status
}
