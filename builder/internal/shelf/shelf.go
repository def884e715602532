// Package shelf keeps finished zips. Each is never modified, and is not removed
// while any process is using it.
package shelf

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
)

const (
	// keep is how many zips stay though nobody holds them: the code and layer
	// of the last two builds, whose paths may have been handed to another tool.
	keep = 4
	// abandoned is the age at which a half-written zip is taken for a crash's.
	abandoned = 10 * time.Minute
)

// Shelf is a folder of zips.
type Shelf string

// Item is a file whose hash is known. One from a shelf stays there for as long
// as the Item is referenced.
type Item struct {
	Path   string
	SHA256 [32]byte
	Size   int64

	stamp disk.Stamp
	lease *flock.Flock // released with its file, by the garbage collector
}

// Describe hashes an open file, wherever it is.
func Describe(f *os.File) (*Item, error) {
	sum := sha256.New()
	it, err := read(f, sum)
	if err == nil {
		sum.Sum(it.SHA256[:0])
	}
	return it, err
}

// read copies an open file to w, and describes it but for its hash.
func read(f *os.File, w io.Writer) (*Item, error) {
	stamp, err := disk.StampOf(f)
	if err != nil {
		return nil, err
	}
	size, err := io.CopyBuffer(w, io.NewSectionReader(f, 0, stamp.Size), make([]byte, min(stamp.Size+1, blockSize)))
	return &Item{Path: f.Name(), Size: size, stamp: stamp}, err
}

// Intact reports whether the file still has its hash.
func (it *Item) Intact() bool {
	if info, err := disk.Lstat(it.Path); err == nil {
		// Saving the zip by a hard link moves its change time, and nothing else.
		if info.Stamp.Changed = it.stamp.Changed; info.Stamp == it.stamp {
			return true
		}
	}
	f, err := disk.Open(it.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	now, err := Describe(f)
	if err != nil || now.SHA256 != it.SHA256 {
		return false
	}
	it.stamp = now.stamp
	return true
}

// Find returns an intact zip that was put under label, or nil.
func (s Shelf) Find(label string) *Item {
	entries, _ := os.ReadDir(string(s))
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), label+"-") {
			continue
		}
		path := filepath.Join(string(s), e.Name())
		held := lease(path)
		_ = os.Chtimes(path, time.Time{}, time.Now()) // only decides which zip goes first
		if it := s.recall(label, path); it != nil {
			it.lease = held
			return it
		}
		held.Close()
		os.Remove(path)
	}
	return nil
}

// recall returns the zip at path if it still has the checksum in its name. That is
// many times quicker to check than the hash, which the name also holds.
func (s Shelf) recall(label, path string) *Item {
	sums, err := nameCode.DecodeString(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), label+"-"), ".zip"))
	if err != nil || len(sums) != sha256.Size+crc32.Size {
		return nil
	}
	f, err := disk.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	check := newChecksum()
	it, err := read(f, check)
	if err != nil {
		return nil
	}
	if it.SHA256 = [32]byte(sums); s.path(label, it.SHA256, check) != path {
		return nil
	}
	return it
}

// Put stores what write writes, and removes old zips.
func (s Shelf) Put(label string, write func(io.Writer) error) (*Item, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(string(s), "*.tmp")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	s.prune()
	check := newChecksum()
	out := newHashingWriter(io.MultiWriter(f, check))
	err = write(out)
	sum, flushErr := out.finish()
	if closeErr := f.Close(); err == nil {
		err = errors.Join(flushErr, closeErr)
	}
	if err != nil {
		return nil, err
	}

	it := &Item{Path: s.path(label, sum, check), SHA256: sum, Size: out.size}
	// An equal file that is there already may be another process's lease.
	if it.lease = lease(it.Path); it.Intact() {
		return it, nil
	}
	it.lease.Close()
	if err := os.Rename(f.Name(), it.Path); err != nil {
		return nil, err
	}
	it.lease = lease(it.Path)
	info, err := disk.Lstat(it.Path)
	it.stamp = info.Stamp
	return it, err
}

// nameCode is short, and safe where letter case does not count.
var nameCode = base32.HexEncoding.WithPadding(base32.NoPadding)

func newChecksum() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// path names a zip by its hash, and by a checksum of its content and that hash. check has read the content.
func (s Shelf) path(label string, sum [32]byte, check hash.Hash) string {
	check.Write(sum[:])
	return filepath.Join(string(s), label+"-"+nameCode.EncodeToString(check.Sum(sum[:]))+".zip")
}

// lease keeps prune from removing path. Where locks do not work, being among
// the newest has to do.
func lease(path string) *flock.Flock {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryRLock()
	return lock
}

// prune makes room for one more zip.
func (s Shelf) prune() {
	entries, _ := os.ReadDir(string(s))
	var zips []fs.FileInfo
	for _, e := range entries {
		switch info, err := e.Info(); {
		case err != nil:
		case strings.HasSuffix(e.Name(), ".zip"):
			zips = append(zips, info)
		case time.Since(info.ModTime()) > abandoned:
			os.Remove(filepath.Join(string(s), e.Name()))
		}
	}
	slices.SortFunc(zips, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range zips[min(len(zips), keep-1):] {
		path := filepath.Join(string(s), info.Name())
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if free, err := lock.TryLock(); free || err != nil {
			err := os.Remove(path)
			lock.Close()
			if err != nil {
				os.Remove(path) // Windows removes no file that is open
			}
		}
	}
}
