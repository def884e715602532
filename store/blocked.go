package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/fnwatch/fnwatch/internal/lock"
)

const (
	// patience is far longer than a transaction takes. A process that holds the
	// database for longer is taken to be stopped.
	patience = time.Second
	// copyTries allows for copies that are torn because the holder has just resumed.
	copyTries = 3

	unblockAdvice = "if you suspended one with Ctrl-Z, resume it with fg, or end it"
)

var errBlocked = errors.New("held by another fnwatch command")

// lockDatabase takes a lock of fnwatch's own, which unlike bbolt's also covers
// moving a damaged file aside. Once the holder has outlasted patience, later calls
// fail at once for as long as the lock stays held. The caller holds s.mu.
func (s *Store) lockDatabase() (*lock.Lock, error) {
	held, err := lock.Try(s.lockPath())
	if err == nil && held == nil && !s.blocked {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		held, err = lock.Wait(ctx, s.lockPath())
	}
	switch {
	case held != nil:
		s.blocked, s.toldBlocked = false, false
		return held, nil
	case err == nil, errors.Is(err, context.DeadlineExceeded):
		s.blocked = true
		return nil, errBlocked
	}
	return nil, err
}

func (s *Store) lockPath() string { return s.path() + ".lock" }

// tellBlocked warns of a wait once, however many writes are waiting.
func (s *Store) tellBlocked() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocked && !s.toldBlocked {
		s.toldBlocked = true
		s.warn(fmt.Sprintf("waiting for %s, which is %v; %s", s.path(), errBlocked, unblockAdvice))
	}
}

// view runs fn in a read transaction: on the database or, if that is blocked, on a copy.
func (s *Store) view(fn func(*bolt.Tx) error) error {
	for range copyTries {
		if err := s.transact(false, fn); !errors.Is(err, errBlocked) {
			return err
		}
		if err := s.viewCopy(fn); !errors.Is(err, errDamaged) {
			return s.explain(err)
		}
	}
	return s.explain(errBlocked)
}

// viewCopy needs no lock, because bbolt never overwrites the pages of the last
// commit: a writer that is stopped at any point leaves that commit whole.
func (s *Store) viewCopy(fn func(*bolt.Tx) error) error {
	info, err := os.Stat(s.path())
	if neverWritten(info, err) {
		return nil
	}
	dir, err := os.MkdirTemp(s.dir, "copy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "state.db")
	if err := copyFile(s.path(), path); err != nil {
		return err
	}
	return withDB(path, false, func(tx *bolt.Tx) error {
		if err := verify(tx); err != nil {
			return err
		}
		return fn(tx)
	})
}

// neverWritten takes what os.Stat says of the database.
func neverWritten(info fs.FileInfo, err error) bool {
	return errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0)
}
