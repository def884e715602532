package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/ui"
)

const (
	// maxPatchFile is the size above which nobody reads a file's diff.
	maxPatchFile = 1 << 20
	// patchBatch bounds how many such files are in memory at once.
	patchBatch = 256
	// layerRoot is where Lambda unpacks layers, which tells their files from the code's.
	layerRoot = "/opt/"
)

// passwordInURL matches one such as a package index's or a database's.
var passwordInURL = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+@`)

// describeDifferences lists the settings and files that a push would change.
func (j *job) describeDifferences(ctx context.Context, next *builder.Artifact, state deployer.State, steps deployer.Steps, patch bool) error {
	j.result.Settings = []ui.Setting{}
	for _, d := range steps.Settings {
		j.result.Settings = append(j.result.Settings, ui.Setting{Key: d.Key, From: d.From, To: d.To})
	}

	present := &builder.Artifact{}
	switch {
	case !state.Exists:
	case !steps.NewCode:
		present = next
	case !state.Deployed.Known():
		return nil // identify has warned
	default:
		var err error
		if present, err = j.deployedArtifact(ctx, state.Deployed); errors.Is(err, deployer.ErrNoDownload) {
			j.warn("the files that differ cannot be listed: " + err.Error())
			return nil
		} else if err != nil {
			return err
		}
	}
	d := fileDiff{files: ui.Files{Added: []string{}, Changed: []string{}, Removed: []string{}}, withPatch: patch}
	err := errors.Join(d.add(ctx, "", present.Code, next.Code), d.add(ctx, layerRoot, present.Layer, next.Layer))
	j.result.Files, j.result.Patch = &d.files, d.patch.String()
	return err
}

type fileDiff struct {
	files     ui.Files
	withPatch bool
	patch     strings.Builder
}

// add compares two archives, either of which may be nil.
func (d *fileDiff) add(ctx context.Context, root string, from, to *builder.Archive) error {
	var changes builder.Changes
	if from != nil && to != nil {
		changes = builder.Compare(from, to)
	} else {
		changes = builder.Changes{Added: paths(to), Removed: paths(from)}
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
		d.patch.WriteString(passwordInURL.ReplaceAllString(patch, "$1****@"))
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

func paths(a *builder.Archive) []string {
	if a == nil {
		return nil
	}
	var list []string
	for _, entry := range a.Entries() {
		list = append(list, entry.Path)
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
