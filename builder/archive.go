package builder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/shelf"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
)

// Mode is an entry's kind, as the digest spells it.
type Mode string

// The modes. Only a zip from elsewhere can have an unreadable entry.
const (
	ModeFile       Mode = "644"
	ModeExecutable Mode = "755"
	ModeLink       Mode = "link"
	ModeUnreadable Mode = "unreadable"
)

// The modes, as a zip holds them.
const (
	permFile       fs.FileMode = 0o644
	permExecutable fs.FileMode = 0o755
	permLink       fs.FileMode = 0o777 | fs.ModeSymlink
)

// Entry is a file in an archive. A link's content is its target.
type Entry struct {
	Path   string // slash-separated
	Mode   Mode
	SHA256 [32]byte
	Size   int64
}

// Zip is an archive as a file.
type Zip struct {
	Path   string
	SHA256 string // in base64, as Lambda reports it
	Size   int64
}

// Archive is an immutable set of files. It is safe for concurrent use.
type Archive struct {
	digest  string
	entries []Entry
	content content
	size    int64 // unzipped
	// modules are the indexes of the entries that are named like compiled extension modules.
	modules []int
	// foreign is set for a zip that another tool wrote.
	foreign bool

	mu  sync.Mutex
	zip *shelf.Item
}

// content is where an archive's data lies. Entries are named by their index.
type content interface {
	traits(i int) sniff.Traits
	// reader returns a function that reads an entry, checked for damage. It
	// may be called concurrently, until done is.
	reader(ctx context.Context, a *Archive) (read func(i int) ([]byte, error), done func(), err error)
	// zip makes the file, or makes it again.
	zip(ctx context.Context, a *Archive) (*shelf.Item, error)
}

func newArchive(entries []Entry, c content) *Archive {
	const batch = 16 << 10
	a := &Archive{entries: entries, content: c}
	sum := sha256.New()
	b := append(make([]byte, 0, 2*batch), "fnwatch-tree-v1\n"...)
	for i := range entries {
		e := &entries[i]
		a.size += e.Size
		if isExtensionModule(e.Path) {
			a.modules = append(a.modules, i)
		}
		b = append(append(b, e.Mode...), ' ')
		b = append(hex.AppendEncode(b, e.SHA256[:]), ' ')
		b = append(append(b, e.Path...), 0)
		if len(b) >= batch {
			sum.Write(b)
			b = b[:0]
		}
	}
	sum.Write(b)
	a.digest = hex.EncodeToString(sum.Sum(nil))
	return a
}

// Digest identifies the entries' paths, modes and content, in lower-case hex.
// It is the same on every machine and in every version of fnwatch.
func (a *Archive) Digest() string { return a.digest }

// Entries lists the files in byte order of their paths. The caller must not modify it.
func (a *Archive) Entries() []Entry { return a.entries }

// MadeByFnwatch is false for a zip that another tool wrote.
func (a *Archive) MadeByFnwatch() bool { return !a.foreign }

// Zip returns the archive as a file, assembling it on the first call. The file
// is never modified, and no build in any process removes it while a is reachable.
func (a *Archive) Zip(ctx context.Context) (Zip, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.zip == nil || !a.zip.Intact() {
		item, err := a.content.zip(ctx, a)
		if err != nil {
			return Zip{}, err
		}
		a.zip = item
	}
	return Zip{Path: a.zip.Path, SHA256: base64.StdEncoding.EncodeToString(a.zip.SHA256[:]), Size: a.zip.Size}, nil
}

// ReadFiles returns the content of paths. It omits those that the archive does
// not have, and those of more than limit bytes.
func (a *Archive) ReadFiles(ctx context.Context, paths []string, limit int64) (map[string][]byte, error) {
	var indexes []int
	for _, path := range paths {
		if i, ok := a.find(path); ok && a.entries[i].Size <= limit {
			indexes = append(indexes, i)
		}
	}
	files := make(map[string][]byte, len(indexes))
	if len(indexes) == 0 {
		return files, nil
	}
	read, done, err := a.content.reader(ctx, a)
	if err != nil {
		return nil, err
	}
	defer done()
	for _, i := range indexes {
		data, err := read(i)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		files[a.entries[i].Path] = data
	}
	return files, nil
}

func (a *Archive) find(path string) (int, bool) {
	return slices.BinarySearchFunc(a.entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
}

func (a *Archive) has(path string) bool {
	_, ok := a.find(path)
	return ok
}

func (a *Archive) hasAny(match func(path string) bool) bool {
	return a != nil && slices.ContainsFunc(a.entries, func(e Entry) bool { return match(e.Path) })
}

// builtContent is the content of an archive that was built here.
type builtContent struct {
	pack    *pack.Pack
	members []pack.Member
	shelf   shelf.Shelf
}

func newBuiltArchive(c builtContent) *Archive {
	entries := make([]Entry, len(c.members))
	for i, m := range c.members {
		entries[i] = Entry{Path: m.Name, Mode: ModeFile, SHA256: m.Content.SHA256, Size: m.Content.Size}
		switch m.Mode {
		case permExecutable:
			entries[i].Mode = ModeExecutable
		case permLink:
			entries[i].Mode = ModeLink
		}
	}
	return newArchive(entries, c)
}

func (c builtContent) traits(i int) sniff.Traits { return c.members[i].Content.Traits }

func (c builtContent) reader(context.Context, *Archive) (func(int) ([]byte, error), func(), error) {
	return func(i int) ([]byte, error) { return c.pack.ReadFile(c.members[i]) }, func() {}, nil
}

func (c builtContent) zip(ctx context.Context, a *Archive) (*shelf.Item, error) {
	label := a.digest[:32]
	if item := c.shelf.Find(label); item != nil {
		return item, nil
	}
	write := func(w io.Writer) error { return c.pack.WriteZip(ctx, w, c.members) }
	item, err := c.shelf.Put(label, write)
	if pack.Damaged(err) {
		item, err = c.shelf.Put(label, write)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the zip: %w", err)
	}
	return item, nil
}

// Changes lists the paths that differ between two archives, sorted.
type Changes struct{ Added, Changed, Removed []string }

// Compare says what replacing from with to does. A nil archive is empty.
func Compare(from, to *Archive) Changes {
	var old, next []Entry
	if from != nil {
		old = from.entries
	}
	if to != nil {
		next = to.entries
	}
	var c Changes
	for len(old) > 0 || len(next) > 0 {
		switch {
		case len(next) == 0, len(old) > 0 && old[0].Path < next[0].Path:
			c.Removed, old = append(c.Removed, old[0].Path), old[1:]
		case len(old) == 0 || next[0].Path < old[0].Path:
			c.Added, next = append(c.Added, next[0].Path), next[1:]
		default:
			if old[0] != next[0] {
				c.Changed = append(c.Changed, next[0].Path)
			}
			old, next = old[1:], next[1:]
		}
	}
	return c
}
