package ui

import (
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// gutter is the width of the labels of the overview's sections.
const gutter = len("Response") + 1

// section is a labelled part of the overview.
type section struct {
	label  string
	lines  []string
	weight int  // the rows that it takes in each round of sharing
	tail   bool // its end matters more than its start

	rows   []string
	height int
}

// overviewHasLogs reports whether the overview follows the log. It does once the
// function has run, so that a panel that is merely open polls nothing.
func (m *model) overviewHasLogs() bool {
	return m.list.selected.response != nil && m.layout().detail >= 10
}

// overview is all that a save led to, on one screen.
func (m *model) overview(f *function, height int) []string {
	r := f.last
	var warnings []string
	for _, warning := range r.Warnings {
		warnings = append(warnings, messageLines(strings.TrimPrefix(warning, f.key+": "))...)
	}
	sections := []*section{
		f.trouble(),
		{label: text.Yellow.Paint("Warning"), lines: warnings, weight: 1},
		{label: "Release", lines: releaseSummary(r), weight: 1},
		{label: "Activity", lines: f.activityLines(f.activity[max(len(f.activity)-height, 0):], false), weight: 2, tail: true},
	}
	if f.response != nil {
		lines := slices.Concat([]string{f.response.headline}, f.response.body)
		sections = append(sections, &section{label: "Response", lines: lines, weight: 2})
	}
	if m.overviewHasLogs() {
		lines := m.logs.brief.Last(height)
		if len(lines) == 0 {
			lines = []string{text.Faint.Paint("waiting for entries…")}
		}
		sections = append(sections, &section{label: "Logs", lines: lines, weight: 1, tail: true})
	}
	sections = slices.DeleteFunc(sections, func(s *section) bool { return len(s.lines) == 0 })

	width := max(m.width-gutter, 1)
	for _, s := range sections {
		s.wrap(width, height)
	}
	share(sections, height)

	var rows []string
	for _, s := range sections {
		visible := head(s.rows, s.height)
		if s.tail {
			visible = s.rows[len(s.rows)-s.height:]
		}
		label := text.Bold.Paint(s.label)
		for _, row := range visible {
			rows, label = append(rows, text.Clip(text.Fit(label, gutter)+row, m.width)), ""
		}
	}
	return rows
}

// wrap sets rows, wrapping no more of a long text than could be shown.
func (s *section) wrap(width, height int) {
	for _, line := range s.lines {
		if !s.tail && len(s.rows) > height {
			return
		}
		s.rows = append(s.rows, text.Wrap(width, text.Clip(line, width*(height+1)))...)
	}
}

// share deals out height: a row to each section, then more by weight, round by round.
func share(sections []*section, height int) {
	for round, dealt := 0, true; dealt; round++ {
		dealt = false
		for _, s := range sections {
			more := min(s.weight, len(s.rows)-s.height, height)
			if round == 0 {
				more = min(more, 1)
			}
			s.height += more
			height -= more
			dealt = dealt || more > 0
		}
	}
}

// trouble is the section for what stands between the function and the cloud.
func (f *function) trouble() *section {
	r := f.last
	switch {
	case f.failure != nil:
		return &section{label: text.Red.Paint("Error"), lines: f.failure, weight: 6}
	case r.Outcome == Failed:
		return &section{label: text.Red.Paint("Error"), lines: errorLines(r), weight: 6}
	case r.Outcome == Drifted:
		lines := slices.Concat(messageLines(r.Reason), messageLines(r.Error), r.differences(shortList))
		return &section{label: text.Magenta.Paint("Drift"), lines: lines, weight: 4}
	}
	return &section{}
}

func releaseSummary(r Result) []string {
	lines := []string{text.Join(dot, labelled("version", r.Version), strings.Join(r.routes(), dot)), text.Line(r.URL)}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
