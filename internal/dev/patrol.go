package dev

import (
	"context"
	"time"

	"github.com/fnwatch/fnwatch/internal/poll"
)

// patrol is slow work that catches what events have missed.
type patrol struct {
	// interval is the least time between two patrols, and restPerWork the least rest
	// for the time that the last one took.
	interval, restPerWork time.Duration
	ask                   func(done ...waiter) event
}

var (
	// A rescan is work for this machine, and gets half a percent of a core.
	rescans = patrol{30 * time.Second, 200, func(done ...waiter) event {
		return asked{work{cause: sweep, rescan: true, waiters: done}}
	}}
	// A look mostly waits, and may use a tenth of the time, and so of the cloud's quota.
	looks = patrol{time.Minute, 10, func(done ...waiter) event { return lookAsked{done} }}
)

// repeat takes r to one function at a time, so that saves are not kept waiting,
// again and again until ctx ends.
func (d *Dev) repeat(ctx context.Context, r patrol) {
	for rest := r.interval; poll.Sleep(ctx, rest) == nil; {
		start := time.Now()
		for _, w := range d.allWorkers() {
			done := make(waiter)
			w.send(r.ask(done))
			if !waitAll(ctx, done) {
				return
			}
		}
		// The cap is for a patrol that ran into a deploy, and waited for it.
		rest = min(max(r.interval, r.restPerWork*time.Since(start)), 20*r.interval)
	}
}
