package watcher

import (
	"iter"
	"path/filepath"
)

// A selection is what one call to Watch asked for.
type selection struct {
	roots map[string]bool
	uses  func(path string, isDir bool) bool
}

func newSelection(roots []string, uses func(string, bool) bool) selection {
	s := selection{roots: make(map[string]bool, len(roots)), uses: uses}
	for _, root := range roots {
		s.roots[filepath.Clean(root)] = true
	}
	return s
}

// upward yields path and then each folder above it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) {
			parent := filepath.Dir(path)
			if parent == path {
				return
			}
			path = parent
		}
	}
}

// within reports whether path is one of tops or lies below one.
func within(path string, tops map[string]bool) bool {
	for p := range upward(path) {
		if tops[p] {
			return true
		}
	}
	return false
}
