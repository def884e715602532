package ui

import (
	"cmp"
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
	weight int // the rows that it takes in each round of sharing
	// news is set if the end matters most, to how many lines there are news. The
	// earlier ones are shown only where there is room to spare.
	news int

	rows   []string
	need   int // of rows
	height int
}

// overviewHasLogs reports whether the overview follows the log. It does once the
// function has been invoked, so that a panel that is merely open polls nothing.
func (m *model) overviewHasLogs() bool {
	return m.list.selected.response != nil && m.height >= 20
}

// overview is all that a save led to.
func (m *model) overview(f *function, width, height int) []string {
	sections := m.sections(f, width, height, true)
	if overviewNeed(sections) > height {
		sections = m.sections(f, width, height, false)
	}
	return drawSections(sections, width, height)
}

// sections are the parts of the overview. Unless it is roomy, each entry of the
// activity and the log gets one row.
func (m *model) sections(f *function, width, height int, roomy bool) []*section {
	var warnings []string
	for _, warning := range f.last.Warnings {
		warnings = append(warnings, messageLines(strings.TrimPrefix(warning, f.key+": "))...)
	}
	lastEntries := func(n int) []string {
		entries := f.activity[max(len(f.activity)-n, 0):]
		if roomy {
			return f.activityLines(entries, false)
		}
		return f.briefActivity(entries)
	}
	sections := []*section{
		f.trouble(),
		{label: text.Yellow.Paint("Warning"), lines: warnings, weight: 1},
		{label: "Health", lines: f.health.lines(), weight: 2},
		{label: "Release", lines: m.releaseSummary(f), weight: 1},
		{label: "Activity", lines: lastEntries(height), weight: 2, news: len(lastEntries(2))},
	}
	if f.response != nil {
		lines := slices.Concat([]string{f.response.headline}, f.response.body)
		sections = append(sections, &section{label: "Response", lines: lines, weight: 2})
	}
	sections = append(sections, &section{label: "Logs", lines: m.briefLog(f, height), weight: 1, news: 2})
	sections = slices.DeleteFunc(sections, func(s *section) bool { return len(s.lines) == 0 })
	for _, s := range sections {
		s.wrap(max(width-gutter, 1), height, roomy)
	}
	return sections
}

// briefActivity is a line for each entry, and one for the work in hand.
func (f *function) briefActivity(entries []activityEntry) []string {
	var lines []string
	for _, entry := range entries {
		lines = append(lines, clock(entry.at)+" "+strings.Join(entry.lines[:min(len(entry.lines), 2)], dot))
	}
	if f.work != nil {
		lines = append(lines, f.work.line())
	}
	return lines
}

// briefLog is the end of a function's log and its requests.
func (m *model) briefLog(f *function, height int) []string {
	var lines []string
	for _, e := range m.stream.of(f.key, height, func(e *streamEntry) bool { return !e.routine }) {
		lines = append(lines, clock(e.at)+" "+head(e.lines, 1)[0])
	}
	if !m.overviewHasLogs() {
		return lines
	}
	if lines = append(lines, m.logs.failure...); len(lines) == 0 {
		return []string{text.Faint.Paint("waiting for entries…")}
	}
	return lines
}

// wrap sets rows and need, wrapping no more of a long text than could be shown.
func (s *section) wrap(width, height int, roomy bool) {
	for i, line := range s.lines {
		if s.news == 0 && len(s.rows) > height {
			return
		}
		limit := width * (height + 1)
		if s.news > 0 && !roomy {
			line, limit = strings.ReplaceAll(line, "\t", " "), width
		}
		rows := text.Wrap(width, text.Clip(line, limit))
		s.rows = append(s.rows, rows...)
		if s.news == 0 || i >= len(s.lines)-s.news {
			s.need += len(rows)
		}
	}
}

func overviewNeed(sections []*section) (rows int) {
	for _, s := range sections {
		rows += s.need
	}
	return rows
}

func drawSections(sections []*section, width, height int) []string {
	if len(sections) == 0 {
		return []string{text.Faint.Paint("Nothing has happened yet.")}
	}
	height = share(sections, height, func(*section) int { return 1 })
	height = share(sections, height, func(s *section) int { return s.need })
	share(sections, height, func(s *section) int { return len(s.rows) })

	var rows []string
	for _, s := range sections {
		visible := head(s.rows, s.height)
		if s.news > 0 {
			visible = s.rows[len(s.rows)-s.height:]
		}
		label := text.Bold.Paint(s.label)
		for _, row := range visible {
			rows, label = append(rows, text.Clip(text.Fit(label, gutter)+row, width)), ""
		}
	}
	return rows
}

// share deals out rows by weight, round by round, until each section has reached its
// limit. It returns the rows that are left.
func share(sections []*section, rows int, limit func(*section) int) int {
	for dealt := true; dealt; {
		dealt = false
		for _, s := range sections {
			if more := min(s.weight, limit(s)-s.height, rows); more > 0 {
				s.height, rows, dealt = s.height+more, rows-more, true
			}
		}
	}
	return rows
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

func (m *model) releaseSummary(f *function) []string {
	r := f.last
	lines := []string{
		text.Join(dot, labelled("version", r.Version), strings.Join(r.routes(), dot)),
		cmp.Or(listed(m.localAddresses(f), 3), text.Line(r.URL)),
		r.Record.words(),
	}
	if m.onSave != nil && m.onSave.Function == f.key {
		lines = append(lines, text.Faint.Paint("each save replays ")+m.onSave.target())
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
