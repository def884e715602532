package state

import (
	"crypto/rand"
	"errors"
	"os"
	"strconv"
	"sync"
)

// revisionFile holds a token that every commit replaces before it changes a document.
const revisionFile = "revision"

func (s *Store) newRevision() error {
	if s.memory != nil {
		s.commits.Add(1)
		return nil
	}
	// Truncating it would make ext4 flush it, and every token has the same length.
	f, err := os.OpenFile(s.path(revisionFile), os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	_, err = f.WriteString(rand.Text())
	return errors.Join(err, f.Close())
}

// revision is empty if it is not known.
func (s *Store) revision() string {
	if s.memory != nil {
		return strconv.FormatInt(s.commits.Load(), 10)
	}
	token, _ := os.ReadFile(s.path(revisionFile))
	return string(token)
}

// Memo remembers what was read from a store until any process next changes that store.
// It is safe for concurrent use, and its values must not be modified.
type Memo[K comparable, V any] struct {
	mu       sync.Mutex
	revision string
	values   map[K]V
}

// Get returns the value for key. It calls read, which should make a transaction, if it has none.
func (m *Memo[K, V]) Get(s *Store, key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := s.revision(); now == "" || now != m.revision {
		m.revision, m.values = now, map[K]V{}
	}
	if value, ok := m.values[key]; ok {
		return value, nil
	}
	value, err := read()
	if err == nil {
		m.values[key] = value
	}
	return value, err
}
