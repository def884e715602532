// Package shelf keeps finished zips. Each is named by its hash, is never
// modified, and is not removed while any process is using it.
package shelf

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
	stamp, err := disk.StampOf(f)
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	size, err := io.CopyBuffer(sum, io.NewSectionReader(f, 0, stamp.Size), make([]byte, min(stamp.Size+1, blockSize)))
	return &Item{Path: f.Name(), SHA256: [32]byte(sum.Sum(nil)), Size: size, stamp: stamp}, err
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
		if f, err := disk.Open(path); err == nil {
			it, err := Describe(f)
			f.Close()
			if err == nil && s.path(label, it.SHA256) == path {
				it.lease = held
				return it
			}
		}
		held.Close()
		os.Remove(path)
	}
	return nil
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
	out := newHashingWriter(f)
	err = write(out)
	sum, flushErr := out.finish()
	if closeErr := f.Close(); err == nil {
		err = errors.Join(flushErr, closeErr)
	}
	if err != nil {
		return nil, err
	}

	it := &Item{Path: s.path(label, sum), SHA256: sum, Size: out.size}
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

func (s Shelf) path(label string, sum [32]byte) string {
	return filepath.Join(string(s), label+"-"+hex.EncodeToString(sum[:16])+".zip")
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
