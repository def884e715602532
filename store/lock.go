package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/lock"
)

// Lock is the right to deploy a target and to change its record. The system
// releases it if its process dies.
type Lock struct{ held *lock.Lock }

// Unlock releases l.
func (l *Lock) Unlock() { l.held.Unlock() }

// TryLock takes key's lock, or returns nil if it is held.
func (s *Store) TryLock(key Key) (*Lock, error) {
	return s.lock(key, lock.Try)
}

// Lock waits for key's lock.
func (s *Store) Lock(ctx context.Context, key Key) (*Lock, error) {
	return s.lock(key, func(path string) (*lock.Lock, error) { return lock.Wait(ctx, path) })
}

func (s *Store) lock(key Key, take func(path string) (*lock.Lock, error)) (*Lock, error) {
	if err := Prepare(s.dir); err != nil {
		return nil, err
	}
	dir := s.targetDir(key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", key.Name, err)
	}
	held, err := take(filepath.Join(dir, "lock"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", key.Name, err)
	case held == nil:
		return nil, nil
	}
	return &Lock{held}, nil
}
