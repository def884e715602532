package state

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
)

// Tx is a transaction. It is valid only inside the function given to [Store.Do].
type Tx struct {
	store   *Store
	changes []change
	uploads []*Upload
	// readOnly is set beside a suspended process. changes are then those that it was committing.
	readOnly bool
}

// change replaces one document, or deletes it when Doc is nil.
type change struct {
	File    string    `json:"file"` // relative to the store
	Doc     *document `json:"doc,omitempty"`
	Dropped []string  `json:"dropped"` // blobs that it referred to before, and no longer does

	kept []string // blobs that it goes on referring to
}

// Do runs fn with the state to itself, and applies its writes if it returns nil. Reads inside fn
// see its own writes. Every process waits meanwhile, so fn must not block, nor call the store again.
func (s *Store) Do(fn func(*Tx) error) error {
	return s.lockedOrFrozen(func(frozen bool) error {
		unfinished, err := s.readJournal()
		if err != nil {
			return err
		}
		if frozen {
			return fn(&Tx{store: s, changes: unfinished, readOnly: true})
		}
		if unfinished != nil {
			if err := s.apply(unfinished); err != nil {
				return err
			}
		}
		tx := &Tx{store: s}
		if err := fn(tx); err != nil {
			return err
		}
		return tx.commit()
	})
}

func (tx *Tx) read(file string) (*document, error) {
	if i := tx.indexOf(file); i >= 0 {
		return tx.changes[i].Doc, nil
	}
	return tx.store.readDocument(file)
}

func (tx *Tx) write(file string, doc *document) error {
	if tx.readOnly {
		return ErrHeld
	}
	stored, err := tx.store.readDocument(file)
	if err != nil {
		return err
	}
	c := change{File: file, Doc: doc}
	for _, hash := range stored.blobs() {
		if _, kept := slices.BinarySearch(doc.blobs(), hash); kept {
			c.kept = append(c.kept, hash)
		} else {
			c.Dropped = append(c.Dropped, hash)
		}
	}
	if i := tx.indexOf(file); i >= 0 {
		tx.changes[i] = c
	} else {
		tx.changes = append(tx.changes, c)
	}
	return nil
}

func (tx *Tx) indexOf(file string) int {
	return slices.IndexFunc(tx.changes, func(c change) bool { return c.File == file })
}

// commit writes the changes to a journal first, so that the next process can finish the job.
func (tx *Tx) commit() error {
	if len(tx.changes) == 0 {
		return nil
	}
	s := tx.store
	for _, up := range tx.uploads {
		wanted := func(c change) bool { return slices.Contains(c.Doc.blobs(), up.Hash) }
		if slices.ContainsFunc(tx.changes, wanted) {
			if err := s.admit(up); err != nil {
				return err
			}
		}
	}
	if s.memory != nil {
		return s.applyChanges(tx.changes)
	}
	var entries [][]byte
	for _, c := range tx.changes {
		entries = append(entries, withField(change{File: c.File, Dropped: c.Dropped}, "doc", c.Doc.encode()))
	}
	journal := slices.Concat([]byte("["), bytes.Join(entries, []byte(",")), []byte("]"))
	if err := s.replace(s.path("journal"), journal); err != nil {
		return err
	}
	return s.apply(tx.changes)
}

// readJournal returns the changes of a commit that was cut off, if there is one.
func (s *Store) readJournal() (changes []change, err error) {
	if s.memory != nil {
		return nil, nil
	}
	journal, err := os.ReadFile(s.path("journal"))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	if err := json.Unmarshal(journal, &changes); err != nil {
		return nil, s.damaged(s.path("journal"), err)
	}
	return changes, nil
}

// apply carries out a journal, and is safe to repeat.
func (s *Store) apply(changes []change) error {
	if err := s.applyChanges(changes); err != nil {
		return err
	}
	return os.Remove(s.path("journal"))
}

// applyChanges adds all references before it drops any, since a blob may pass from one document to another.
func (s *Store) applyChanges(changes []change) error {
	if err := s.newRevision(); err != nil {
		return err
	}
	for _, c := range changes {
		if err := s.writeDocument(c.File, c.Doc); err != nil {
			return err
		}
		for _, hash := range c.Doc.blobs() {
			if slices.Contains(c.kept, hash) {
				continue
			}
			if err := s.refer(c.File, hash); err != nil {
				return err
			}
		}
	}
	for _, c := range changes {
		for _, hash := range c.Dropped {
			if err := s.release(c.File, hash); err != nil {
				return err
			}
		}
	}
	return nil
}
