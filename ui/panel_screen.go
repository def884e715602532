package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// layout is how the window's height is shared out, from top to bottom.
type layout struct {
	header []string
	table  int // rows of functions, below their heading; 0 hides both
	detail int // rows of the view, below its tabs; 0 hides both
}

func (m *model) layout() layout {
	l := layout{header: m.header()}
	room := m.height - len(l.header) - 1 // the footer
	switch {
	case m.zoomed:
		l.detail = max(room-1, 0)
	case room < 6:
		l.table = max(room-1, 0)
	default:
		// Sized for all the functions, so that nothing jumps while a filter is typed.
		l.table = max(min(len(m.list.all), (room-2)/3), 1)
		l.detail = room - 2 - l.table
	}
	return l
}

// View draws the panel.
func (m *model) View() tea.View {
	v := tea.NewView(m.screen())
	v.AltScreen = true
	return v
}

func (m *model) screen() string {
	if m.width <= 0 || m.height <= 0 {
		return ""
	}
	l := m.layout()
	rows := l.header
	if m.help != nil {
		rows = slices.Concat(rows[:1], m.help.View(m.width, max(m.height-2, 0)))
	} else {
		rows = slices.Concat(rows, m.table(l.table), m.detailPane(l.detail))
	}

	// The foot covers the rest rather than moving it.
	foot := m.foot()
	rows = append(filled(rows, max(m.height-len(foot), 0)), foot...)[:m.height]
	for i, row := range rows {
		rows[i] = text.Clip(row, m.width)
	}
	return strings.Join(rows, "\n")
}

// filled cuts or pads rows to a height.
func filled(rows []string, height int) []string {
	exact := make([]string, height)
	copy(exact, rows)
	return exact
}

func (m *model) header() []string {
	mode := m.session.mode()
	if m.session.Paused {
		mode = text.Reverse.Paint(" " + mode + " ")
	}
	checked := "not checked yet"
	if !m.checked.IsZero() {
		checked = "checked " + text.Ago(time.Since(m.checked))
	}
	status := text.Join(dot, mode, text.Faint.Paint(checked))
	if m.width < 60 { // the stage matters more
		status = mode
	}
	rows := []string{text.Spread(text.Join(dot, text.Bold.Paint("fnwatch"), m.session.stage()), status, m.width)}

	if m.height >= 8 {
		places := make([]string, len(m.session.Places))
		for i, place := range m.session.Places {
			places[i] = place.words()
		}
		where := strings.Join(places, dot)
		tally := text.Clip(m.tally(), max(m.width-ansi.StringWidth(where)-1, m.width/3))
		rows = append(rows, text.Spread(where, tally, m.width))
	}
	problem := text.Wrap(m.width, paintAll(text.Red, messageLines(m.session.Problem))...)
	return append(rows, head(problem, max(m.height/4, 1))...)
}

// tally counts the functions that need attention, which may be scrolled out of
// sight, and says where the selection is.
func (m *model) tally() string {
	counts := map[Outcome]int{}
	for _, f := range m.list.all {
		if state, _ := f.state(); slices.Contains([]Outcome{Failed, Drifted, Pending}, Outcome(state)) {
			counts[Outcome(state)]++
		}
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, outcome.style().Paint(fmt.Sprintf("%d %s", counts[outcome], outcome)))
	}
	if m.list.filter != "" {
		parts = append(parts, text.Bold.Paint("/"+text.Clip(text.Line(m.list.filter), 16)))
	}
	if len(m.list.all) > 1 && m.list.selected != nil {
		parts = append(parts, text.Faint.Paint(fmt.Sprintf("%d/%d", m.list.cursor()+1, len(m.list.shown))))
	}
	return strings.Join(parts, dot)
}

// flash is a message that takes the place of the key hints, until the next key
// or for a while.
type flash struct {
	line  string
	until time.Time
}

func (m *model) say(n Notice) {
	m.flash = flash{n.lines()[0], time.Now().Add(text.AgoStep)}
}

func (m *model) foot() []string {
	switch {
	case m.dialog != nil:
		rows := m.dialog.rows(m.width, m.height)
		if len(rows) < m.height {
			rows = slices.Insert(rows, 0, text.Magenta.Paint(strings.Repeat("━", m.width)))
		}
		return rows
	case m.filtering:
		return []string{text.Spread("/"+field(m.list.filter), hints(m.width/2, "enter", "keep", "esc", "clear"), m.width)}
	case m.help != nil:
		return []string{hints(m.width, "esc", "close", "↑↓", "scroll")}
	case time.Now().Before(m.flash.until):
		return head(text.Wrap(m.width, m.flash.line), max(m.height/8, 1))
	}
	always := hints(m.width, "?", "help", "q", "quit")
	return []string{text.Spread(hints(m.width-ansi.StringWidth(always)-2, m.usefulKeys()...), always, m.width)}
}

// usefulKeys are the keys for the footer and what they do, the most useful first.
func (m *model) usefulKeys() []string {
	var keys []string
	if m.zoomed {
		keys = append(keys, "esc", "back", "↑↓", "scroll")
	}
	if m.session.Paused {
		keys = append(keys, "space", "resume")
	}
	if f := m.list.selected; f != nil && f.last.Outcome == Drifted {
		keys = append(keys, "5", "diff", "f", "force")
	}
	keys = append(keys, "p", "push", "i", "invoke", "P", "publish", "a", "alias", "r", "rollback")
	if m.session.Deploys {
		keys = append(keys, "space", "pause")
	}
	return append(keys, "/", "filter", "enter", "zoom", "tab", "view")
}

// hints lists as many pairs of a key and its meaning as fit in width.
func hints(width int, pairs ...string) string {
	line := ""
	for pair := range slices.Chunk(pairs, 2) {
		longer := text.Join("  ", line, text.Bold.Paint(pair[0])+" "+text.Faint.Paint(pair[1]))
		if ansi.StringWidth(longer) > width {
			break
		}
		line = longer
	}
	return line
}

// head keeps the first rows that fit in height, and marks a cut.
func head(rows []string, height int) []string {
	if len(rows) <= height {
		return rows
	}
	rows = slices.Clone(rows[:height])
	if height > 0 {
		rows[height-1] += text.Faint.Paint(" …")
	}
	return rows
}
