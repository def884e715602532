// Package report turns facts and steps into the values that package ui shows. It is
// the only place that words a result.
package report

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// Stream sends events as work goes on. It is a [reconcile.Listener].
type Stream struct {
	send func(ui.Event)

	mu      sync.Mutex
	session ui.Session
}

// NewStream returns a stream that calls send, from several goroutines at once.
func NewStream(session ui.Session, send func(ui.Event)) *Stream {
	return &Stream{send: send, session: session}
}

// Emit sends an event, stamped with the present time unless it has one.
func (s *Stream) Emit(event ui.Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	s.send(event)
}

// Notify sends a notice about a function or, if that is empty, about none.
func (s *Stream) Notify(function string, level ui.Level, format string, args ...any) {
	s.Emit(ui.Event{Notice: &ui.Notice{Function: function, Level: level, Message: fmt.Sprintf(format, args...)}})
}

// Announce lets change edit the session, and emits it if that made a difference.
// change must replace slices rather than modify them.
func (s *Stream) Announce(change func(*ui.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.session
	change(&next)
	if !reflect.DeepEqual(next, s.session) {
		s.session = next
		s.Emit(ui.Event{Session: &next})
	}
}

// Connected adds the target's place to the session.
func (s *Stream) Connected(t deployer.Target) {
	place := ui.Place{Provider: string(t.Cloud), Account: t.Account, Region: t.Region}
	s.Announce(func(session *ui.Session) {
		if !slices.Contains(session.Places, place) {
			session.Places = append(slices.Clone(session.Places), place)
		}
	})
}

// Progress sends the stage that a function's work has reached.
func (s *Stream) Progress(function string, p deployer.Progress) {
	s.Emit(ui.Event{Progress: &ui.Progress{Function: function, Stage: p.Stage, Done: p.Done, Total: p.Total}})
}

// Waiting says why a function's work is held up.
func (s *Stream) Waiting(function, why string) { s.Notify(function, ui.Info, "%s", why) }

// Warn sends a warning that concerns no one function.
func (s *Stream) Warn(message string) { s.Notify("", ui.Warning, "%s", message) }

// Finished sends a function's result.
func (s *Stream) Finished(o reconcile.Outcome) { s.Emit(ui.Event{Result: new(Result(o))}) }
