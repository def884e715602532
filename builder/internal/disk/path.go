package disk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether path is dir or lies below it. Both are clean.
func Within(dir, path string) bool {
	return dir != "" && strings.HasPrefix(path, dir) &&
		(len(path) == len(dir) || os.IsPathSeparator(path[len(dir)]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// Below returns the slash-separated rest of a path that is within dir.
func Below(dir, path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(dir):]), "/")
}

// Resolver gives each file one name, so that paths can be compared as text.
// It resolves links, but keeps the user's spelling of the workspace, which is
// itself often reached through a link (as /tmp is on macOS).
type Resolver struct{ spelled, real string }

// NewResolver returns a resolver for a workspace.
func NewResolver(workspace string) Resolver {
	real, _ := filepath.EvalSymlinks(workspace) // without it, nothing is respelled
	return Resolver{workspace, real}
}

// Follow resolves every link in path, which must exist.
func (r Resolver) Follow(path string) (string, error) {
	real, err := filepath.EvalSymlinks(path)
	if err == nil && r.real != r.spelled && Within(r.real, real) {
		real = filepath.Join(r.spelled, real[len(r.real):])
	}
	return real, err
}

// Resolve resolves the links in as much of path as exists.
func (r Resolver) Resolve(path string) string {
	if real, err := r.Follow(path); err == nil {
		return real
	}
	return r.Locate(path)
}

// Locate resolves the folders above path, but not a link at path itself.
func (r Resolver) Locate(path string) string {
	dir := filepath.Dir(path)
	if dir == path || path == r.spelled || path == "" {
		return path
	}
	return filepath.Join(r.Resolve(dir), filepath.Base(path))
}
