package recipe

import (
	"fmt"
	"iter"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
)

// Function is what every recipe knows of the function that it builds. Paths
// are absolute, and a setting is empty if the config omits it.
type Function struct {
	Src       string
	Project   string
	Workspace string

	// Google is set where a buildpack finishes the build, and unset on Lambda.
	Google       bool
	Runtime      string
	Handler      string
	Architecture string
	// Wrapped is the handler that a variable names, in case Handler is a tracer's.
	Wrapped string
	// SourceFile is the file that Google is told to load instead of its default.
	SourceFile string
}

// ARM reports whether the function runs on arm64 rather than x86_64.
func (f Function) ARM() bool { return f.Architecture == "arm64" }

// Show returns path as messages spell it: relative to the project, unless it
// lies outside the workspace.
func (f Function) Show(path string) string {
	// Tools report paths with their links resolved.
	for _, resolve := range []func(string) string{filepath.Clean, Real} {
		rel, err := filepath.Rel(resolve(f.Project), path)
		if err == nil && disk.Within(resolve(f.Workspace), path) {
			return rel
		}
	}
	return path
}

// Upward yields dir and then each folder above it.
func Upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(at) && at != filepath.Dir(at); {
			at = filepath.Dir(at)
		}
	}
}

// Several names a few items in a message, and counts the rest.
func Several(items []string) string {
	const named = 5
	if len(items) <= named {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:named], ", "), len(items)-named)
}
