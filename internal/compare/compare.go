// Package compare lists the files and lines in which two packages differ.
package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	// maxPatchFile is the size above which nobody reads a file's diff.
	maxPatchFile = 1 << 20
	// patchBatch bounds how many such files are in memory at once.
	patchBatch = 256
	// LayerRoot is where Lambda unpacks layers, which tells their files from the code's.
	LayerRoot = "/opt/"
)

// passwordInURL matches one such as a package index's or a database's.
var passwordInURL = lazy.Regexp(`(://[^\s/:@]*:)[^\s/]+@`)

// Files are the paths that differ. The first three lists are never nil.
type Files struct {
	Added, Changed, Removed []string
	// LineEndings lists those of Changed that differ in line endings alone.
	LineEndings []string
}

// Diff is how one package differs from another.
type Diff struct {
	Files Files
	// Patch is a unified diff that shows no secret.
	Patch string
}

// Packages compares two packages. The first is empty for a function that is new.
func Packages(ctx context.Context, from, to *builder.Artifact, withPatch bool) (*Diff, error) {
	d := fileDiff{files: Files{Added: []string{}, Changed: []string{}, Removed: []string{}}, withPatch: withPatch}
	err := errors.Join(d.add(ctx, "", from.Code, to.Code), d.add(ctx, LayerRoot, from.Layer, to.Layer))
	return &Diff{Files: d.files, Patch: d.patch.String()}, err
}

type fileDiff struct {
	files     Files
	withPatch bool
	patch     strings.Builder
}

// add compares two archives, either of which may be nil.
func (d *fileDiff) add(ctx context.Context, root string, from, to *builder.Archive) error {
	var changes builder.Changes
	if from != nil && to != nil {
		changes = builder.Compare(from, to)
	} else {
		changes = builder.Changes{Added: Paths("", to), Removed: Paths("", from)}
	}
	d.files.Added = appendUnder(d.files.Added, root, changes.Added)
	d.files.Changed = appendUnder(d.files.Changed, root, changes.Changed)
	d.files.Removed = appendUnder(d.files.Removed, root, changes.Removed)

	toRead := changes.Changed
	if d.withPatch {
		toRead = slices.Sorted(slices.Values(slices.Concat(changes.Added, changes.Changed, changes.Removed)))
	}
	for batch := range slices.Chunk(toRead, patchBatch) {
		before, err := readFiles(ctx, from, batch, changes.Added)
		if err != nil {
			return err
		}
		after, err := readFiles(ctx, to, batch, changes.Removed)
		if err != nil {
			return err
		}
		for _, path := range batch {
			d.addFile(root+path, before[path], after[path])
		}
	}
	return nil
}

// side is a file before or after the change.
type side struct {
	content []byte
	absent  bool
	large   bool
}

func (d *fileDiff) addFile(path string, before, after side) {
	both := !before.absent && !after.absent && !before.large && !after.large
	same := both && bytes.Equal(before.content, after.content)
	lineEndings := both && !same && bytes.Equal(toLF(before.content), toLF(after.content))
	if lineEndings {
		d.files.LineEndings = append(d.files.LineEndings, path)
	}
	if !d.withPatch {
		return
	}
	var note string
	switch {
	case before.large || after.large:
		note = "too large to show"
	case builder.SecretLike(path, before.content) || builder.SecretLike(path, after.content):
		note = "not shown, as it may hold secrets"
	case !isText(before.content) || !isText(after.content):
		note = "binary"
	case same:
		note = "only its mode differs"
	case lineEndings:
		note = "only its line endings differ"
	default:
		patch := udiff.Unified(before.label("a", path), after.label("b", path), string(before.content), string(after.content))
		d.patch.WriteString(passwordInURL().ReplaceAllString(patch, "$1****@"))
		return
	}
	fmt.Fprintf(&d.patch, "File %s: %s\n", path, note)
}

func (s side) label(prefix, path string) string {
	if s.absent {
		return "/dev/null"
	}
	return prefix + "/" + strings.TrimPrefix(path, "/")
}

// readFiles reads paths from a, but for those in the sorted list absent.
func readFiles(ctx context.Context, a *builder.Archive, paths, absent []string) (map[string]side, error) {
	sides := map[string]side{}
	var present []string
	for _, path := range paths {
		if _, found := slices.BinarySearch(absent, path); found {
			sides[path] = side{absent: true}
		} else {
			present = append(present, path)
		}
	}
	if len(present) == 0 {
		return sides, nil
	}
	contents, err := a.ReadFiles(ctx, present, maxPatchFile)
	for _, path := range present {
		content, read := contents[path]
		sides[path] = side{content: content, large: !read}
	}
	return sides, err
}

// Paths lists the files of a, which may be nil, in order, each under root.
func Paths(root string, a *builder.Archive) (list []string) {
	if a == nil {
		return nil
	}
	for _, entry := range a.Entries() {
		list = append(list, root+entry.Path)
	}
	return list
}

func appendUnder(list []string, root string, paths []string) []string {
	for _, path := range paths {
		list = append(list, root+path)
	}
	return list
}

func toLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }
