package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const spinnerFrame = 125 * time.Millisecond

func spinner() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧")
	return string(frames[time.Now().UnixMilli()/spinnerFrame.Milliseconds()%int64(len(frames))])
}

// column is a column of the table of functions.
type column struct {
	title string
	width int
	cell  func(*function) string
}

// columns fits the table to the window. Widths follow all the functions rather
// than those in sight, so that they hold still under scrolling. The aliases get
// what is left.
func (m *model) columns() (columns []column, gap string) {
	keys, versions := len("FUNCTION"), len("VER")
	for _, f := range m.list.all {
		keys = max(keys, ansi.StringWidth(f.key))
		versions = max(versions, len(f.shortVersion(f.last.Version)))
	}
	gap, states := " ", 10
	if m.width >= 110 {
		gap, states = "   ", 16
	}

	columns = []column{
		{"FUNCTION", min(keys, max(m.width/5, 12)), m.keyCell},
		{"STATE", states, (*function).stateCell},
	}
	if m.width >= 76 {
		columns = append(columns,
			column{"LOCAL", 8, func(f *function) string { return shortDigest(f.last.Digest) }},
			column{"DEPLOYED", 8, func(f *function) string { return shortDigest(f.last.DeployedDigest) }},
		)
	}
	columns = append(columns,
		column{"VER", min(versions, m.width/8), func(f *function) string { return f.shortVersion(f.last.Version) }},
		column{"ALIASES", 0, (*function).aliasCell},
	)
	aliases := len(columns) - 1
	if m.width >= 60 {
		columns = append(columns, column{"LAST PUSH", len("just now 999ms"), (*function).pushCell})
	}

	left := m.width - len(pointer(false)) + len(gap)
	for _, c := range columns {
		left -= c.width + len(gap)
	}
	columns[aliases].width = min(max(left, 0), 60)
	return columns, gap
}

func (m *model) table(height int) []string {
	if height == 0 {
		return nil
	}
	columns, gap := m.columns()
	row := func(cell func(column) string) string {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = text.Fit(cell(c), c.width)
		}
		return strings.Join(cells, gap)
	}
	rows := []string{pointer(false) + text.Faint.Paint(row(func(c column) string { return c.title }))}
	for _, f := range m.list.window(height) {
		rows = append(rows, pointer(f == m.list.selected)+row(func(c column) string { return c.cell(f) }))
	}
	if len(m.list.shown) == 0 && m.list.filter != "" {
		rows = append(rows, pointer(false)+"no function matches; esc clears the filter")
	}
	return filled(rows, height+1)
}

func (m *model) keyCell(f *function) string {
	if f == m.list.selected {
		return text.Reverse.Paint(text.Line(f.key))
	}
	return text.Line(f.key)
}

func (f *function) stateCell() string {
	state, style := f.state()
	switch {
	case f.work != nil && f.work.Total > 0:
		state += fmt.Sprintf(" %d%%", min(100*f.work.Done/f.work.Total, 99))
	case f.work != nil:
		state = spinner() + " " + state
	}
	return style.Paint(state)
}

// shortVersion drops the function's name, with which Google starts each revision's.
func (f *function) shortVersion(version string) string {
	return text.Line(strings.TrimPrefix(version, cmp.Or(f.last.Name, f.key)+"-"))
}

// aliasCell is the routes in as few cells as will do: "live→7:90%,8:10%".
func (f *function) aliasCell() string {
	var behind, current []string
	for _, name := range f.movableAliases() {
		alias := f.last.Aliases[name]
		targets := make([]string, len(alias.Targets))
		for i, target := range alias.Targets {
			targets[i] = f.shortVersion(target.Version)
			if target.Percent != 100 {
				targets[i] += ":" + percent(target.Percent)
			}
		}
		if route := text.Line(name) + "→" + strings.Join(targets, ","); alias.Behind {
			behind = append(behind, text.Yellow.Paint(route+"!"))
		} else {
			current = append(current, route)
		}
	}
	return strings.Join(append(behind, current...), " ") // the cell may be cut short
}

func (f *function) pushCell() string {
	push := f.last.LastPush
	if push == nil {
		return ""
	}
	return text.Ago(time.Since(push.Time)) + " " + text.Faint.Paint(milliseconds(push.Milliseconds))
}
