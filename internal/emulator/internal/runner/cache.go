// Package runner unpacks deployed zips and runs programs from them, for both local clouds.
package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// cacheEntries is enough for the code and layers of the few functions that someone is working on.
const cacheEntries = 8

// Cache is a folder of unpacked zips, which several processes may share. It keeps those in use and
// the few most recently used.
type Cache struct{ dir string }

// NewCache returns the cache in dir, an absolute path, which is created on first use.
func NewCache(dir string) *Cache { return &Cache{dir: dir} }

// Tree is unpacked content. It stays on disk at least until it is released.
type Tree struct {
	Path    string // the content
	Scratch string // a folder beside it that programs may write to, removed along with it
	inUse   *flock.Flock
}

// Release lets the cache remove the tree.
func (t *Tree) Release() { _ = t.inUse.Unlock() }

// Unpack returns the tree for key, such as the hash of a zip. Unless that is cached, it unpacks the
// zips into one folder, in order, so that a later file replaces an earlier one.
func (c *Cache) Unpack(key string, zips ...*os.File) (*Tree, error) {
	sum := sha256.Sum256([]byte(key))
	entry := filepath.Join(c.dir, hex.EncodeToString(sum[:8]))
	tree := &Tree{Path: filepath.Join(entry, "root"), Scratch: filepath.Join(entry, "tmp"), inUse: inUseLock(entry)}

	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	whole := flock.New(filepath.Join(c.dir, "lock"))
	if err := whole.Lock(); err != nil {
		return nil, err
	}
	defer whole.Close()

	if _, err := os.Stat(tree.Path); errors.Is(err, fs.ErrNotExist) {
		c.makeRoom()
		if err := fill(entry, tree, zips); err != nil {
			return nil, errors.Join(err, os.RemoveAll(entry))
		}
	}
	now := time.Now()
	if err := os.Chtimes(entry, now, now); err != nil {
		return nil, err
	}
	return tree, tree.inUse.RLock()
}

// fill gives the tree its name last, so that one which exists is whole.
func fill(entry string, tree *Tree, zips []*os.File) error {
	partial := filepath.Join(entry, "partial")
	err := errors.Join(
		os.RemoveAll(entry),
		os.MkdirAll(partial, 0o700),
		os.Mkdir(tree.Scratch, 0o700),
		// Node would otherwise take the module type from the project that the cache lies in.
		os.WriteFile(filepath.Join(entry, "package.json"), []byte("{}\n"), 0o600),
	)
	if err != nil {
		return err
	}
	for _, f := range zips {
		if err := unzip(f, partial); err != nil {
			return err
		}
	}
	return os.Rename(partial, tree.Path)
}

// makeRoom removes the least recently used trees that nobody holds. A failure costs only space.
func (c *Cache) makeRoom() {
	entries, _ := os.ReadDir(c.dir)
	var trees []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.IsDir() {
			trees = append(trees, info)
		}
	}
	slices.SortFunc(trees, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range trees[min(len(trees), cacheEntries-1):] {
		entry := filepath.Join(c.dir, old.Name())
		lock := inUseLock(entry)
		if free, _ := lock.TryLock(); free {
			_ = lock.Unlock()
			// Renamed first, so that a removal cut short leaves nothing that passes for whole.
			_ = os.Rename(filepath.Join(entry, "root"), filepath.Join(entry, "partial"))
			_ = os.RemoveAll(entry)
		}
	}
}

func inUseLock(entry string) *flock.Flock { return flock.New(filepath.Join(entry, "lock")) }
