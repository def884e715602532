package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lockPoll is how often a waiting command tries for a target's lock.
const lockPoll = 20 * time.Millisecond

// Lock is the right to deploy a target and to change its record. The system
// releases it if its process dies.
type Lock struct{ file *flock.Flock }

// Unlock releases l.
func (l *Lock) Unlock() { _ = l.file.Close() } // closing releases it, whatever else fails

// TryLock takes key's lock, or returns nil if it is held.
func (s *Store) TryLock(key Key) (*Lock, error) {
	return s.lock(key, (*flock.Flock).TryLock)
}

// Lock waits for key's lock.
func (s *Store) Lock(ctx context.Context, key Key) (*Lock, error) {
	return s.lock(key, func(f *flock.Flock) (bool, error) { return f.TryLockContext(ctx, lockPoll) })
}

func (s *Store) lock(key Key, take func(*flock.Flock) (bool, error)) (*Lock, error) {
	if err := Prepare(s.dir); err != nil {
		return nil, err
	}
	dir := s.targetDir(key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", key.Name, err)
	}
	file := flock.New(filepath.Join(dir, "lock"))
	switch taken, err := take(file); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", key.Name, err)
	case !taken:
		return nil, nil
	}
	return &Lock{file}, nil
}
