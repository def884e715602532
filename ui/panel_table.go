package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	spinnerFrame = 125 * time.Millisecond
	// wholeName is the length of name that is shown whole even if no other column then fits.
	wholeName = 24
)

func spinner() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧")
	return string(frames[time.Now().UnixMilli()/spinnerFrame.Milliseconds()%int64(len(frames))])
}

// column is a column of the table of functions. One of no width is left out.
type column struct {
	title string
	cell  func(f *function, width int) string
	width int
	gap   int // before it
}

// widest is the width that a column's title and cells need, or zero if every cell
// is empty. It goes by all the functions, so that it holds still under scrolling.
func (m *model) widest(title string, cell func(*function) string) int {
	width := 0
	for _, f := range m.list.all {
		width = max(width, ansi.StringWidth(cell(f)))
	}
	if width == 0 {
		return 0
	}
	return max(width, len(title))
}

// columns fits the table to a width. The columns claim room in order of importance,
// and each is shown whole or not at all.
func (m *model) columns(width int) []column {
	plain := func(title string, cell func(*function) string) *column {
		return &column{title: title, cell: func(f *function, _ int) string { return cell(f) }}
	}
	var (
		name     = plain("FUNCTION", m.keyCell)
		state    = plain("STATE", (*function).stateCell)
		health   = plain("HEALTH", func(f *function) string { return f.health.cell() })
		version  = plain("VER", (*function).versionCell)
		aliases  = &column{title: "ALIASES", cell: (*function).aliasCell}
		author   = plain("DEPLOYED BY", (*function).authorCell)
		push     = plain("LAST PUSH", (*function).pushCell)
		local    = plain("LOCAL", func(f *function) string { return shortDigest(f.last.Digest) })
		deployed = plain("DEPLOYED", func(f *function) string { return shortDigest(f.last.DeployedDigest) })
	)
	const stateWidth, healthWidth, digestWidth = 10, 11, 8
	firstAlias := m.widest(aliases.title, func(f *function) string { return f.someAliases(1) })
	allAliases := m.widest(aliases.title, func(f *function) string { return f.someAliases(len(f.routes)) })

	left := width - pointerWidth
	name.width = max(m.widest(name.title, func(f *function) string { return text.Line(f.key) }), len(name.title))
	name.width = min(name.width, max(left-stateWidth-firstAlias-2, min(wholeName, left)))
	left -= name.width
	claim := func(c *column, width int) {
		cost := width - c.width
		if c.width == 0 {
			cost++ // the gap
		}
		if width > c.width && cost <= left {
			c.width, c.gap, left = width, 1, left-cost
		}
	}
	claim(state, stateWidth)
	claim(aliases, firstAlias)
	claim(health, healthWidth)
	claim(version, m.widest(version.title, (*function).versionCell))
	if aliases.width > 0 {
		claim(aliases, min(allAliases, aliases.width+left, 60))
	}
	claim(author, m.widest(author.title, (*function).authorCell))
	claim(push, len("just now 999ms"))
	if left >= 2*(digestWidth+1) { // one digest alone says nothing
		claim(local, digestWidth)
		claim(deployed, digestWidth)
	}

	var columns []column
	for _, c := range []*column{name, state, health, version, aliases, author, push, local, deployed} {
		if c.width > 0 {
			columns = append(columns, *c)
		}
	}
	for i := 1; i < len(columns); i++ {
		columns[i].gap += min(left/(len(columns)-1), 2)
	}
	return columns
}

func widthOf(columns []column) int {
	width := pointerWidth
	for _, c := range columns {
		width += c.gap + c.width
	}
	return width
}

// table is a heading, and height rows of functions.
func (m *model) table(width, height int) []string {
	if height <= 0 {
		return nil
	}
	columns := m.columns(width)
	rows := []string{pointer(false) + text.Faint.Paint(joinCells(columns, func(c column) string { return c.title }))}
	for _, f := range m.list.window(height) {
		rows = append(rows, m.tableRow(columns, f, f == m.list.selected))
	}
	if len(m.list.shown) == 0 && m.list.filter != "" {
		rows = append(rows, pointer(false)+"no function matches; esc clears the filter")
	}
	return filled(rows, height+1)
}

func (m *model) tableRow(columns []column, f *function, pointed bool) string {
	return pointer(pointed) + joinCells(columns, func(c column) string { return c.cell(f, c.width) })
}

func joinCells(columns []column, cell func(column) string) string {
	var row strings.Builder
	for _, c := range columns {
		row.WriteString(strings.Repeat(" ", c.gap) + text.Fit(cell(c), c.width))
	}
	return row.String()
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

func (f *function) versionCell() string { return f.shortVersion(f.last.Version) }

// shortVersion drops the function's name, with which Google starts each revision's.
func (f *function) shortVersion(version string) string {
	return text.Line(strings.TrimPrefix(version, cmp.Or(f.last.Name, f.key)+"-"))
}

// shortRoutes words each alias in as few cells as will do: "live→7:90%,8:10%". Those
// that are behind or split come first, as the table may have no room for the rest.
func (f *function) shortRoutes() []string {
	var split, behind, current []string
	for _, name := range f.movableAliases() {
		alias := f.last.Aliases[name]
		targets := make([]string, len(alias.Targets))
		for i, target := range alias.Targets {
			targets[i] = f.shortVersion(target.Version)
			if target.Percent != 100 {
				targets[i] += ":" + percent(target.Percent)
			}
		}
		route := text.Line(name) + "→" + strings.Join(targets, ",")
		if alias.Behind {
			route = text.Yellow.Paint(route + "!")
		}
		switch {
		case len(targets) > 1:
			split = append(split, route)
		case alias.Behind:
			behind = append(behind, route)
		default:
			current = append(current, route)
		}
	}
	return slices.Concat(split, behind, current)
}

// someAliases shows the first n aliases, and counts the rest.
func (f *function) someAliases(n int) string {
	if n >= len(f.routes) {
		return strings.Join(f.routes, " ")
	}
	return strings.Join(f.routes[:n], " ") + text.Faint.Paint(fmt.Sprintf(" +%d", len(f.routes)-n))
}

// aliasCell shows as many aliases as fit whole.
func (f *function) aliasCell(width int) string {
	n := len(f.routes)
	for n > 1 && ansi.StringWidth(f.someAliases(n)) > width {
		n--
	}
	return f.someAliases(n)
}

// authorCell says who deployed which commit, and when. The age is padded, so that
// the column's width does not change with time.
func (f *function) authorCell() string {
	d := f.last.Record
	if d == nil {
		return ""
	}
	name, _, _ := strings.Cut(d.By, " <") // git's "Name <address>"
	age := ""
	if !d.Time.IsZero() {
		age = text.Faint.Paint(text.Pad(text.Ago(time.Since(d.Time)), len("just now")))
	}
	return text.Join(" ", text.Clip(text.Line(name), 14), text.Cyan.Paint(d.commit()), age)
}

func (f *function) pushCell() string {
	push := f.last.LastPush
	if push == nil {
		return ""
	}
	return text.Ago(time.Since(push.Time)) + " " + text.Faint.Paint(milliseconds(push.Milliseconds))
}
