// Package poll waits for the cloud with a short backoff. The SDKs' waiters sleep
// for seconds and hide why an update failed.
package poll

import (
	"context"
	"time"
)

// first is short enough that a fast update is not held up by the wait for it.
const first = 10 * time.Millisecond

// Until calls check at once, then at intervals that grow to longest, until it
// reports done or fails, or ctx ends.
func Until(ctx context.Context, longest time.Duration, check func() (done bool, err error)) error {
	for delay := first; ; delay = min(delay*3/2, longest) {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// Sleep waits for d, or fails as soon as ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
