package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	// wideWindow is the width from which the detail stands beside the table.
	wideWindow = 160
	// detailColumns is the least that it gets there.
	detailColumns = 80
	// lowWindow is the height up to which the table is shown alone.
	lowWindow = 8
	// leastDetail keeps the table from changing its height with every short view.
	leastDetail = 4

	divider = " │ "
)

// layout is how the window is shared between the table and the detail. The rows
// leave out the table's heading and the detail's tabs.
type layout struct {
	tableRows, tableWidth   int
	detailRows, detailWidth int
	beside                  bool
}

func (m *model) hasDetail() bool { return m.zoomed || m.height > lowWindow }

// arrange shares out the rows between the header and the foot.
func (m *model) arrange(room int) layout {
	l := layout{tableWidth: m.width, detailWidth: m.width}
	switch {
	case m.zoomed:
		l.detailRows = room - 2 // the selected function's row stays
	case !m.hasDetail():
		l.tableRows = room - 1
	case m.width >= wideWindow:
		l.beside, l.tableRows, l.detailRows = true, room-1, room-1
		l.tableWidth = widthOf(m.columns(min(m.width-detailColumns-3, m.width*11/20)))
		l.detailWidth = m.width - l.tableWidth - 3
	default:
		rows := room - 2
		// The overview is there for a glance, while another view was asked for.
		kept := rows / 4
		if m.view == overview {
			kept = rows * 2 / 3
		}
		spare := rows - min(max(m.detailNeed(m.width), leastDetail), rows)
		// It counts all the functions, so that nothing jumps while a filter is typed.
		l.tableRows = max(min(len(m.list.all), max(kept, spare)), 1)
		l.detailRows = rows - l.tableRows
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
	rows := m.header()
	if m.page != nil {
		rows = slices.Concat(rows[:1], m.page.rows(m.width, m.height-2))
	} else {
		m.drawn = m.arrange(m.height - len(rows) - 1)
		rows = append(rows, m.body(m.drawn)...)
	}

	// The foot covers the rest rather than moving it.
	foot := m.foot()
	rows = append(filled(rows, max(m.height-len(foot), 0)), foot...)[:m.height]
	for i, row := range rows {
		rows[i] = text.Clip(row, m.width)
	}
	return strings.Join(rows, "\n")
}

func (m *model) body(l layout) []string {
	table, detail := m.table(l.tableWidth, l.tableRows), m.detailPane(l.detailWidth, l.detailRows)
	switch {
	case m.zoomed && m.list.selected != nil:
		table = []string{m.tableRow(m.columns(m.width), m.list.selected, false)}
	case l.beside:
		for i, right := range filled(detail, len(table)) {
			table[i] = text.Fit(table[i], l.tableWidth) + text.Faint.Paint(divider) + right
		}
		return table
	}
	return append(table, detail...)
}

// filled cuts or pads rows to a height.
func filled(rows []string, height int) []string {
	exact := make([]string, height)
	copy(exact, rows)
	return exact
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
