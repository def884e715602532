package dev

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/ui"
)

// A script alternates events, and the effects that the events before must have had.
type script []any

var (
	start    = time.Unix(0, 0)
	aSave    = asked{work{cause: save, changed: []string{"a.js"}}}
	aRescan  = rescans.ask()
	aLook    = looks.ask(make(waiter))
	in       = admitted{shared}
	deployed = pushed{result: ui.Result{Outcome: ui.Updated}}
	unsealed = pushed{result: deployed.result, wrote: true, later: plan.SealSave{}}
	pending  = looked{result: ui.Result{Outcome: ui.Pending}}
)

func builtAs(digest string) built   { return built{pkg: pkg{digest: digest}, at: start} }
func pressed(goal plan.Goal) asked  { return asked{work{cause: key, goal: goal}} }
func failure(text string) ui.Result { return ui.Result{Outcome: ui.Failed, Error: text} }

func halfWritten(after time.Duration) built {
	return built{pkg: pkg{digest: "B"}, at: start.Add(after), unsettled: true, removesFiles: func() bool { return true }}
}

// The rows of "Watching" in docs/deciding.md that are about one function. Each begins
// with A deployed.
func TestWhatDevDoes(t *testing.T) {
	for name, s := range map[string]script{
		"a save is built and pushed": {
			aSave, "enter shared", in, "build save [a.js]", builtAs("B"), "push B plan.Save", deployed, "show updated, leave"},
		"saves during a deploy make one more": {
			aSave, in, builtAs("B"), "enter shared, build save [a.js], push B plan.Save",
			aSave, asked{work{cause: save, changed: []string{"b.js"}}}, "",
			deployed, in, "show updated, leave, enter shared, build save [a.js b.js]"},
		"a save during a build may cancel it": {
			aSave, in, aSave, "enter shared, build save [a.js], overtake", heldUp{soon}, in, "leave, rest 100ms, enter shared, build save [a.js]"},
		"a direct save goes ahead of its own place in the queue": {
			aSave, asked{work{cause: save, lane: direct}}, "enter shared, enter direct", admitted{direct}, "build save [a.js]", in, "leave"},
		"git holds a save back": {
			aSave, in, heldUp{time.Second}, "enter shared, build save [a.js], leave, rest 1s", woke{}, in, "enter shared, build save [a.js]"},
		"a look at a held save compares the source": {
			aSave, in, heldUp{time.Second}, aLook, in, heldUp{time.Second}, "...look A held", pending, "refresh pending, release, leave, rest 1s"},
		"an editor's gap is waited out, for a while": {
			aSave, in, halfWritten(0), "...leave, rest 100ms", woke{}, in, halfWritten(maxGapWait), "...push B plan.Save"},
		"a failed build pushes nothing, and stays on show": {
			aSave, in, buildFailed{failure("syntax")}, "...show syntax, leave", aLook, in, looked{inSync: true}, "...refresh syntax, release, leave"},
		"an outage is said once, and retried ever later": {
			aSave, in, builtAs("B"), pushed{result: failure("down"), ending: mayPass}, "...show down, leave, rest 500ms",
			woke{}, in, builtAs("B"), pushed{result: failure("down"), ending: mayPass}, "enter shared, build retry [], push B plan.Save, leave, rest 1s"},
		"so are expired credentials, though their message gets shorter": {
			aSave, in, builtAs("B"), pushed{result: failure("sign in"), ending: mayPass}, "...show sign in, leave, rest 500ms",
			woke{}, in, builtAs("B"), pushed{result: failure("waiting"), ending: stillSignedOut}, "...push B plan.Save, leave, rest 1s"},
		"a paused command's own write is not pushed": {
			aSave, in, skipped{}, "enter shared, build save [a.js], leave"},
		"a save is sealed after its result, and after any later save": {
			aSave, in, builtAs("B"), aSave, unsealed, "...show updated, leave, enter shared", in, builtAs("C"), unsealed, "...show updated, seal", sealed{}, "leave"},
		"the retry of a forced push is not forced": {
			pressed(plan.Publish{}), admitted{direct}, builtAs("B"), "enter direct, build key [], push B plan.Publish",
			pushed{ending: mayPass}, woke{}, in, builtAs("B"), "...push B plan.Save"},
		"a refusal is tried again only after an edit": {
			aSave, in, builtAs("B"), pushed{result: failure("no room"), ending: refused}, aSave, in, builtAs("B"), "...build save [a.js], show no room, leave",
			aSave, in, builtAs("C"), "...push C plan.Save"},
		"or a change of the config": {
			aSave, in, builtAs("B"), pushed{ending: refused}, asked{work{cause: reconfig}}, in, builtAs("B"), "...push B plan.Save"},
		"a pause shows a save, and its end pushes it": {
			permitted{keysOnly}, aSave, in, builtAs("B"), pending, "...look B, refresh pending, leave", permitted{allowed}, in, builtAs("B"), "...push B plan.Save"},
		"a key pushes during a pause": {
			permitted{keysOnly}, pressed(plan.Save{}), admitted{direct}, builtAs("B"), "...push B plan.Save"},
		"a key that was waiting when the stage became protected": {
			pressed(plan.Publish{}), permitted{barred}, admitted{direct}, builtAs("B"), "enter direct, build key [], look B"},
		"a push that protection cut off is owed": {
			aSave, in, builtAs("B"), permitted{barred}, pushed{ending: interrupted}, pending, "...look B, refresh pending, leave", permitted{allowed}, "enter shared"},
		"each key gets its turn": {
			pressed(plan.Publish{}), pressed(plan.Save{}), admitted{direct}, builtAs("A"), "...push A plan.Publish", deployed, admitted{direct}, builtAs("A"), "...push A plan.Save"},
		"a rescan that finds nothing says nothing": {
			aRescan, in, builtAs("A"), "enter shared, build sweep [], leave"},
		"one that finds a change pushes it, and switches to polling": {
			aRescan, in, builtAs("B"), "enter shared, build sweep [], missed, push B plan.Save"},
		"the patrols pass a busy function by": {
			aSave, "enter shared", aRescan, aLook, "release"},
		"the call after a deploy holds nothing up": {
			aSave, in, builtAs("B"), pushed{result: deployed.result, invoke: &invoke{}}, "...show updated, invoke, leave"},
		"stopping frees the place, and whoever waits": {
			asked{work{cause: save, waiters: []waiter{make(waiter)}}}, in, stopped{}, "...leave, release", builtAs("B"), aSave, ""},
	} {
		t.Run(name, s.play)
	}
}

