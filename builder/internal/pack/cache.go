// Package pack reads files once, keeps them compressed, and assembles zips
// from what it kept.
//
// A cache is an index of files by stamp, and a pack file that is only ever
// appended to. Both carry checksums, so damage costs time but never reaches a zip.
package pack

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
)

// minWaste is how many stale bytes a pack may hold however small its package.
const minWaste = 8 << 10

// Content is what a file held when it was read. It never changes.
type Content struct {
	SHA256 [32]byte
	Size   int64
	Traits sniff.Traits
	Stamp  disk.Stamp

	blob    blob
	settled bool   // the stamp can be trusted to stand for the content
	round   uint32 // when it was last asked for; only the cache looks
}

// Settled reports whether any later write to the file changes its stamp.
func (c *Content) Settled() bool { return c.settled }

// blob is a file's data as a zip holds it.
type blob struct {
	offset, length int64
	crc            uint32 // of the content, for the zip
	check          uint32 // of the bytes in the pack
	stored         bool   // false for a file that was only hashed
	deflated       bool
}

// Pack holds blobs. It stays readable for as long as it is referenced, even
// once the cache has moved on to another.
type Pack struct {
	file    *os.File
	damaged atomic.Bool

	mu  sync.Mutex
	end int64
}

// Cache remembers the files of one package. It is not safe for concurrent use,
// and its caller keeps other processes out of dir while adding or saving.
type Cache struct {
	dir   string
	files map[string]*Content // by path on disk
	pack  *Pack               // nil until something is stored
	round uint32
	live  int64 // bytes of the pack in use, as far as is known
	dirty int
}

// Load returns the cache in dir, which is empty if it is absent or damaged.
func Load(dir string) *Cache {
	c := &Cache{dir: dir}
	if !c.load() {
		c.files, c.live = map[string]*Content{}, 0
	}
	return c
}

// Begin starts a build. A pack that is damaged or mostly stale is abandoned,
// and its files are read again.
func (c *Cache) Begin() {
	c.round++
	if p := c.pack; p != nil && (p.damaged.Load() || p.end-c.live > max(c.live, minWaste)) {
		c.files, c.pack, c.live = map[string]*Content{}, nil, 0
	}
}

// Sweep forgets the files that were not asked for since Begin.
func (c *Cache) Sweep() {
	c.live = 0
	for path, content := range c.files {
		if content.round == c.round {
			c.live += content.blob.length
		} else {
			delete(c.files, path)
			c.dirty++
		}
	}
}

// Distrust makes the cache read a file again whatever its stamp.
func (c *Cache) Distrust(path string) {
	if old := c.files[path]; old != nil {
		doubted := *old
		doubted.settled = false
		c.files[path] = &doubted
	}
}

// Unsaved counts the records that have changed since the last Save.
func (c *Cache) Unsaved() int { return c.dirty }

// Pack returns the pack that holds everything added since Begin.
func (c *Cache) Pack() *Pack { return c.pack }

// Close closes the pack. Zips can then be assembled only from unchanged files.
func (c *Cache) Close() error {
	if c.pack == nil {
		return nil
	}
	c.pack.damaged.Store(true) // unreadable from here on, but sound on disk
	return c.pack.file.Close()
}

// openPack readies the pack for appending.
func (c *Cache) openPack() error {
	if c.pack != nil {
		info, err := c.pack.file.Stat() // another process may have appended
		if err == nil {
			c.pack.end = max(c.pack.end, info.Size())
		}
		return err
	}
	entries, _ := os.ReadDir(c.dir)
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), ".pack") || strings.HasSuffix(e.Name(), ".tmp") {
			os.Remove(filepath.Join(c.dir, e.Name())) // whoever has it open can still read it
		}
	}
	f, err := os.CreateTemp(c.dir, "*.pack")
	if err == nil {
		c.pack = &Pack{file: f}
	}
	return err
}

// append adds data to the pack and returns its offset.
func (p *Pack) append(data []byte) (int64, error) {
	p.mu.Lock()
	offset := p.end
	p.end += int64(len(data))
	p.mu.Unlock()
	_, err := p.file.WriteAt(data, offset)
	return offset, err
}

// condemn keeps this process, and later ones, from trusting the pack.
func (p *Pack) condemn() {
	if p.damaged.CompareAndSwap(false, true) {
		os.Remove(filepath.Join(filepath.Dir(p.file.Name()), indexName))
	}
}

var errDamaged = errors.New("the cache is damaged")
