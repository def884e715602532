// Package pager scrolls through lines of text, wrapped to a window.
package pager

import (
	"slices"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// Pager holds lines and a position in them. It wraps each line once for a given
// width, so that drawing costs no more for a long text than for a short one.
// The zero value is empty, and starts at the top.
type Pager struct {
	// Follow keeps the end in view as lines arrive, unless the reader has scrolled up.
	Follow bool
	// Limit, if set, is how many lines Append keeps.
	Limit int

	lines, rows   []string
	width, height int
	top           int
	scrolledUp    bool
}

// Set replaces the lines and keeps the position. Only those from the first
// difference on are wrapped again.
func (p *Pager) Set(lines []string) {
	same := 0
	for same < min(len(lines), len(p.lines)) && lines[same] == p.lines[same] {
		same++
	}
	kept := len(p.rows) - len(p.wrap(p.lines[same:]))
	p.lines, p.rows = slices.Clip(lines), append(p.rows[:kept], p.wrap(lines[same:])...)
}

// Append adds lines. What the reader has scrolled to stays where it is.
func (p *Pager) Append(lines ...string) {
	p.lines, p.rows = append(p.lines, lines...), append(p.rows, p.wrap(lines)...)
	if extra := len(p.lines) - p.Limit; p.Limit > 0 && extra > 0 {
		gone := len(p.wrap(p.lines[:extra]))
		p.lines, p.rows, p.top = p.lines[extra:], p.rows[gone:], max(p.top-gone, 0)
	}
}

// Last returns the last n lines, not wrapped.
func (p *Pager) Last(n int) []string {
	return p.lines[max(len(p.lines)-n, 0):]
}

// View returns the rows that show in a window.
func (p *Pager) View(width, height int) []string {
	if width != p.width {
		p.width = width
		p.rows = p.wrap(p.lines)
	}
	p.height = height
	if p.top > p.lastTop() || p.Follow && !p.scrolledUp {
		p.top = p.lastTop()
	}
	return slices.Clip(p.rows[p.top:min(p.top+height, len(p.rows))])
}

// Scroll moves the window down by rows, or up if that is negative.
func (p *Pager) Scroll(rows int) {
	p.top = min(max(p.top+rows, 0), p.lastTop())
	p.scrolledUp = p.top < p.lastTop()
}

// Hidden returns how many rows lie above and below the last View.
func (p *Pager) Hidden() (above, below int) {
	return p.top, p.lastTop() - p.top
}

func (p *Pager) lastTop() int { return max(len(p.rows)-p.height, 0) }

func (p *Pager) wrap(lines []string) []string {
	if p.width <= 0 { // not shown yet
		return nil
	}
	return text.Wrap(p.width, lines...)
}
