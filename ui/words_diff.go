package ui

import (
	"cmp"
	"strings"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// differences lists the settings that differ, and at most limit of the files.
func (r Result) differences(limit int) []string {
	var lines []string
	if r.Files != nil {
		lines = r.Files.lines(limit)
	}
	value := func(v string) string { return cmp.Or(text.Line(v), "(none)") }
	for _, s := range r.Settings {
		lines = append(lines, text.Line(s.Key)+": "+value(s.From)+" → "+value(s.To))
	}
	return lines
}

func (f Files) lines(limit int) []string {
	notes := make(map[string]string, len(f.LineEndings))
	for _, path := range f.LineEndings {
		notes[path] = text.Faint.Paint(" (only line endings differ)")
	}
	var lines []string
	add := func(sign string, paths []string) {
		for _, path := range paths {
			lines = append(lines, sign+" "+text.Line(path)+notes[path])
		}
	}
	add(text.Green.Paint("+"), f.Added)
	add(text.Yellow.Paint("~"), f.Changed)
	add(text.Red.Paint("-"), f.Removed)
	return cut(lines, limit)
}

// patchStyle is the look of a line of a unified diff.
func patchStyle(line string) text.Style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return text.Bold
	case strings.HasPrefix(line, "@@"):
		return text.Cyan
	case strings.HasPrefix(line, "+"):
		return text.Green
	case strings.HasPrefix(line, "-"):
		return text.Red
	}
	return text.Plain
}

// patchLines is the patch, in which a carriage return may be the whole change.
func (r Result) patchLines() []string {
	var lines []string
	for line := range strings.Lines(text.Exact(r.Patch)) {
		lines = append(lines, patchStyle(line).Paint(strings.TrimSuffix(line, "\n")))
	}
	return lines
}
