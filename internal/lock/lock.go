// Package lock is the one way to wait for another fnwatch command. A wait ends with
// its context, and can tell a holder that is at work from one that is suspended, as by
// Ctrl-Z: a running holder keeps touching the lock's file.
package lock

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/fnwatch/fnwatch/internal/poll"
)

const (
	// A holder touches the file every beat. It counts as suspended after silence, which
	// allows for a busy machine and for file times that are kept to two seconds.
	beat    = 500 * time.Millisecond
	silence = 3 * time.Second
	// grace lets a holder that has only just taken the lock touch it.
	grace = 100 * time.Millisecond
	// noticeable is how long a wait lasts before the user is told of it.
	noticeable = 2 * time.Second

	// Tries are frequent at first, to catch the gaps between a busy holder's turns.
	eagerPoll, patientPoll = time.Millisecond, 20 * time.Millisecond
)

// ErrSuspended ends a wait under [UnlessSuspended].
var ErrSuspended = errors.New("held by another fnwatch command, which is suspended; resume it with fg, or end it")

type (
	noticeKey    struct{}
	suspendedKey struct{}
)

// WithNotice returns a context under which each wait that lasts calls tell, once.
func WithNotice(ctx context.Context, tell func()) context.Context {
	return context.WithValue(ctx, noticeKey{}, tell)
}

// UnlessSuspended returns a context under which no wait outlasts a suspended holder's silence.
func UnlessSuspended(ctx context.Context) context.Context {
	return context.WithValue(ctx, suspendedKey{}, true)
}

// Lock is held against other processes, and against other Locks of this one. The
// system releases it if its process dies.
type Lock struct{ file *flock.Flock }

// Unlock releases l.
func (l *Lock) Unlock() { _ = l.file.Close() } // closing releases it, whatever else fails

// Try takes the lock on path, which it creates if need be. It returns nil if that is held.
func Try(path string) (*Lock, error) {
	l := &Lock{flock.New(path)}
	if taken, err := l.file.TryLock(); !taken {
		return nil, err
	}
	l.keepTouching()
	return l, nil
}

func (l *Lock) keepTouching() {
	if l.file.Locked() {
		_ = os.Chtimes(l.file.Path(), time.Time{}, time.Now()) // it excludes others all the same
		time.AfterFunc(beat, l.keepTouching)
	}
}

// Wait takes the lock on path as soon as it is free.
func Wait(ctx context.Context, path string) (*Lock, error) {
	tell, _ := ctx.Value(noticeKey{}).(func())
	for start := time.Now(); ctx.Err() == nil; {
		if l, err := Try(path); l != nil || err != nil {
			return l, err
		}
		waited, pause := time.Since(start), eagerPoll
		if waited > grace && ctx.Value(suspendedKey{}) != nil && Suspended(path) {
			return nil, ErrSuspended
		}
		if waited > noticeable {
			if tell != nil {
				tell()
			}
			tell, pause = nil, patientPoll
		}
		_ = poll.Sleep(ctx, pause) // the loop ends with ctx
	}
	return nil, ctx.Err()
}

// Suspended reports whether the holder of the lock on path has fallen silent.
func Suspended(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() > silence
}
