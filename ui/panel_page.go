package ui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// page is a text that covers the panel until it is closed: the help, an opened
// entry of the stream, or a comparison.
type page struct {
	title   string
	text    pager.Pager
	request *Request           // what R replays, if anything
	stop    context.CancelFunc // ends the fetching of its text, if any
}

func (m *model) openPage(title string, lines []string) {
	m.page = &page{title: title}
	m.page.text.Set(lines)
}

// fetchPage opens a page whose text takes a while.
func (m *model) fetchPage(title string, fetch func(context.Context) []string) tea.Cmd {
	m.openPage(title, []string{text.Faint.Paint("Asking the cloud…")})
	p := m.page
	ctx, stop := context.WithCancel(m.ctx)
	p.stop = stop
	var lines []string
	return m.background(func() { lines = fetch(ctx) }, func() tea.Cmd {
		stop()
		p.text.Set(lines)
		return nil
	})
}

func (m *model) openEntry() {
	if e := m.stream.current(); e != nil {
		m.stream.selected = e
		m.openPage(text.Line(e.function), e.inFull())
		m.page.request = e.request
	}
}

// pressInPage scrolls the page. Any other key closes it, and only R does more.
func (m *model) pressInPage(key string) tea.Cmd {
	p := m.page
	if rows := motion(key, m.height-3); rows != 0 {
		p.text.Scroll(rows)
		return nil
	}
	m.page = nil
	if p.stop != nil {
		p.stop()
	}
	if key == "R" && p.request != nil {
		return m.replay(p.request)
	}
	return nil
}

func (p *page) rows(width, height int) []string {
	rows := p.text.View(width, max(height-1, 0))
	return append([]string{rule(text.Bold.Paint(p.title)+" ", text.Faint.Paint(scrollMark(&p.text)), width)}, rows...)
}
