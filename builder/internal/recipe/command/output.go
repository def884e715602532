package command

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// stash holds a command's old output while it runs. Deleting it instead would
// lose any file that a person keeps there, and leaving it would ship it.
type stash struct{ output, dir string }

// newStash moves output away until restore. The stash is outside the cache,
// which people delete freely. The builder keeps other runs off the same output.
func newStash(output, project string) (stash, error) {
	name := sha256.Sum256([]byte(output))
	s := stash{output, filepath.Join(project, ".fnwatch", fmt.Sprintf("stash-%x", name[:8]))}
	if _, err := s.restore(); err != nil { // what a killed run left
		return s, err
	}
	if err := move(output, s.dir); err != nil {
		_, restoreErr := s.restore()
		return s, errors.Join(err, restoreErr)
	}
	return s, nil
}

func rescueDir(project, output string) string {
	return filepath.Join(project, ".fnwatch", "replaced", filepath.Base(output))
}

// rescue moves to dir the stashed files that the run has replaced with other
// content, but for the known output. A person may have written them.
func (s stash) rescue(known []string, dir string) (rescued []string, err error) {
	stashed, err := list(s.dir)
	_, unknown := partition(stashed, known)
	for _, rel := range unknown {
		old, oldErr := os.ReadFile(filepath.Join(s.dir, rel))
		now, nowErr := os.ReadFile(filepath.Join(s.output, rel))
		if oldErr == nil && nowErr == nil && rel != "." && !bytes.Equal(old, now) {
			rescued = append(rescued, rel)
			err = errors.Join(err, move(filepath.Join(s.dir, rel), filepath.Join(dir, rel)))
		}
	}
	return rescued, err
}

// restore puts back the files that nothing has replaced, and returns them,
// relative to the output.
func (s stash) restore() (restored []string, err error) {
	for rel, err := range files(s.dir) {
		place := filepath.Join(s.output, rel)
		if _, taken := os.Lstat(place); err == nil && errors.Is(taken, fs.ErrNotExist) {
			restored = append(restored, rel)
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
		if place := recipe.Resolve(filepath.Dir(link), target); !disk.Within(output, place) {
			return place // a relative link would lead elsewhere from the snapshot
		}
		return target
	})
}

// list returns what [files] yields, sorted.
func list(root string) ([]string, error) {
	var all []string
	for rel, err := range files(root) {
		if err != nil {
			return nil, err
		}
		all = append(all, rel)
	}
	slices.Sort(all)
	return all, nil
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
			err = disk.CopyFile(original, duplicate)
		} else if err = os.MkdirAll(filepath.Dir(duplicate), 0o755); err == nil {
			err = os.Symlink(retarget(original, target), duplicate)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
