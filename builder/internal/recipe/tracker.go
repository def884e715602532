package recipe

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
)

// Tracker collects the inputs of a run as the recipe comes across them.
type Tracker struct {
	workspace, realWorkspace string

	files map[string]bool
	trees map[string]Tree
}

// NewTracker returns a tracker with no inputs.
func NewTracker(fn Function) *Tracker {
	return &Tracker{
		workspace:     fn.Workspace,
		realWorkspace: Real(fn.Workspace),
		files:         map[string]bool{},
		trees:         map[string]Tree{},
	}
}

// File records a path as an input, whether or not it exists.
func (t *Tracker) File(path string) { t.files[path] = true }

// Tree records a folder's files as inputs.
func (t *Tracker) Tree(tree Tree) {
	t.trees[tree.Dir+"\x00"+strings.Join(tree.Ignore, "\x00")] = tree
}

// Probe reports whether path exists, and records it so that its appearing is a
// change. A path that is absent and outside the workspace is not recorded:
// searches end at the root of the disk, which is no place to watch.
func (t *Tracker) Probe(path string) bool {
	found := Exists(path)
	if found || disk.Within(t.workspace, path) || disk.Within(t.realWorkspace, path) {
		t.File(path)
	}
	return found
}

// Nearest probes dir and the folders above it for one of names, and returns
// the first that exists, or "".
func (t *Tracker) Nearest(dir string, names ...string) string {
	for at := range Upward(dir) {
		for _, name := range names {
			if path := filepath.Join(at, name); t.Probe(path) {
				return path
			}
		}
	}
	return ""
}

// Inputs returns what was recorded, sorted.
func (t *Tracker) Inputs() Inputs {
	in := Inputs{Files: slices.Sorted(maps.Keys(t.files))}
	for _, key := range slices.Sorted(maps.Keys(t.trees)) {
		in.Trees = append(in.Trees, t.trees[key])
	}
	return in
}
