// Package ledger keeps what is remembered of one function: this checkout's memory of
// it in the store, the packages saved beside that, and the form of its record in the cloud.
package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/store"
)

// Ledger is one function's part of the store. It writes only while it holds the
// function's lock.
type Ledger struct {
	Memory Memory
	Key    store.Key
	// Patient makes Save wait for a busy store, rather than leave the change unsaved.
	Patient bool

	store *store.Store
	lock  *store.Lock
	// stored is Memory as the store has it, in JSON.
	stored []byte
}

// New returns key's ledger, with nothing loaded.
func New(s *store.Store, key store.Key) *Ledger { return &Ledger{store: s, Key: key} }

// TryLock reports whether l holds the lock, having taken it if it was free.
func (l *Ledger) TryLock() (held bool, err error) {
	if l.lock == nil {
		l.lock, err = l.store.TryLock(l.Key)
	}
	return l.lock != nil, err
}

// Lock waits for the lock.
func (l *Ledger) Lock(ctx context.Context) (err error) {
	l.lock, err = l.store.Lock(ctx, l.Key)
	return err
}

// Unlock releases the lock, if l holds it.
func (l *Ledger) Unlock() {
	if l.lock != nil {
		l.lock.Unlock()
		l.lock = nil
	}
}

// Load reads Memory, and drops any change that was not saved.
func (l *Ledger) Load() (err error) {
	if l.Memory.Record, err = l.store.Get(l.Key); err == nil {
		l.stored, err = json.Marshal(l.Memory.Record)
	}
	return err
}

// Save writes Memory, if it has changed.
func (l *Ledger) Save(ctx context.Context) error {
	data, err := json.Marshal(l.Memory.Record)
	if err != nil || l.lock == nil || bytes.Equal(data, l.stored) {
		return err
	}
	l.stored = data
	if l.Patient {
		return l.store.PutContext(ctx, l.Key, l.Memory.Record)
	}
	return l.store.TryPut(l.Key, l.Memory.Record)
}

// Temp creates a private file for a download, which the caller removes.
func (l *Ledger) Temp() (*os.File, error) { return l.store.Temp(l.Key) }

// Package returns a saved package, or nil if it is gone or damaged.
func (l *Ledger) Package(ctx context.Context, content deployer.Content, spec builder.Spec) *builder.Artifact {
	open := func(digest string) *builder.Archive {
		saved, ok := l.store.Zip(l.Key, digest)
		if !ok {
			return nil
		}
		archive, err := builder.Open(saved.Path, spec)
		if err != nil {
			return nil
		}
		// A damaged zip may still open, with other names or modes in it.
		if zip, err := archive.Zip(ctx); err != nil || zip.SHA256 != saved.SHA256 {
			return nil
		}
		return archive
	}
	artifact := &builder.Artifact{Code: open(content.Code)}
	if content.Layer != "" {
		artifact.Layer = open(content.Layer)
	}
	if lostLayer := content.Layer != "" && artifact.Layer == nil; lostLayer || artifact.Code == nil {
		return nil
	}
	return artifact
}

// Keep saves a package under content's digests, unless it is saved already.
func (l *Ledger) Keep(ctx context.Context, content deployer.Content, a *builder.Artifact) error {
	return errors.Join(l.keep(ctx, content.Code, a.Code, false), l.keep(ctx, content.Layer, a.Layer, false))
}

// KeepExactly is Keep, and replaces any other zip of the same files.
func (l *Ledger) KeepExactly(ctx context.Context, content deployer.Content, a *builder.Artifact) error {
	return errors.Join(l.keep(ctx, content.Code, a.Code, true), l.keep(ctx, content.Layer, a.Layer, true))
}

func (l *Ledger) keep(ctx context.Context, digest string, a *builder.Archive, replace bool) error {
	if a == nil || l.lock == nil {
		return nil
	}
	if _, saved := l.store.Zip(l.Key, digest); saved && !replace {
		return nil
	}
	zip, err := a.Zip(ctx)
	if err != nil {
		return err
	}
	return l.store.SaveZip(l.Key, digest, store.Zip{Path: zip.Path, SHA256: zip.SHA256})
}
