package command

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// stash holds a command's old output while it runs. Deleting it instead would
// lose any file that a person keeps there, and leaving it would ship it.
type stash struct {
	output string
	dir    string
	// lock makes functions that write to one output take turns.
	lock *flock.Flock
}

// newStash moves output away until release. The stash is outside the cache,
// which people delete freely.
func newStash(ctx context.Context, output, project string) (*stash, error) {
	name := sha256.Sum256([]byte(output))
	dir := filepath.Join(project, ".fnwatch", "stash", fmt.Sprintf("%x", name[:8]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, err
	}
	s := &stash{output: output, dir: dir, lock: flock.New(dir + ".lock")}
	if _, err := s.lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	_, err := s.restore() // what a killed run left
	if err == nil {
		err = move(output, dir)
	}
	if err != nil {
		_, releaseErr := s.release()
		return nil, errors.Join(err, releaseErr)
	}
	return s, nil
}

// discard deletes the stashed files that are in snapshot, and so were written
// by an earlier run.
func (s *stash) discard(snapshot string) error {
	for rel, err := range files(snapshot) {
		if err == nil {
			err = os.RemoveAll(filepath.Join(s.dir, rel))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// release is restore, and lets the next function run.
func (s *stash) release() ([]string, error) {
	defer s.lock.Close()
	return s.restore()
}

// restore puts back the files that nothing has replaced, and returns them.
func (s *stash) restore() (restored []string, err error) {
	for rel, err := range files(s.dir) {
		place := filepath.Join(s.output, rel)
		if _, taken := os.Lstat(place); err == nil && errors.Is(taken, fs.ErrNotExist) {
			restored = append(restored, place)
			err = move(filepath.Join(s.dir, rel), place)
		}
		if err != nil {
			return nil, fmt.Errorf("putting back the earlier output, which is in %s: %w", s.dir, err)
		}
	}
	return restored, os.RemoveAll(s.dir)
}

// capture replaces snapshot with what is at output, so that it no longer
// matters who writes there next.
func capture(output, snapshot string) error {
	if err := os.RemoveAll(snapshot); err != nil {
		return err
	}
	output = recipe.Real(output)
	return copyTree(output, snapshot, func(link, target string) string {
		if place := recipe.Resolve(filepath.Dir(link), target); !recipe.Within(output, place) {
			return place // a relative link would lead elsewhere from the snapshot
		}
		return target
	})
}

// move moves a file or folder, if there is one, even to another disk.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := os.Rename(from, to); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := copyTree(from, to, func(_, target string) string { return target }); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// copyTree copies a file or folder. retarget says where the copy of a link leads.
func copyTree(from, to string, retarget func(link, target string) string) error {
	for rel, err := range files(from) {
		if err != nil {
			return err
		}
		original, duplicate := filepath.Join(from, rel), filepath.Join(to, rel)
		target, err := os.Readlink(original)
		if err != nil {
			err = recipe.CopyFile(original, duplicate)
		} else if err = os.MkdirAll(filepath.Dir(duplicate), 0o755); err == nil {
			err = os.Symlink(retarget(original, target), duplicate)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func holdsFiles(output string) bool {
	for range files(recipe.Real(output)) {
		return true
	}
	return false
}

// files yields the files and links under root, relative to it: "." if root is
// itself one, and nothing if it is absent.
func files(root string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Type()&^fs.ModeSymlink != 0 {
				return nil
			}
			rel, _ := filepath.Rel(root, path) // path is under root
			if !yield(rel, err) {
				return fs.SkipAll
			}
			return nil
		})
	}
}
