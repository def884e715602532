package state

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Table names a set of documents of type T, which are stored as JSON under keys of any text.
// Each document is a file, so reading or writing one costs the same however many there are.
type Table[T any] struct{ dir string }

// BlobHolder is implemented by documents that refer to blobs. A blob lasts exactly as long as some
// stored document lists its hash.
type BlobHolder interface {
	// Blobs returns the hashes, in any order. Repeats and empty strings are ignored.
	Blobs() []string
}

// NewTable returns the table of that name, which must be fit to name a folder.
func NewTable[T any](name string) Table[T] {
	return Table[T]{dir: filepath.Join("tables", name)}
}

// In returns a separate table for one scope, such as a region or a bucket.
func (t Table[T]) In(scope string) Table[T] {
	return Table[T]{dir: t.dir + "-" + shortHash(scope)}
}

// Get returns a copy of the document, or nil if there is none.
func (t Table[T]) Get(tx *Tx, key string) (*T, error) {
	value, err := t.Peek(tx, key)
	return Clone(value), err
}

// Peek is like Get, but spares the copy. Its result is shared, and must never be modified.
func (t Table[T]) Peek(tx *Tx, key string) (*T, error) {
	doc, err := tx.read(t.file(key))
	if doc == nil {
		return nil, err
	}
	decoded, ok := doc.decoded.(*T)
	if !ok {
		decoded = new(T)
		if err := json.Unmarshal(doc.Value, decoded); err != nil {
			return nil, tx.store.damaged(tx.store.path(t.file(key)), err)
		}
		doc.decoded = decoded
	}
	return decoded, nil
}

// Put creates or replaces a document.
func (t Table[T]) Put(tx *Tx, key string, value *T) error {
	doc := &document{Key: key, decoded: Clone(value)}
	if tx.store.memory == nil {
		var err error
		if doc.Value, err = json.Marshal(value); err != nil {
			return err
		}
	}
	if holder, ok := any(value).(BlobHolder); ok {
		sorted := slices.Compact(slices.Sorted(slices.Values(holder.Blobs())))
		doc.Blobs = slices.DeleteFunc(sorted, func(hash string) bool { return hash == "" })
	}
	return tx.write(t.file(key), doc)
}

// Delete removes a document, if there is one.
func (t Table[T]) Delete(tx *Tx, key string) error {
	return tx.write(t.file(key), nil)
}

// Keys returns the keys that start with prefix, in byte order.
func (t Table[T]) Keys(tx *Tx, prefix string) ([]string, error) {
	names, err := tx.store.documentsIn(t.dir)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, name := range names {
		file := filepath.Join(t.dir, name)
		if tx.indexOf(file) >= 0 {
			continue
		}
		if encoded, ok := strings.CutPrefix(name, spelled); ok {
			if key, err := keyEncoding.DecodeString(encoded); err == nil {
				keys = append(keys, string(key))
			}
		} else if strings.HasPrefix(name, hashed) {
			doc, err := tx.read(file)
			if err != nil {
				return nil, err
			}
			keys = append(keys, doc.Key)
		}
	}
	for _, c := range tx.changes {
		if c.Doc != nil && filepath.Dir(c.File) == t.dir {
			keys = append(keys, c.Doc.Key)
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	return keys, nil
}

// All returns the documents whose keys start with prefix, in the order of their keys.
func (t Table[T]) All(tx *Tx, prefix string) ([]*T, error) {
	keys, err := t.Keys(tx, prefix)
	if err != nil {
		return nil, err
	}
	values := make([]*T, len(keys))
	for i, key := range keys {
		if values[i], err = t.Get(tx, key); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// A file's name spells out its key, so that listing reads no file, unless the key is too long.
const (
	spelled       = "k"
	hashed        = "h"
	maxSpelledKey = 150 // 240 characters once encoded
)

// keyEncoding is safe on file systems that ignore case.
var keyEncoding = base32.HexEncoding.WithPadding(base32.NoPadding)

func (t Table[T]) file(key string) string {
	if len(key) > maxSpelledKey {
		return filepath.Join(t.dir, hashed+shortHash(key))
	}
	return filepath.Join(t.dir, spelled+keyEncoding.EncodeToString([]byte(key)))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// document is the content of one file in a table.
type document struct {
	Key   string          `json:"key"`
	Blobs []string        `json:"blobs,omitempty"` // sorted
	Value json.RawMessage `json:"value,omitempty"`

	decoded any // a pointer to Value in its table's type, once it has been read or put
}

func (d *document) encode() []byte {
	if d == nil {
		return []byte("null")
	}
	return withField(document{Key: d.Key, Blobs: d.Blobs}, "value", d.Value)
}

// withField encodes object, which is not empty, with one more field. Given a [json.RawMessage],
// package json would scan it all over again.
func withField[T document | change](object T, name string, encoded []byte) []byte {
	data, _ := json.Marshal(object) // it holds only strings
	return slices.Concat(data[:len(data)-1], []byte(`,"`+name+`":`), encoded, []byte("}"))
}

func (d *document) blobs() []string {
	if d == nil {
		return nil
	}
	return d.Blobs
}

// documentsIn returns the names of a table's files.
func (s *Store) documentsIn(dir string) (names []string, _ error) {
	if s.memory != nil {
		for file, doc := range s.memory {
			if doc != nil && filepath.Dir(file) == dir {
				names = append(names, filepath.Base(file))
			}
		}
		return names, nil
	}
	entries, err := os.ReadDir(s.path(dir))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, ignoreMissing(err)
}

func (s *Store) readDocument(file string) (*document, error) {
	if s.memory != nil {
		return s.memory[file], nil
	}
	data, err := os.ReadFile(s.path(file))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	if doc := s.parsed.get(file, data); doc != nil {
		return doc, nil
	}
	doc := new(document)
	if err := json.Unmarshal(data, doc); err != nil {
		return nil, s.damaged(s.path(file), err)
	}
	s.parsed.put(file, data, doc)
	return doc, nil
}

func (s *Store) writeDocument(file string, doc *document) error {
	if s.memory != nil {
		s.memory[file] = doc
		return nil
	}
	if doc == nil {
		return ignoreMissing(os.Remove(s.path(file)))
	}
	data := doc.encode()
	s.parsed.put(file, data, doc)
	return s.replace(s.path(file), data)
}
