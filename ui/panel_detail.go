package ui

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// view is what the detail pane shows.
type view int

const (
	overview view = iota
	activityView
	versionsView
	logsView
	diffView
	responseView
	settingsView
	viewCount
)

var viewNames = [viewCount]string{"Overview", "Activity", "Versions", "Logs", "Diff", "Response", "Settings"}

// underClock indents a line to follow one that starts with a time.
const underClock = "         "

func (m *model) show(v view) {
	m.view, m.detail, m.versions = v, pager.Pager{Follow: v == activityView}, pager.List{}
}

// showing reports whether a view of a function is on screen.
func (m *model) showing(v view) bool {
	return m.view == v && m.page == nil && m.list.selected != nil && m.hasDetail()
}

// inside reports whether a view is zoomed, and so has the keys that move.
func (m *model) inside(v view) bool { return m.zoomed && m.showing(v) }

// scrollDetail moves the view by rows or, if it has a cursor, by items.
func (m *model) scrollDetail(by int) {
	switch {
	case m.showing(logsView):
		m.stream.Scroll(by)
	case m.showing(versionsView):
		m.versions.Move(by, len(m.list.selected.releaseLines()))
	default:
		m.detail.Scroll(by)
	}
}

// detailNeed is how many rows the view could use.
func (m *model) detailNeed(width int) int {
	f := m.list.selected
	switch {
	case f == nil:
		return 0
	case m.view == overview:
		return overviewNeed(m.sections(f, width, m.height, false))
	case m.view == logsView, m.view == diffView: // they fill up later, and the table should not jump then
		return math.MaxInt
	}
	lines := m.detailLines(f)
	return len(text.Wrap(width-pointerWidth, lines[:min(len(lines), m.height)]...))
}

// detailLines is the text of a view that is only text.
func (m *model) detailLines(f *function) []string {
	var lines []string
	empty := "Nothing has happened yet."
	switch m.view {
	case activityView:
		lines = f.activityLines(f.activity, true)
	case versionsView:
		lines, empty = f.releaseLines(), "No versions or aliases. P publishes a version."
	case diffView:
		lines, empty = m.answer.lines, "Comparing with the deployed package…"
	case settingsView:
		lines, empty = m.answer.lines, "Reading the settings…"
	case responseView:
		lines, empty = f.responseLines(), "No response yet. i invokes the function, and e chooses an event."
		if m.running[task{"invoke", f.key}] {
			lines, empty = nil, "Waiting for the response…"
		}
	}
	if len(lines) == 0 {
		return []string{text.Faint.Paint(empty)}
	}
	return lines
}

// detailPane is the tabs, and height rows of the view.
func (m *model) detailPane(width, height int) []string {
	f := m.list.selected
	if height <= 0 || f == nil {
		return nil
	}
	var rows []string
	scroll := ""
	switch m.view {
	case logsView:
		rows = m.streamRows(width, height)
	case versionsView:
		lines := m.detailLines(f)
		rows = m.versions.View(len(lines), height, func(i int) []string {
			isCursor := i == m.versions.Cursor() && (m.zoomed || i > 0)
			return m.pointed(isCursor, text.Wrap(width-pointerWidth, lines[i]))
		})
	case overview:
		rows = m.overview(f, width, height)
	default:
		m.detail.Set(m.detailLines(f))
		rows = m.detail.View(width, height)
		scroll = scrollMark(&m.detail)
	}
	return append([]string{m.tabs(f, scroll, width)}, rows[:min(len(rows), height)]...)
}

// pointed draws an item of a view that has a cursor, which is faint while the
// keys that move are the table's.
func (m *model) pointed(isCursor bool, rows []string) []string {
	mark := pointer(isCursor)
	if !m.zoomed {
		mark = text.Faint.Paint(ansi.Strip(mark))
	}
	return append([]string{mark + rows[0]}, text.Indent(pointer(false), rows[1:])...)
}

// scrollMark says how many rows are left to scroll through.
func scrollMark(p *pager.Pager) string {
	switch above, below := p.Hidden(); {
	case below > 0:
		return fmt.Sprintf("↓%d", below)
	case above > 0:
		return fmt.Sprintf("↑%d", above)
	}
	return ""
}

// tabs is the rule above the detail pane, with the views and, if it fits whole, the function.
func (m *model) tabs(f *function, scroll string, width int) string {
	var names []string
	for v, name := range viewNames {
		number := text.Faint.Paint(fmt.Sprint(v + 1))
		switch {
		case view(v) == m.view:
			names = append(names, text.Bold.Paint("["+name+"]"))
		case width >= 76:
			names = append(names, number+" "+name)
		default:
			names = append(names, number)
		}
	}
	gap := "  "
	if width < 100 {
		gap = " "
	}
	tabs := " " + strings.Join(names, gap)
	title := text.Bold.Paint(text.Line(f.key)) + " "
	if ansi.StringWidth(title+scroll+tabs) >= width {
		title = ""
	}
	return rule(title, text.Faint.Paint(scroll)+tabs, width)
}

// rule is a line from left to right.
func rule(left, right string, width int) string {
	return left + text.Faint.Paint(strings.Repeat("─", max(width-ansi.StringWidth(left+right), 0))) + right
}

// activityLines draws entries, and after them the work in hand.
func (f *function) activityLines(entries []activityEntry, inFull bool) []string {
	var lines []string
	for _, entry := range entries {
		prefix := clock(entry.at) + " "
		for _, line := range entry.lines {
			lines, prefix = append(lines, prefix+line), underClock
		}
		if inFull {
			lines = append(lines, text.Indent(underClock, entry.more)...)
		}
	}
	if w := f.work; w != nil {
		if len(w.finished) > 0 {
			lines = append(lines, underClock+text.Faint.Paint(strings.Join(w.finished, dot)))
		}
		lines = append(lines, w.line())
	}
	return lines
}

// line is the stage in progress.
func (w *work) line() string {
	stage := text.Cyan.Paint(spinner() + " " + text.Line(w.Stage))
	return underClock + text.Join(" ", stage, text.Duration(time.Since(w.since)), w.transfer(), text.Line(w.Detail))
}

func (f *function) responseLines() []string {
	if f.response == nil {
		return nil
	}
	return slices.Concat([]string{f.response.headline}, f.response.indented)
}
