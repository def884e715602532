package engine

import (
	"context"
	"time"
)

// The least time between two rounds of the slow rescan, and of the slow refresh.
const (
	rescanInterval  = 30 * time.Second
	refreshInterval = time.Minute
)

// sweep gives each idle worker an order, one at a time so that saves are not kept
// waiting, round after round until ctx ends.
func (d *Dev) sweep(ctx context.Context, interval time.Duration, o order) {
	// A rescan is work for this machine, and gets half a percent of a core. A
	// refresh mostly waits, and may use a tenth of the time, and so of the quota.
	restPerWork := time.Duration(200)
	if o.refresh {
		restPerWork = 10
	}
	for rest := interval; sleep(ctx, rest) == nil; {
		start := time.Now()
		for _, w := range d.allWorkers() {
			if w.idle() && !waitAll(ctx, []<-chan struct{}{w.submit(o)}) {
				return
			}
		}
		// The cap is for a round that ran into a deploy, and waited for it.
		rest = min(max(interval, restPerWork*time.Since(start)), 20*interval)
	}
}
