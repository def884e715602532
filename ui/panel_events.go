package ui

import (
	"cmp"
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

// listen records the next events, and listens again until there are no more.
func (m *model) listen() tea.Cmd {
	var batch []Event
	return m.background(func() { batch = nextBatch(m.ctx, m.events) }, func() tea.Cmd {
		if len(batch) == 0 {
			return tea.Quit
		}
		for _, e := range batch {
			m.record(e)
		}
		m.list.refilter()
		return m.listen()
	})
}

// nextBatch waits for an event and takes those queued behind it, so that a burst
// is drawn once. It returns none at the end of events or ctx.
func nextBatch(ctx context.Context, events <-chan Event) []Event {
	const maxBatch = 256 // so that keys get their turn in a flood
	var batch []Event
	select {
	case <-ctx.Done():
		return nil
	case e, open := <-events:
		for open {
			if batch = append(batch, e); len(batch) == maxBatch {
				break
			}
			select {
			case e, open = <-events:
			default:
				open = false
			}
		}
	}
	return batch
}

func (m *model) record(e Event) {
	switch {
	case e.Session != nil:
		m.session = *e.Session
		m.list.keep(e.Session.Functions)
	case e.Progress != nil:
		f := m.list.named(e.Progress.Function)
		f.enter(e.Time, *e.Progress)
		if len(e.Progress.Files) > 0 {
			m.jumpTo(f)
		}
	case e.Result != nil, e.Refresh != nil:
		r := *cmp.Or(e.Result, e.Refresh)
		if f := m.list.named(r.Function); e.Result != nil {
			f.finish(e.Time, r)
		} else {
			f.refresh(e.Time, r)
		}
		if r.Outcome != Failed && e.Time.After(m.checked) { // a failure may not have reached the cloud
			m.checked = e.Time
		}
	case e.Notice != nil:
		m.notify(e.Time, *e.Notice)
	case e.Response != nil:
		m.list.named(e.Response.Function).answer(e.Time, *e.Response)
		m.stream.add(responseEntry(e.Time, *e.Response))
	case e.Request != nil:
		entry := requestEntry(e.Time, *e.Request)
		m.list.named(entry.function).serve(e.Time, *entry.request)
		m.stream.add(entry)
	case e.Log != nil:
		m.addLog(e.Time, *e.Log)
	}
}

// jumpTo selects a function that was just saved, so that its fate shows with no
// key pressed. It leaves the selection alone while the user is doing something. If
// one save sets off several functions, the selected one stays, or else the first wins.
func (m *model) jumpTo(f *function) {
	engaged := m.dialog != nil || m.prompt != nil || m.page != nil || m.zoomed || m.view != overview || time.Since(m.lastKey) < 2*time.Second
	if !engaged && m.list.matches(f) && time.Since(m.lastJump) > time.Second && !m.list.selected.busyWithSave() {
		m.list.selected = f
	}
	if m.list.selected == f {
		m.lastJump = time.Now()
	}
}

// notify files a notice under the functions that it concerns, and shows it in the
// footer unless it is routine news of one function.
func (m *model) notify(at time.Time, n Notice) {
	entry := noticeEntry(at, n)
	if n.Function != "" {
		m.list.named(n.Function).note(entry)
	} else {
		for _, f := range m.list.all {
			f.note(entry)
		}
	}
	if n.Function == "" || n.Level != Info {
		m.say(n)
	}
}
