// Package store keeps what a checkout remembers between runs: a [Record] for each
// target in state.db, and beside it the zips that a rollback or restore needs.
//
// The database is opened for each transaction, since bbolt's file lock would
// otherwise block every other command for as long as dev runs. A command may still
// be stopped inside a transaction, as by Ctrl-Z. Others then read a copy of the
// database, and only their writes wait.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/fnwatch/fnwatch/internal/lock"
)

// schemaVersion is the format that this release writes.
const schemaVersion = 1

var (
	metaBucket   = []byte("meta")
	targetBucket = []byte("targets")
	versionKey   = []byte("schema")
	checksumKey  = []byte("checksum")
)

// errNewer is the refusal of a store that a later release wrote.
var errNewer = errors.New("written by a newer fnwatch")

var errDamaged = errors.New("damaged")

// Key names a target.
type Key struct {
	Provider, Endpoint, Account, Region, Name string
}

func (k Key) bytes() []byte {
	return fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s\x00%s", k.Provider, k.Endpoint, k.Account, k.Region, k.Name)
}

// Store is safe for use by several goroutines and processes at once.
type Store struct {
	dir  string
	warn func(string)

	mu sync.Mutex
	// sound is the database as it last was when known to be undamaged, if ever.
	sound fs.FileInfo
	// blocked is set while another process has held the database for longer than
	// a transaction takes, and toldBlocked once the user knows.
	blocked, toldBlocked bool
}

// Open prepares dir, which it makes private and invisible to git, and checks that
// this release can read what is there. If the database ever turns out damaged, it
// is moved aside and warn is told. So is a write that has to wait.
func Open(dir string, warn func(message string)) (*Store, error) {
	s := &Store{dir: dir, warn: warn}
	return s, s.view(func(*bolt.Tx) error { return nil })
}

// Prepare creates dir if it is missing, private to its user and ignored by git.
func Prepare(dir string) error {
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 { // a full disk leaves it empty
		return nil
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = errors.Join(os.Chmod(dir, 0o700), os.WriteFile(ignore, []byte("*\n"), 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot prepare %s, where fnwatch keeps its state: %w; make the folder writable", dir, err)
	}
	return nil
}

// Get returns key's record, which is zero if there is none.
func (s *Store) Get(key Key) (Record, error) {
	var r Record
	err := s.view(func(tx *bolt.Tx) error {
		r = Record{}
		targets := tx.Bucket(targetBucket)
		if targets == nil {
			return nil
		}
		if data := targets.Get(key.bytes()); data != nil && json.Unmarshal(data, &r) != nil {
			r = Record{}
			return errDamaged
		}
		return nil
	})
	return r, err
}

// Put durably replaces key's record, and drops the saved zips that it no longer
// needs. The caller holds key's lock. It waits for as long as another process
// holds the database.
func (s *Store) Put(key Key, r Record) error { return s.PutContext(context.Background(), key, r) }

// PutContext is [Store.Put] with a wait that ends with ctx. If the database is
// free it writes even after that, so an interrupted command records what it did.
func (s *Store) PutContext(ctx context.Context, key Key, r Record) error {
	for {
		err := s.put(key, r)
		if !errors.Is(err, errBlocked) {
			return err
		}
		s.tellBlocked()
		// The wait is outside a transaction, so that this process's reads go on.
		held, err := lock.Wait(ctx, s.lockPath())
		if err != nil {
			return fmt.Errorf("stopped waiting for %s: %w", s.path(), err)
		}
		held.Unlock()
	}
}

// TryPut is [Store.Put] for a record that only saves work later. It writes nothing
// if it would have to wait.
func (s *Store) TryPut(key Key, r Record) error {
	if err := s.put(key, r); !errors.Is(err, errBlocked) {
		return err
	}
	return nil
}

func (s *Store) put(key Key, r Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	err = s.transact(true, func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists(metaBucket)
		if err != nil {
			return err
		}
		targets, err := tx.CreateBucketIfNotExists(targetBucket)
		if err != nil {
			return err
		}
		name := key.bytes()
		sum := storedChecksum(meta) - checksum(name, targets.Get(name)) + checksum(name, data)
		return errors.Join(
			meta.Put(versionKey, []byte(strconv.Itoa(schemaVersion))),
			meta.Put(checksumKey, strconv.AppendUint(nil, uint64(sum), 16)),
			targets.Put(name, data),
		)
	})
	if err == nil {
		s.sweep(key, r.archives())
	}
	return err
}

func (s *Store) path() string { return filepath.Join(s.dir, "state.db") }

// transact runs fn in one transaction. A read of a database that does not exist
// yet does not call fn. It returns errBlocked rather than wait for long.
func (s *Store) transact(write bool, fn func(*bolt.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := Prepare(s.dir); err != nil {
		return err
	}
	held, err := s.lockDatabase()
	if err != nil {
		return s.explain(err)
	}
	defer held.Unlock()

	err = s.run(write, fn)
	if errors.Is(err, errDamaged) {
		aside := s.path() + ".damaged-" + time.Now().UTC().Format("20060102T150405.000000")
		if err := os.Rename(s.path(), aside); err != nil {
			return s.explain(err)
		}
		s.warn(fmt.Sprintf("the store was damaged and is now %s; baselines start afresh, so the next push adopts what is deployed", aside))
		err = s.run(write, fn)
	}
	return s.explain(err)
}

func (s *Store) run(write bool, fn func(*bolt.Tx) error) error {
	switch info, err := os.Stat(s.path()); {
	case neverWritten(info, err):
		if !write {
			return nil
		}
	case err != nil:
		return err
	case !os.SameFile(info, s.sound) || info.Size() != s.sound.Size() || !info.ModTime().Equal(s.sound.ModTime()):
		// Verifying is too slow for every transaction, so it follows only another process's write.
		if err := withDB(s.path(), false, verify); err != nil {
			return err
		}
	}
	err := withDB(s.path(), write, fn)
	if s.sound = nil; err == nil {
		s.sound, err = os.Stat(s.path())
	}
	return err
}

func withDB(path string, write bool, fn func(*bolt.Tx) error) (err error) {
	// Damage that has slipped past verify makes bbolt panic, or fault in its mmap.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: !write, Timeout: 10 * time.Second})
	if err != nil {
		if isSystemError(err) {
			return err
		}
		return errDamaged
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	transaction := db.View
	if write {
		transaction = db.Update
	}
	return transaction(fn)
}

// isSystemError tells a failure of the machine from bbolt's complaints about a
// file's content, several of which have no type.
func isSystemError(err error) bool {
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isErrno := errors.AsType[syscall.Errno](err)
	return isPath || isErrno || errors.Is(err, bolterrors.ErrTimeout)
}

func (s *Store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errBlocked):
		return fmt.Errorf("%s is %w; %s", s.path(), err, unblockAdvice)
	case errors.Is(err, errNewer):
		return fmt.Errorf("%s was %w", s.path(), err)
	}
	return fmt.Errorf("cannot use %s: %w; check that its folder is writable and its disk has room", s.path(), err)
}
