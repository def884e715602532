package dev

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
)

// inputIndex finds the workers that use a path without asking them all. It does
// not change once the watcher has it.
type inputIndex struct {
	config string
	byRoot map[string][]watched
}

type watched struct {
	worker *worker
	inputs builder.Inputs
}

func (x inputIndex) add(w *worker, all []builder.Inputs) {
	for _, inputs := range all {
		for _, root := range inputs.Roots {
			x.byRoot[root] = append(x.byRoot[root], watched{w, inputs})
		}
	}
}

func (x inputIndex) roots() []string {
	return append(slices.Sorted(maps.Keys(x.byRoot)), x.config)
}

// over yields the workers that watch a root at or above path.
func (x inputIndex) over(path string) iter.Seq[watched] {
	return func(yield func(watched) bool) {
		for dir, below := path, ""; dir != below; dir, below = filepath.Dir(dir), dir {
			for _, w := range x.byRoot[dir] {
				if !yield(w) {
					return
				}
			}
		}
	}
}

func (x inputIndex) uses(path string, isDir bool) bool {
	for w := range x.over(path) {
		if w.inputs.Uses(path, isDir) {
			return true
		}
	}
	return path == x.config
}

// route gives each worker the changed paths that concern it.
func (x inputIndex) route(paths []string) map[*worker][]string {
	routed := map[*worker][]string{}
	give := func(w *worker, path string) {
		if mine := routed[w]; len(mine) == 0 || mine[len(mine)-1] != path {
			routed[w] = append(mine, path)
		}
	}
	folders := map[string]bool{}
	for _, path := range paths {
		// What is gone may have been a file or a folder.
		info, err := os.Lstat(path)
		mayBeFile, mayBeDir := err != nil || !info.IsDir(), err != nil || info.IsDir()
		for w := range x.over(path) {
			if asFile := mayBeFile && w.inputs.Uses(path, false); asFile || (mayBeDir && w.inputs.Uses(path, true)) {
				give(w.worker, path)
			}
		}
		if mayBeDir {
			folders[path] = true
		}
	}
	// A folder stands for everything in it, other functions' roots included.
	for root, list := range x.byRoot {
		for dir, below := filepath.Dir(root), root; len(folders) > 0 && dir != below; dir, below = filepath.Dir(dir), dir {
			if folders[dir] {
				for _, w := range list {
					give(w.worker, root)
				}
			}
		}
	}
	return routed
}