func (s script) play(t *testing.T) {
	now := state{good: pkg{digest: "A"}}
	var got []string
	for i, line := range s {
		want, isCheck := line.(string)
		if !isCheck {
			var effects []effect
			now, effects = next(now, line.(event))
			for _, e := range effects {
				got = append(got, describe(e))
			}
			continue
		}
		all := strings.Join(got, ", ")
		if end, partial := strings.CutPrefix(want, "..."); all != want && (!partial || !strings.HasSuffix(all, end)) {
			t.Fatalf("at %d: got %q, want %q", i, all, want)
		}
		got = nil
	}
}

func describe(e effect) string {
	said := func(r *ui.Result) string {
		if r.Error != "" {
			return r.Error
		}
		return string(r.Outcome)
	}
	switch e := e.(type) {
	case enter:
		return "enter " + []string{"shared", "direct"}[e.lane]
	case rest:
		return fmt.Sprint("rest ", e.wait)
	case build:
		return fmt.Sprint("build ", []string{"nothing", "sweep", "recheck", "retry", "save", "reconfig", "key"}[e.cause], " ", e.changed)
	case push:
		return fmt.Sprintf("push %s %T", e.digest, e.goal)
	case look:
		if e.held {
			return "look " + e.digest + " held"
		}
		return "look " + e.digest
	case show:
		if e.Refresh != nil {
			return "refresh " + said(e.Refresh)
		}
		return "show " + said(e.Result)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", e), "dev.")
}

func TestOnlyASaveToFewFunctionsIsDirect(t *testing.T) {
	routed := map[*worker][]string{}
	for range 1000 {
		routed[new(worker)] = []string{"shared.js"}
	}
	edited := new(worker)
	routed[edited] = []string{"shared.js", "own.js"}
	for w, todo := range saves(routed) {
		if (todo.lane == direct) != (w == edited) {
			t.Fatalf("a save of %v is in lane %d", todo.changed, todo.lane)
		}
	}
}
