package command

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lock"
)

// A stash's folder has two files beside it, with these endings. One names the
// output that it came from, and the other is locked while a command runs.
const (
	originSuffix = ".from"
	lockSuffix   = ".lock"
)

// stash holds a command's old output while it runs. Deleting it instead would
// lose any file that a person keeps there, and leaving it would ship it. It lies
// outside the cache, which people delete freely.
type stash struct{ project, output, dir string }

func (r *Recipe) stash() stash {
	name := sha256.Sum256([]byte(r.Output))
	return stash{r.Project, r.Output, filepath.Join(r.Project, ".fnwatch", fmt.Sprintf("stash-%x", name[:8]))}
}

// setAside moves the output away. The function that it returns puts back the
// files that nothing has replaced, and lists them. known are the files that an
// earlier run wrote, which alone are safe to lose.
func (r *Recipe) setAside(ctx context.Context, known []string) (restore func() ([]string, error), err error) {
	s := r.stash()
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o755); err != nil {
		return nil, err
	}
	held, err := lock.Wait(ctx, s.dir+lockSuffix)
	if err != nil {
		return nil, err
	}
	if err := r.recoverKilledRuns(s, known); err != nil {
		held.Unlock()
		return nil, err
	}
	restore = func() ([]string, error) {
		defer held.Unlock()
		return r.putBack(s, known)
	}
	origin, _ := filepath.Rel(s.project, s.output) // empty for an output on another drive
	if err = disk.Replace(s.dir+originSuffix, []byte(cmp.Or(origin, s.output))); err == nil {
		err = move(s.output, s.dir)
	}
	if err != nil {
		_, restoreErr := restore()
		return nil, errors.Join(err, restoreErr)
	}
	return restore, nil
}

// recoverKilledRuns puts back what killed runs left: in the recipe's own stash,
// and in any that lost its owner because the config changed or the project moved.
func (r *Recipe) recoverKilledRuns(own stash, known []string) error {
	if _, err := r.putBack(own, known); err != nil {
		return err
	}
	state := filepath.Dir(own.dir)
	entries, err := os.ReadDir(state)
	for _, entry := range entries {
		dir, isOrigin := strings.CutSuffix(filepath.Join(state, entry.Name()), originSuffix)
		if !isOrigin {
			continue
		}
		held, _ := lock.Try(dir + lockSuffix)
		if held == nil {
			continue // its command is still running
		}
		if origin, readErr := os.ReadFile(dir + originSuffix); readErr == nil {
			_, putErr := r.putBack(stash{own.project, recipe.Resolve(own.project, string(origin)), dir}, nil)
			err = errors.Join(err, putErr)
		}
		held.Unlock()
	}
	return err
}

// putBack empties a stash, and returns the files that are in their places again,
// relative to the output. One whose place is taken is rescued, unless it is known
// to be output or is the same as what took its place.
func (r *Recipe) putBack(s stash, known []string) (restored []string, err error) {
	stashed, err := list(s.dir)
	if err != nil {
		return nil, err
	}
	var rescued []string
	for _, rel := range stashed {
		file, place := filepath.Join(s.dir, rel), filepath.Join(s.output, rel)
		_, isOutput := slices.BinarySearch(known, rel)
		switch _, taken := os.Lstat(place); {
		case errors.Is(taken, fs.ErrNotExist):
			restored = append(restored, rel)
			err = move(file, place)
		case isOutput, rel == ".", sameContent(file, place):
		default:
			rescued = append(rescued, rel)
			err = s.rescue(rel)
		}
		if err != nil {
			return nil, fmt.Errorf("putting back the earlier output, which is in %s: %w", s.dir, err)
		}
	}
	if len(rescued) > 0 {
		r.rescues = append(r.rescues, fmt.Sprintf("the command replaced %s in %s, which no earlier build here had written; the old content is in %s",
			recipe.Several(rescued), r.Show(s.output), r.Show(s.rescueDir())))
	}
	return restored, errors.Join(os.RemoveAll(s.dir), os.RemoveAll(s.dir+originSuffix))
}

func (s stash) rescueDir() string {
	return filepath.Join(s.project, ".fnwatch", "replaced", filepath.Base(s.output))
}

// rescue keeps a stashed file for good, numbering it if another is kept under its name.
func (s stash) rescue(rel string) error {
	file, first := filepath.Join(s.dir, rel), filepath.Join(s.rescueDir(), rel)
	kept := first
	for n := 2; recipe.Exists(kept) && !sameContent(file, kept); n++ {
		kept = fmt.Sprintf("%s.%d", first, n)
	}
	return move(file, kept)
}

// sameContent compares two files, or two links by their targets.
func sameContent(a, b string) bool {
	read := func(path string) ([]byte, error) {
		if target, err := os.Readlink(path); err == nil {
			return []byte(target), nil
		}
		return os.ReadFile(path)
	}
	first, firstErr := read(a)
	second, secondErr := read(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
