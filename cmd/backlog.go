package cmd

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fnwatch/fnwatch/ui"
)

const (
	// maxBacklog is about how many bytes of events may wait to be shown.
	maxBacklog = 64 << 20
	// eventWeight is a generous guess at an event's size, without its longest text.
	eventWeight = 4 << 10
)

// backlog holds events between the work and whatever shows them, so that a stalled
// pager, editor or terminal never holds up a deploy.
type backlog struct {
	mu      sync.Mutex
	changed sync.Cond
	events  []ui.Event
	weight  int // of the events added since the backlog was last emptied or thinned
	dropped int
	closed  bool
}

func newBacklog() *backlog {
	b := &backlog{}
	b.changed.L = &b.mu
	return b
}

// add never waits for the reader.
func (b *backlog) add(e ui.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.weight > maxBacklog {
		b.thin()
	}
	b.events, b.weight = append(b.events, e), b.weight+weigh(e)
	b.changed.Signal()
}

func weigh(e ui.Event) int {
	switch {
	case e.Response != nil:
		return eventWeight + len(e.Response.Body)
	case e.Log != nil:
		return eventWeight + len(e.Log.Message)
	}
	return eventWeight
}

// thin keeps only the events that say how things stand now: the last of each kind
// for the session and for each function.
func (b *backlog) thin() {
	type subject struct{ kind, function string }
	seen := map[subject]bool{}
	var kept []ui.Event
	for _, e := range slices.Backward(b.events) {
		var s subject
		switch {
		case e.Session != nil:
			s = subject{kind: "session"}
		case e.Ready:
			s = subject{kind: "ready"}
		case e.Result != nil:
			s = subject{"result", e.Result.Function}
		case e.Refresh != nil:
			s = subject{"refresh", e.Refresh.Function}
		default:
			continue
		}
		if !seen[s] {
			seen[s], kept = true, append(kept, e)
		}
	}
	slices.Reverse(kept)
	b.events, b.weight, b.dropped = kept, 0, b.dropped+len(b.events)-len(kept)
}

// take waits for events, and returns none only once the backlog is closed and empty.
func (b *backlog) take() []ui.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.events) == 0 && !b.closed {
		b.changed.Wait()
	}
	events := b.events
	if b.dropped > 0 {
		message := fmt.Sprintf("the output was not being read, so %d events were dropped; the latest state of each function follows", b.dropped)
		events = slices.Insert(events, 0, ui.Event{Time: events[0].Time, Notice: &ui.Notice{Level: ui.Warning, Message: message}})
	}
	b.events, b.weight, b.dropped = nil, 0, 0
	return events
}

// deliver hands the events to show, in order, from a goroutine of its own. The
// function that it returns waits until all that were added have been shown.
func (b *backlog) deliver(show func(ui.Event)) (flush func()) {
	var delivery sync.WaitGroup
	delivery.Go(func() {
		for events := b.take(); len(events) > 0; events = b.take() {
			for _, e := range events {
				show(e)
			}
		}
	})
	return func() {
		b.mu.Lock()
		b.closed = true
		b.changed.Signal()
		b.mu.Unlock()
		delivery.Wait()
	}
}
