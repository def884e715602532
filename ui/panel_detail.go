package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// view is what the detail pane shows of the selected function.
type view int

const (
	overview view = iota
	activityView
	versionsView
	logsView
	diffView
	responseView
	viewCount
)

var viewNames = [viewCount]string{"Overview", "Activity", "Versions", "Logs", "Diff", "Response"}

// underClock indents a line to follow one that starts with a time.
const underClock = "         "

func (m *model) show(v view) {
	m.view, m.detail = v, pager.Pager{Follow: v == activityView}
}

// showing reports whether a view of a function is on screen.
func (m *model) showing(v view) bool {
	return m.view == v && m.help == nil && m.list.selected != nil && m.layout().detail > 0
}

func (m *model) pager() *pager.Pager {
	if m.view == logsView {
		return &m.logs.lines
	}
	return &m.detail
}

func (m *model) detailPane(height int) []string {
	f := m.list.selected
	if height == 0 || f == nil {
		return nil
	}
	empty := ""
	switch m.view {
	case overview:
		m.detail.Set(m.overview(f, height))
		empty = "Nothing has happened yet."
	case activityView:
		m.detail.Set(f.activityLines(f.activity, true))
		empty = "Nothing has happened yet."
	case versionsView:
		m.detail.Set(f.releaseLines())
		empty = "No versions or aliases. P publishes a version."
	case logsView:
		empty = "Waiting for log entries…"
	case diffView:
		m.detail.Set(m.diff.lines)
		empty = "Comparing with the deployed package…"
	case responseView:
		m.detail.Set(f.responseLines())
		empty = "No response yet. i invokes the function."
	}
	rows := m.pager().View(m.width, height)
	if len(rows) == 0 {
		rows = []string{text.Faint.Paint(empty)}
	}
	return slices.Concat([]string{m.tabs(f)}, rows)
}

// tabs is the rule above the detail pane: the function, the views, and how far
// the pane can be scrolled.
func (m *model) tabs(f *function) string {
	var names []string
	for v, name := range viewNames {
		switch {
		case view(v) == m.view:
			names = append(names, text.Bold.Paint("["+name+"]"))
		case m.width >= 76:
			names = append(names, text.Faint.Paint(fmt.Sprint(v+1))+" "+name)
		}
	}
	tabs := " " + strings.Join(names, "  ") + " "

	scroll := ""
	switch above, below := m.pager().Hidden(); {
	case below > 0:
		scroll = fmt.Sprintf("↓%d", below)
	case above > 0:
		scroll = fmt.Sprintf("↑%d", above)
	}
	room := m.width - ansi.StringWidth(tabs+scroll)
	key := text.Clip(text.Bold.Paint(text.Line(f.key)), room-2)
	rule := strings.Repeat("─", max(room-ansi.StringWidth(key)-1, 0))
	return key + " " + text.Faint.Paint(rule+scroll) + tabs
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
		stage := text.Cyan.Paint(spinner() + " " + text.Line(w.Stage))
		lines = append(lines, underClock+text.Join(" ", stage, text.Duration(time.Since(w.since)), w.transfer()))
	}
	return lines
}

func (f *function) releaseLines() []string {
	r := f.last
	return facts(
		fact("id", text.Line(r.ID)),
		fact("url", text.Line(r.URL)),
		fact("local", shortDigest(r.Digest)),
		fact(r.deployedLabel(), shortDigest(r.DeployedDigest)),
		fact("aliases", r.aliasLines()...),
		fact("versions", r.versionLines()...),
	)
}

func (f *function) responseLines() []string {
	if f.response == nil {
		return nil
	}
	return slices.Concat([]string{f.response.headline}, f.response.indented)
}
