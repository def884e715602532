package ui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// maxRequestChoices is how many recent requests are offered as events.
const maxRequestChoices = 10

func (m *model) invoke(f *function) tea.Cmd {
	return m.startCall(f, Call{Function: f.key, Version: m.selectedVersion()})
}

// startCall invokes a function, and turns to a view that will show its response.
func (m *model) startCall(f *function, c Call) tea.Cmd {
	action := func(ctx context.Context) error { return m.extra.Call(ctx, c) }
	if c == (Call{Function: f.key}) {
		action = func(ctx context.Context) error { return m.actions.Invoke(ctx, f.key) }
	} else if m.extra == nil {
		return m.notOffered()
	}
	subject := f.key
	if c.Version != "" {
		subject = "version " + c.Version + " of " + f.key
	}
	return m.askIfOnlyLooking("Invoke "+text.Line(subject)+"?", func() tea.Cmd {
		if m.view != overview && m.view != logsView {
			m.show(responseView)
		}
		return m.call("invoke", f, action)()
	})
}

// chooseEvent lists the events, and offers them unless the user has gone on meanwhile.
func (m *model) chooseEvent(f *function) tea.Cmd {
	return m.withExtra(func() tea.Cmd {
		pressed, version := m.keysPressed, m.selectedVersion()
		var files, kinds []string
		var err error
		return m.background(func() { files, kinds, err = m.extra.Events(f.key) }, func() tea.Cmd {
			switch {
			case err != nil:
				m.refused(f, err)
			case m.keysPressed == pressed:
				m.offerEvents(f, version, files, kinds)
			}
			return nil
		})
	})
}

func (m *model) offerEvents(f *function, version string, files, kinds []string) {
	d := &dialog{question: "Invoke " + text.Line(f.key) + " with which event?", searchable: true}
	starts := map[string]sequel{}
	offer := func(kind, name, label string, start sequel) {
		value := kind + " " + name
		d.choices, starts[value] = append(d.choices, choice{value, text.Faint.Paint(text.Pad(kind, 9)) + label}), start
	}
	for _, file := range files {
		offer("file", file, text.Line(file), func() tea.Cmd { return m.startCall(f, Call{Function: f.key, Version: version, File: file}) })
	}
	if version == "" { // a request goes to whichever version answers it now
		requests := m.stream.of(f.key, maxRequestChoices, func(e *streamEntry) bool { return e.request != nil })
		for _, e := range slices.Backward(requests) {
			offer("request", e.request.ID, clock(e.at)+" "+e.request.target(), func() tea.Cmd { return m.replay(e.request) })
		}
	}
	for _, kind := range kinds {
		offer("built-in", kind, text.Line(kind), func() tea.Cmd { return m.startCall(f, Call{Function: f.key, Version: version, Kind: kind}) })
	}
	d.cursor = max(slices.IndexFunc(d.choices, func(c choice) bool { return c.value == f.lastEvent }), 0)
	d.accept = func(value string) tea.Cmd {
		m.dialog, f.lastEvent = nil, value
		return starts[value]()
	}
	m.dialog = d
}

// selectedRequest is the request under the Logs view's cursor, or else the function's
// last. If there is none, it says so.
func (m *model) selectedRequest(f *function) *Request {
	entries := m.stream.of(f.key, 1, func(e *streamEntry) bool { return e.request != nil })
	if e := m.stream.current(); m.inside(logsView) && e != nil {
		entries = []*streamEntry{e}
	}
	if len(entries) == 0 || entries[0].request == nil || m.local == nil {
		m.say(Notice{Level: Info, Message: "no request to replay: only those to the address of dev --local can be"})
		return nil
	}
	return entries[0].request
}

func (m *model) replaySelected(f *function) tea.Cmd {
	if r := m.selectedRequest(f); r != nil {
		return m.replay(r)
	}
	return nil
}

func (m *model) replay(r *Request) tea.Cmd {
	if m.local == nil {
		return m.notOffered()
	}
	m.stream.selected = nil // so that the answer comes into view
	m.say(Notice{r.Function, Info, "replaying " + r.Method + " " + r.Path})
	return m.call("replay", m.list.named(r.Function), func(ctx context.Context) error { return m.local.Replay(ctx, r.ID) })()
}

func (m *model) toggleReplayOnSave(f *function) tea.Cmd {
	if m.onSave != nil {
		m.onSave = nil
		m.local.ReplayOnSave("")
		m.say(Notice{Level: Info, Message: "saves no longer replay a request"})
	} else if m.onSave = m.selectedRequest(f); m.onSave != nil {
		r := m.onSave
		m.local.ReplayOnSave(r.ID)
		m.say(Notice{r.Function, Info, "each save now replays " + r.Method + " " + r.Path + "; S stops that"})
	}
	return nil
}
