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
		"e enter":                           {"call api@ events/order.json"},
		"e S q enter":                       {"call api@ sqs"},
		"e down enter e enter":              {"call api@ events/refund.json", "call api@ events/refund.json"},
		"v j i":                             {"call api@6"},
		"v k i":                             {"call api@7"}, // on the line of an alias
		"v g i":                             {"invoke api"},
		"v j e enter":                       {"call api@6 events/order.json"},
		"v j enter d":                       {"compare api 6"},
		"v j a enter enter y":               {"alias api live 6 100"},
		"e x y z enter":                     nil, "R": nil, "o": nil, "G v i": {"call thumbs@7"},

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
		u.press("space p n i n e enter n v i n")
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
		u.sees("▸ fn-016")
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

func TestCopyingHandsTheTerminalTheChosenAddress(t *testing.T) {
	const arn = "arn:aws:lambda:eu-west-1:012345678901:function:shop-api"
	for keys, want := range map[string]string{"c enter": arn, "c down enter": arn + ":live", "v j c": arn + ":6"} {
		atPanel(t, 80, 24, func(t *testing.T, u *user) {
			u.start("api")
			u.press(keys)
			equal(t, u.other[len(u.other)-1], tea.SetClipboard(want)())
		})
	}
}

func TestKeysThatNeedExtraActionsSaySoWithoutThem(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.model.extra = nil
		u.start("api", "mail")
		u.send(Event{Result: broken("api")}, request("api", "1", "/", 200))
		for _, keys := range []string{"e", "o", "v i", "d", "esc 7"} {
			u.press(keys)
			u.wait(feedDelay)
			u.sees("does not offer that")
		}
		u.press("4")
		u.wait(feedDelay)
		u.hasCalled("logs api")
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
