package ui

import (
	"regexp"
	"slices"
	"sort"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/logline"
	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	maxEntries = 2000
	// maxEntryRows keeps one long entry from filling the view. Opening it shows the rest.
	maxEntryRows = 8
)

// logStream is the logs, requests and invocations of all functions, in order of time,
// and what the Logs view shows of them.
type logStream struct {
	entries []*streamEntry

	least    logline.Level
	onlyOne  bool // the selected function's alone
	search   string
	pattern  *regexp.Regexp // nil without a search
	shown    []*streamEntry // as last drawn
	selected *streamEntry   // nil while the view follows the newest
	list     pager.List
}

// add files an entry, and reports whether it is new. Each call to Logs starts with
// the recent entries, so one that an earlier pass has sent is not.
func (s *logStream) add(e *streamEntry) bool {
	i := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].at.After(e.at) })
	for j := i - 1; j >= 0 && s.entries[j].at.Equal(e.at); j-- {
		old := s.entries[j]
		if fromEarlierPass := old.pass > 0 && old.pass < e.pass; fromEarlierPass && old.function == e.function && old.raw == e.raw {
			old.pass = e.pass
			return false
		}
	}
	if i == 0 && len(s.entries) == maxEntries {
		return false // older than all that is kept
	}
	e.found = s.finds(e)
	s.entries = slices.Insert(s.entries, i, e)
	if len(s.entries) > maxEntries {
		s.entries[0], s.entries = nil, s.entries[1:]
	}
	return true
}

func (s *logStream) finds(e *streamEntry) bool {
	return s.pattern == nil || slices.ContainsFunc([]string{e.function, ansi.Strip(e.lines[0]), e.raw}, s.pattern.MatchString)
}

func (s *logStream) setSearch(search string) {
	s.search, s.pattern = search, nil
	if search != "" {
		s.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(text.Line(search)))
	}
	for _, e := range s.entries {
		e.found = s.finds(e)
	}
}

func (s *logStream) raiseLevel() { s.least = (s.least + 1) % (logline.Error + 1) }

// Scroll moves the cursor. At the newest entry the view follows again.
func (s *logStream) Scroll(by int) {
	s.list.Move(by, len(s.shown))
	s.selected = nil
	if s.list.Cursor() < len(s.shown)-1 {
		s.selected = s.current()
	}
}

func (s *logStream) toggleFollow() {
	if s.selected == nil {
		s.selected = s.current()
	} else {
		s.selected = nil
	}
}

// current is the entry under the cursor, if there is one.
func (s *logStream) current() *streamEntry {
	if len(s.shown) == 0 {
		return nil
	}
	return s.shown[s.list.Cursor()]
}

// refilter chooses the entries to show, and keeps the cursor on its own or the next.
func (s *logStream) refilter(wanted func(function string) bool) {
	s.shown = s.shown[:0]
	cursor := -1
	for _, e := range s.entries {
		if e == s.selected {
			cursor = len(s.shown)
		}
		if e.found && e.level >= s.least && wanted(e.function) {
			s.shown = append(s.shown, e)
		}
	}
	if s.selected == nil {
		cursor = len(s.shown) - 1
	}
	s.list.Renumber(max(min(cursor, len(s.shown)-1), 0))
}

// of returns the last n entries of a function that keep accepts, oldest first.
func (s *logStream) of(function string, n int, keep func(*streamEntry) bool) []*streamEntry {
	var last []*streamEntry
	for _, e := range slices.Backward(s.entries) {
		if len(last) == n {
			break
		}
		if e.function == function && keep(e) {
			last = append(last, e)
		}
	}
	slices.Reverse(last)
	return last
}

// streamRows draws the Logs view: a line that says what it shows, then the entries.
func (m *model) streamRows(width, height int) []string {
	s := &m.stream
	inTable := make(map[string]bool, len(m.list.shown))
	nameWidth := 0
	for _, f := range m.list.shown {
		inTable[f.key], nameWidth = !s.onlyOne || f == m.list.selected, max(nameWidth, len(f.key))
	}
	s.refilter(func(function string) bool { return inTable[function] })

	rows := append([]string{m.streamStatus(width)}, head(text.Wrap(width, m.logs.failure...), height/2)...)
	entries := s.list.View(len(s.shown), height-len(rows), func(i int) []string {
		e, name := s.shown[i], ""
		if !s.onlyOne {
			name = text.Cyan.Paint(text.Pad(text.Line(e.function), min(nameWidth, width/8)))
		}
		lines := s.highlighted(e.lines[:min(len(e.lines), maxEntryRows+1)], width*maxEntryRows)
		lines = append([]string{text.Join(" ", clock(e.at), name, lines[0])}, text.Indent(underClock, lines[1:])...)
		isCursor := i == s.list.Cursor() && (m.zoomed || s.selected != nil)
		return m.pointed(isCursor, head(text.Wrap(width-pointerWidth, lines...), maxEntryRows))
	})
	switch {
	case len(entries) > 0:
	case s.pattern != nil || s.least > logline.Debug:
		entries = []string{text.Faint.Paint("No entry matches. / changes the search, and L the level.")}
	default:
		entries = []string{text.Faint.Paint("Waiting for log entries and requests…")}
	}
	return append(rows, entries...)
}

// highlighted clips lines to a width, and marks what the search finds in them.
func (s *logStream) highlighted(lines []string, width int) []string {
	marked := make([]string, len(lines))
	for i, line := range lines {
		marked[i] = text.Clip(line, width)
		if plain := ansi.Strip(marked[i]); s.pattern != nil && s.pattern.MatchString(plain) {
			marked[i] = s.pattern.ReplaceAllStringFunc(plain, text.Reverse.Paint)
		}
	}
	return marked
}

func (m *model) streamStatus(width int) string {
	s := &m.stream
	scope := "all functions"
	switch followed := len(m.streamSubjects()); {
	case s.onlyOne || len(m.list.shown) == 1:
		scope = text.Line(m.list.selected.key)
	case followed < len(m.list.shown):
		scope = "logs of " + counted(followed, "function") + " near the selection"
	case m.list.filter != "":
		scope = counted(followed, "function")
	}
	level := ""
	if s.least > logline.Debug {
		level = text.Bold.Paint(s.least.String() + " and above")
	}
	search := ""
	if s.search != "" {
		search = text.Bold.Paint("/" + text.Line(s.search))
	}
	position := text.Faint.Paint("following")
	if s.selected != nil {
		position = text.Yellow.Paint(text.Join(dot, "held", counted(max(len(s.shown)-1-s.list.Cursor(), 0), "later item")))
	}
	return text.Spread(text.Join(dot, text.Faint.Paint(scope), level, search), position, width)
}
