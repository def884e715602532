package cmd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fnwatch/fnwatch/ui"
)

func TestAnOverfullBacklogKeepsHowThingsStandAndSaysWhatItDropped(t *testing.T) {
	b := newBacklog()
	session := ui.Event{Session: &ui.Session{Paused: true}}
	ready := ui.Event{Ready: true}
	api := ui.Event{Result: &ui.Result{Function: "api", Outcome: ui.Updated}}
	mail := ui.Event{Result: &ui.Result{Function: "mail", Outcome: ui.Failed}}
	last := ui.Event{Log: &ui.Log{Message: "the newest"}}
	for _, e := range []ui.Event{
		{Session: &ui.Session{}}, {Result: &ui.Result{Function: "api", Outcome: ui.Failed}}, mail, ready, session, api,
		{Log: &ui.Log{Message: strings.Repeat("x", maxBacklog)}}, last,
	} {
		b.add(e)
	}
	var shown []ui.Event
	b.deliver(func(e ui.Event) { shown = append(shown, e) })()

	if notice := shown[0].Notice; notice == nil || !strings.Contains(notice.Message, "3 events were dropped") {
		t.Errorf("the first event is %+v", shown[0])
	}
	if diff := cmp.Diff([]ui.Event{mail, ready, session, api, last}, shown[1:]); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}
