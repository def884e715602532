// Package pager scrolls through text in a window: freely, or an item at a time.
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

// View returns the rows that show in a window.
func (p *Pager) View(width, height int) []string {
	if width != p.width {
		p.width = width
		p.rows = p.wrap(p.lines)
	}
	p.height = height
	if following := p.Follow && !p.scrolledUp; following || p.top > p.lastTop() {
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
