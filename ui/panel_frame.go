package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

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
		url := text.Cyan.Paint(text.Line(m.session.URL))
		where := text.Join(dot, url, strings.Join(places, dot))
		// The local cloud's places are made up, so beside its address they give way.
		tally := text.Clip(m.tally(), max(m.width-ansi.StringWidth(cmp.Or(url, where))-2, m.width/3))
		rows = append(rows, text.Spread(where, tally, m.width))
	}
	problem := text.Wrap(m.width, paintAll(text.Red, messageLines(m.session.Problem))...)
	return append(rows, head(problem, max(m.height/4, 1))...)
}

// tally counts the functions that need attention, which may be scrolled out of
// sight, and says where the selection is.
func (m *model) tally() string {
	counts, failing := map[Outcome]int{}, 0
	for _, f := range m.list.all {
		if f.health.failing() {
			failing++
		}
		if state, _ := f.state(); slices.Contains([]Outcome{Failed, Drifted, Pending}, Outcome(state)) {
			counts[Outcome(state)]++
		}
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, outcome.style().Paint(fmt.Sprintf("%d %s", counts[outcome], outcome)))
	}
	if failing > 0 {
		parts = append(parts, text.Red.Paint(fmt.Sprintf("%d failing", failing)))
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
	case m.prompt != nil:
		typed := text.Faint.Paint(m.prompt.label+": ") + field(m.prompt.typed)
		return []string{text.Spread(typed, hints(m.width/2, "enter", "keep", "esc", "clear"), m.width)}
	case m.page != nil && m.page.request != nil:
		return []string{hints(m.width, "esc", "close", "↑↓", "scroll", "R", "replay")}
	case m.page != nil:
		return []string{hints(m.width, "esc", "close", "↑↓", "scroll")}
	case time.Now().Before(m.flash.until):
		return head(text.Wrap(m.width, m.flash.line), max(m.height/8, 1))
	}
	always := hints(m.width, "?", "help", "q", "quit")
	return []string{text.Spread(hints(m.width-ansi.StringWidth(always)-2, m.usefulKeys()...), always, m.width)}
}

// usefulKeys are the keys for the footer and what they do, the most useful first.
func (m *model) usefulKeys() []string {
	switch {
	case m.selectedVersion() != "":
		return []string{"esc", "back", "i", "invoke", "e", "event", "d", "compare", "a", "alias", "c", "copy"}
	case m.inside(logsView):
		return []string{"esc", "back", "enter", "open", "/", "search", "L", "level", "R", "replay", "F", "follow", "s", "scope"}
	case m.showing(logsView):
		return []string{"enter", "browse", "/", "search", "L", "level", "s", "scope", "F", "follow", "i", "invoke", "R", "replay"}
	}
	var keys []string
	if m.zoomed {
		keys = append(keys, "esc", "back", "↑↓", "scroll")
	}
	if m.session.Paused {
		keys = append(keys, "space", "resume")
	}
	if m.showing(versionsView) {
		keys = append(keys, "v", "select a version")
	}
	switch f := m.list.selected; {
	case f == nil:
	case f.failure != nil || f.health.failing():
		keys = append(keys, "o", "open error")
	case f.last.Outcome == Drifted:
		keys = append(keys, "d", "diff", "f", "force")
	}
	keys = append(keys, "p", "push", "i", "invoke", "e", "event", "P", "publish", "r", "rollback", "a", "alias", "c", "copy", "v", "versions")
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
