package lock_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/fnwatch/fnwatch/internal/lock"
)

// Each holder takes the lock on path, and returns the way to release it.
func running(t *testing.T, path string) func() {
	l, err := lock.Try(path)
	if l == nil {
		t.Fatalf("a free lock was not taken: %v", err)
	}
	return l.Unlock
}

func suspended(t *testing.T, path string) func() {
	file := flock.New(path)
	if err := errors.Join(file.Lock(), os.Chtimes(path, time.Time{}, time.Now())); err != nil {
		t.Fatal(err)
	}
	return func() { file.Close() }
}

func TestHowAWaitEnds(t *testing.T) {
	const never = time.Hour
	for _, row := range []struct {
		name                  string
		holder                func(*testing.T, string) func()
		unlessSuspended       bool
		released, interrupted time.Duration
		want                  error
		notices               int
	}{
		{"a short wait is silent", running, false, time.Second, never, nil, 0},
		{"a long one says so once", running, false, 10 * time.Second, never, nil, 1},
		{"a writer waits for a suspended holder", suspended, false, 10 * time.Second, never, nil, 1},
		{"until it is interrupted", suspended, false, never, 10 * time.Second, context.DeadlineExceeded, 1},
		{"a reader waits for a holder that is at work", running, true, 10 * time.Second, never, nil, 1},
		{"but not for a suspended one", suspended, true, 10 * time.Second, never, lock.ErrSuspended, 1},
	} {
		t.Run(row.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "lock")
				release := row.holder(t, path)
				defer release()
				time.AfterFunc(row.released, release)

				notices := 0
				ctx, cancel := context.WithTimeout(lock.WithNotice(t.Context(), func() { notices++ }), row.interrupted)
				defer cancel()
				if row.unlessSuspended {
					ctx = lock.UnlessSuspended(ctx)
				}
				l, err := lock.Wait(ctx, path)
				if err == nil {
					defer l.Unlock()
				}
				if !errors.Is(err, row.want) || notices != row.notices {
					t.Errorf("got %v and %d notices, want %v and %d", err, notices, row.want, row.notices)
				}
				if other, _ := lock.Try(path); other != nil {
					t.Error("the lock was taken twice")
				}
			})
		})
	}
}
