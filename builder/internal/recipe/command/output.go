package command

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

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
			neitherFileNorLink := err == nil && entry.Type()&^fs.ModeSymlink != 0
			if errors.Is(err, fs.ErrNotExist) || neitherFileNorLink {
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
