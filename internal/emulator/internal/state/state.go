// Package state keeps the local cloud on disk, where several processes share it.
//
// It holds JSON documents by key, the blobs that those documents refer to, logs and the project's
// secret. A transaction takes effect whole or not at all, even when its process is killed. Nothing
// is synced, so a power cut can lose it.
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/internal/lock"
)

const (
	dirMode  = 0o700
	fileMode = 0o600

	// abandonedAfter is far longer than any upload over loopback takes.
	abandonedAfter = time.Hour
)

// ErrHeld refuses a write, as another process has stopped in the middle of a transaction.
var ErrHeld = fmt.Errorf("its state is %w", lock.ErrSuspended)

// Store is one process's handle on the shared state. It is safe for concurrent use and holds no
// file open between calls.
type Store struct {
	dir    string
	secret string

	mu     sync.Mutex // the file lock does not exclude this process's own goroutines
	parsed parsed     // guarded by mu
	// frozen is set once a wait for the lock has ended on a suspended holder. It is guarded by mu.
	frozen bool

	// memory, if not nil, holds the documents in place of their files. It is guarded by mu.
	memory  map[string]*document
	commits atomic.Int64 // to memory

	unwritten unwritten
}

// Open returns the state kept in dir, which it creates if need be.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, parsed: parsed{}}
	if err := os.MkdirAll(s.path("tmp"), dirMode); err != nil {
		return nil, err
	}
	s.removeAbandonedUploads()
	// The secret is written once and whole, so it can be read while another process holds the lock.
	if secret, _ := os.ReadFile(s.path("secret")); len(secret) > 0 {
		s.secret = string(secret)
		return s, nil
	}
	return s, s.locked(s.loadSecret)
}

// OpenInMemory is like Open, for a state that no other process sees and that ends with this one.
// Only its blobs and logs are in dir.
func OpenInMemory(dir string) (*Store, error) {
	s, err := Open(dir)
	if err == nil {
		s.memory = map[string]*document{}
	}
	return s, err
}

// Dir returns the absolute path of the state's folder.
func (s *Store) Dir() string { return s.dir }

// Secret returns the random text that callers must present. Every process sees the same one.
func (s *Store) Secret() string { return s.secret }

func (s *Store) loadSecret() error {
	secret, err := os.ReadFile(s.path("secret"))
	if len(secret) > 0 {
		s.secret = string(secret)
		return nil
	}
	if err := ignoreMissing(err); err != nil {
		return err
	}
	if err := s.replace(s.path(".gitignore"), []byte("*\n")); err != nil {
		return err
	}
	s.secret = rand.Text()
	return s.replace(s.path("secret"), []byte(s.secret))
}

func (s *Store) removeAbandonedUploads() {
	entries, _ := os.ReadDir(s.path("tmp"))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(s.path("tmp", e.Name())) // the next Open tries again
		}
	}
}

// locked runs fn while no other goroutine or process uses the state.
func (s *Store) locked(fn func() error) error {
	return s.lockedOrFrozen(func(frozen bool) error {
		if frozen {
			return ErrHeld
		}
		return fn()
	})
}

// lockedOrFrozen is locked, but also runs fn if the lock's holder is suspended. Nothing
// changes the state then, so fn can read it, and must not write.
func (s *Store) lockedOrFrozen(fn func(frozen bool) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory != nil {
		return fn(false)
	}
	// People delete the folder to start afresh, and do so while a session runs.
	if err := os.MkdirAll(s.path("tmp"), dirMode); err != nil {
		return err
	}
	path := s.path("lock")
	held, err := lock.Try(path)
	if stillFrozen := s.frozen && lock.Suspended(path); held == nil && err == nil && !stillFrozen {
		held, err = lock.Wait(lock.UnlessSuspended(context.Background()), path)
	}
	if err != nil && !errors.Is(err, lock.ErrSuspended) {
		return fmt.Errorf("lock %s: %w", s.dir, err)
	}
	if s.frozen = held == nil; !s.frozen {
		defer held.Unlock()
	}
	return fn(s.frozen)
}

// replace swaps a file's content in one step. The caller holds the lock.
func (s *Store) replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	next := s.path("tmp", "next")
	if err := os.WriteFile(next, data, fileMode); err != nil {
		return err
	}
	// Renaming over a file makes ext4 flush it first. The journal covers the gap.
	if err := ignoreMissing(os.Remove(path)); err != nil {
		return err
	}
	return os.Rename(next, path)
}

func (s *Store) path(elem ...string) string {
	return filepath.Join(s.dir, filepath.Join(elem...))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *Store) damaged(path string, err error) error {
	return fmt.Errorf("%s is damaged (%w); delete %s to start the local cloud afresh", path, err, s.dir)
}
