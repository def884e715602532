package ui

import (
	"errors"
	"fmt"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
)

func TestKeysCallTheirActions(t *testing.T) {
	for keys, want := range map[string][]string{
		"p":                                 {"push api false"},
		"j i":                               {"invoke orders"},
		"space":                             {"pause true"},
		"f y":                               {"push api true"},
		"P y":                               {"publish api"},
		"r y":                               {"rollback api"},
		"j r enter y":                       {"rollback orders"},
		"j r G enter y":                     {"rollback orders staging"},
		"G r y":                             {"rollback thumbs"},
		"a enter down enter enter y":        {"alias api live 6 100"},
		"a q j enter 3 enter 2 . 5 enter y": {"alias api qj 3 2.5"},

		// Nothing moves traffic or overwrites drift without a y.
		"f": nil, "P": nil, "r": nil, "f n": nil, "f f": nil, "P enter": nil, "r esc y": nil,
		"a enter enter enter enter": nil, "a enter esc y": nil,
		"a enter enter 0 enter y": nil, "a enter enter 101 enter y": nil, "a enter enter NaN enter y": nil,
		// Letters are text in a filter, and with no function there is nothing to act on.
		"/ p i q enter p f y": nil,
		"? p":                 nil,
	} {
		t.Run(keys, func(t *testing.T) {
			atPanel(t, 80, 24, func(t *testing.T, u *user) {
				u.start("api", "orders", "thumbs")
				thumbs := drifted("thumbs")
				thumbs.Aliases = map[string]Alias{}
				u.send(Event{Refresh: canary("orders")}, Event{Refresh: thumbs})
				u.press(keys)
				u.hasCalled(want...)
				equal(t, u.exit, nil)
			})
		})
	}
}

func TestAWrongShareIsExplainedAndCanBeMended(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.start("api")
		u.press("a enter enter 250 enter")
		u.sees("at most 100")
		u.press("backspace enter y")
		u.hasCalled("alias api live 7 25")
	})
}

func TestPastedTextIsNeverTakenForKeys(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.start("api", "orders")
		u.press("f")
		u.handle(tea.PasteMsg{Content: "y"})
		u.press("n /")
		u.handle(tea.PasteMsg{Content: "orders\n"})
		u.sees("▸ orders")
		u.hasCalled()
	})
}

func TestPauseResumes(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.send(Event{Session: &Session{Functions: []string{"api"}, Watch: "events", Paused: true}})
		u.sees("paused", "space resume")
		u.press("p space")
		u.hasCalled("push api false", "pause false")
	})
}

func TestStatusWatchAsksBeforeEveryAction(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.send(Event{Session: &Session{Functions: []string{"api"}, Watch: "events"}})
		u.press("space p n i n")
		u.hasCalled()
		u.press("p y")
		u.hasCalled("push api false")
	})
}

func TestASlowCloudBlocksNothingAndIsAskedOnce(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.actions.hang = true
		u.start("api", "orders")
		u.press("i i i")
		u.sees("the last invoke is not over yet")
		u.press("j i q")
		u.hasCalled("invoke api", "invoke orders")
		equal[tea.Msg](t, u.exit, tea.QuitMsg{})
	})
}

func TestAnActionsErrorIsShownAndKept(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.actions.err = errors.New("api: nothing to publish")
		u.start("api")
		u.press("P y")
		u.sees("\napi: nothing to publish")
		u.wait(time.Minute)
		u.sees("00:00:00 nothing to publish", "q quit")
	})
}

func TestARollbackSaysWhereItLeadsBeforeItIsAgreedTo(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.press("r")
		u.sees("Roll back api to", "\nlive goes from 7 to 3\n")
		u.press("n")

		u.actions.err = errors.New("api: nothing to roll back to")
		u.press("r y")
		u.sees("nothing to roll back to")
		u.hasCalled()

		u.actions.err, u.actions.hang = nil, true
		u.press("r")
		u.sees("asking the cloud")
		u.press("y")
		u.hasCalled("rollback api")
		lacks(t, u.screen(), "canceled")
	})
}

func TestFiveHundredFunctionsScrollAndFilter(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		var keys []string
		for i := range 500 {
			keys = append(keys, fmt.Sprintf("fn-%03d", i))
		}
		u.start(keys...)
		u.send(Event{Result: broken("fn-321")})
		u.sees("1 failed", "1/500")
		u.press("pgdown j")
		u.sees("▸ fn-007")
		u.press("G j")
		u.sees("▸ fn-499", "500/500")
		u.press("/ F N - 2 5 enter j")
		u.sees("▸ fn-251", "2/10")
		u.press("/ ctrl+u failed enter")
		u.sees("▸ fn-321", "1/1")
		u.press("esc")
		u.sees("▸ fn-321", "322/500")
		u.press("/ ?")
		u.sees("no function matches")
		lacks(t, u.screen(), "fn-")
	})
}

func TestLogsAreFollowedOnlyWhileOnScreen(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api", "mail", "orders")
		u.press("4 j j")
		u.wait(time.Second)
		u.hasCalled("logs orders")
		entry := Event{Log: &Log{Function: "orders", Version: "7", Message: "placed"}}
		u.send(entry, Event{Log: &Log{Function: "api", Version: "7", Message: "straggler"}})
		u.sees("placed")
		lacks(t, u.screen(), "straggler")

		u.press("left")
		u.hasCalled("stop logs orders")
		u.press("tab")
		u.send(entry) // from the call that has just ended
		u.wait(time.Second)
		lacks(t, u.screen(), "placed")
		u.resize(80, 5)
		u.hasCalled("logs orders", "stop logs orders")
	})
}

func TestLogsRecoverFromAnError(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.actions.err = errors.New("credentials have expired")
		u.start("api")
		u.press("4")
		u.wait(time.Second)
		u.sees("credentials have expired")
		u.actions.err = nil
		u.wait(time.Minute)
		u.hasCalled("logs api", "logs api")
		lacks(t, u.screen(), "expired")
	})
}

func TestTheDiffIsFetchedAgainOnlyWhenASideChanges(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.actions.diff = *pending("api")
		u.start("api")
		u.press("5")
		u.wait(time.Second)
		u.send(Event{Refresh: inSync("api")})
		u.wait(time.Second)
		u.hasCalled("diff api")
		u.sees(`+exec node\r`)
		u.send(Event{Result: released("api")})
		u.wait(time.Second)
		u.hasCalled("diff api")
	})
}
