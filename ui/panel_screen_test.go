package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

func save(function string) Event {
	return Event{Progress: &Progress{Function: function, Stage: "build", Files: []string{"index.js"}}}
}

// openShop fills the panel with functions in every state, and takes a save of
// api as far as its upload.
func (u *user) openShop() {
	u.actions.diff = *pending("api")
	u.start("api", "mail", "orders", "reports", "search", "thumbs", "users")
	u.send(Event{Result: broken("mail")}, Event{Refresh: canary("orders")}, Event{Refresh: drifted("reports")})
	u.wait(time.Minute)
	u.send(save("api"))
	u.wait(40 * time.Millisecond)
	u.send(Event{Progress: &Progress{Function: "api", Stage: "upload", Done: 1 << 20, Total: 4 << 20}})
	u.wait(800 * time.Millisecond)
}

func (u *user) finishSave() {
	u.send(Event{Result: released("api")}, Event{Response: &Response{Function: "api", Version: "8", Body: `{"statusCode":200,"body":"hello"}`, Milliseconds: 12}})
	u.wait(feedDelay)
	u.send(Event{Log: &Log{Function: "api", Version: "8", Message: "START RequestId: 6f1c\n"}}, Event{Log: &Log{Function: "api", Version: "8", Message: "2000-01-01T00:01:00.000Z\t6f1c\tINFO\tgreeting a customer\n"}})
	u.send(
		request("api", "1", "/orders/7", 200),
		Event{Log: &Log{Function: "orders", Message: `{"level":"warn","msg":"stock is low","order":7}`}},
		request("search", "2", "/search?q=tea", 502),
	)
	u.wait(12 * time.Second)
}

type stop struct{ name, keys string }

var tour = []stop{
	{"after a save", ""},
	{"activity", "2"},
	{"versions", "3"},
	{"logs", "4"},
	{"searching the logs", "enter / o r d e r enter k"},
	{"a request", "enter"},
	{"diff", "esc esc esc 5"},
	{"response", "6"},
	{"settings", "7"},
	{"a version", "v j enter"},
	{"a comparison", "d"},
	{"choosing an event", "esc esc 1 e"},
	{"copying", "esc c"},
	{"build error", "esc j"},
	{"choosing a version", "j a enter"},
	{"confirming a canary", "enter down down enter"},
	{"drift", "n j"},
	{"failing calls", "j"},
	{"filter", "/ e r"},
	{"help", "esc ?"},
}

func TestGoldenViews(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {200, 50}} {
		atPanel(t, size[0], size[1], func(t *testing.T, u *user) {
			u.openShop()
			views := "-- uploading --\n" + u.screen()
			u.finishSave()
			for _, stop := range tour {
				u.press(stop.keys)
				u.wait(feedDelay)
				views += "-- " + stop.name + " --\n" + u.screen()
			}
			golden(t, fmt.Sprintf("panel-%dx%d", size[0], size[1]), views)
		})
	}
}

func TestEveryViewFitsEveryWindow(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.openShop()
		u.finishSave()
		u.send(Event{Notice: &Notice{"api", Info, strings.Repeat("世界👩‍👩‍👧", 40)}})
		for _, stop := range append(slices.Clip(tour), stop{"zoomed logs", "esc 4 enter"}) {
			u.press(stop.keys)
			for _, width := range []int{1, 2, 9, 40, 76, 160} {
				for _, height := range []int{1, 2, 3, 9, 24} {
					u.resize(width, height)
					rows := strings.Split(u.model.View().Content, "\n")
					equal(t, len(rows), height)
					for _, row := range rows {
						if ansi.StringWidth(row) > width {
							t.Errorf("%s at %dx%d: too wide: %q", stop.name, width, height, row)
						}
					}
				}
			}
		}
	})
}

func TestASaveShowsItsVersionAliasResponseAndLogsWithNoKeyPressed(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("a", "aa", "api", "b", "c", "d", "e")
		for range 30 {
			u.send(save("api"), Event{Result: broken("api")})
		}
		u.send(save("api"))
		u.finishSave()
		u.sees("▸ api", "saved index.js", "version 8 · live → 8", `"body":"hello"`, "greeting a customer")
	})
}

func TestASaveDoesNotMoveTheSelectionFromUnderAKey(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.start("api", "mail", "orders")
		u.press("j")
		u.send(save("orders"))
		u.press("p")
		u.hasCalled("push mail false")

		u.press("r")
		u.wait(time.Minute)
		u.send(save("api"))
		u.sees("▸ mail")
	})
}

func TestABuildErrorStaysUntilTheNextGoodResult(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.send(save("api"), Event{Result: broken("api")})
		u.wait(time.Hour)
		u.send(Event{Refresh: inSync("api")})
		u.sees("1 failed", `expected ";"`)
		u.send(save("api"))
		u.sees(`expected ";"`)
		u.send(Event{Result: released("api")})
		lacks(t, u.screen(), `expected ";"`)
	})
}

func TestABuildErrorThatIsMendedWhilePausedGoes(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.send(save("api"), Event{Result: broken("api")}, save("api"), Event{Refresh: pending("api")})
		u.sees("1 pending")
		lacks(t, u.screen(), `expected ";"`)
	})
}

func TestASmallWindowShowsTwelveFunctionsWithWholeNamesAndAliases(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		keys := []string{"api"}
		for i := range 29 {
			keys = append(keys, fmt.Sprintf("orders-export-nightly-%02d", i))
		}
		u.start(keys...)
		u.send(Event{Refresh: canary(keys[1])})
		rows := func() int { return strings.Count(u.screen(), " in sync    ") }
		equal(t, rows(), 15)

		u.send(save("api"))
		u.finishSave()
		equal(t, rows(), 12)
		u.sees(keys[11]+" in sync", "live→6:90%,7:10%", `"body":"hello"`)
		u.resize(57, 24)
		u.sees(keys[1] + " in sync    live→6:90%,7:10% +1")
	})
}

func TestHealthShowsTheLastCallAndRecentErrorsUntilTheCodeChanges(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api", "mail")
		thrown := Event{Response: &Response{Function: "api", Error: "TypeError", Body: `{"errorMessage":"x is undefined"}`}}
		u.send(thrown, request("api", "1", "/", 404), thrown)
		u.sees("failing ×2", "1 failing", "2 of the last 3 failed", "TypeError: x is undefined")
		u.press("/ failing enter")
		lacks(t, u.screen(), "mail")
		u.press("esc o")
		u.hasCalled(`edit api {"errorMessage":"x is undefined"}`)

		u.send(request("api", "2", "/", 200), Event{Log: &Log{Function: "mail", Message: "refused", Severity: "ERROR"}})
		u.sees("ok, 2 err", " 1 err")
		u.send(Event{Result: released("api")})
		lacks(t, u.screen(), "2 err")
	})
}

func TestThePanelShowsWhoDeployedAndHowTheGateWent(t *testing.T) {
	atPanel(t, 120, 24, func(_ *testing.T, u *user) {
		theirs := inSync("api")
		theirs.Record = &Deployment{Kind: "push", By: "ci <ci@example.com>", Commit: "4be1c07a55", Time: published}
		u.send(devSession("api"), Event{Refresh: theirs})
		u.send(Event{Progress: &Progress{Function: "api", Stage: "canary", Detail: "10% for 1m more, 41 calls, 2 errors"}})
		u.sees("41 calls, 2 errors")

		refused := broken("api")
		refused.Checks = []ReleaseCheck{{Check: "GET /health", Body: "no table", Logs: "TABLE is not set"}}
		u.send(Event{Result: refused})
		u.sees("ci 4be1c07a 7h ago", "ci <ci@example.com> · commit 4be1c07a", "check GET /health: failed", "no table", "TABLE is not set")
	})
}

func TestAResultKeepsTheReleaseLastSeen(t *testing.T) {
	atPanel(t, 120, 24, func(t *testing.T, u *user) {
		u.send(devSession("api"), Event{Refresh: canary("api")}, Event{Result: broken("api")})
		u.press("3")
		u.sees("live → 6 (90%), 7 (10%)", "90c2aa15", "7h ago 2.3s")

		gone := inSync("api")
		gone.Aliases = map[string]Alias{}
		u.send(Event{Refresh: gone})
		lacks(t, u.screen(), "live")
	})
}

func TestUnpublishedCodeIsNotShownUnderAnOldVersion(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.start("api")
		u.send(Event{Result: broken("api")})
		u.sees("Release  version 7")
		u.send(Event{Result: &Result{Function: "api", Outcome: Updated, Digest: newDigest, DeployedDigest: newDigest}})
		u.sees("Release  live → 7")
	})
}

func TestTheHeaderAgesAndShowsAStandingProblem(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.sees("not checked yet")
		u.start("api", "mail")
		u.wait(3 * time.Minute)
		troubled := devSession("api", "mail")
		troubled.Session.Problem = "fnwatch.yaml:4: unknown key"
		u.send(Event{Result: broken("api")}, troubled)
		u.sees("checked 3m ago", "fnwatch.yaml:4: unknown key")

		u.send(devSession("mail"), Event{Refresh: inSync("mail")})
		u.sees("checked just now", "▸ mail")
		lacks(t, u.screen(), "api")
		lacks(t, u.screen(), "unknown key")
	})
}

func TestAnIdlePanelRarelyWakesAndCallsNothing(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.send(save("api"))
		u.wait(time.Second)
		u.send(Event{Result: released("api")})
		u.draws = 0
		u.wait(time.Minute)
		if u.draws > 14 {
			t.Errorf("drew %d times in an idle minute", u.draws)
		}
		u.hasCalled()
	})
}

func TestThePanelShowsControlSequencesAsText(t *testing.T) {
	atPanel(t, 200, 60, func(t *testing.T, u *user) {
		u.actions.diff = controlled(Pending)
		u.send(controlledEvents()...)
		for _, keys := range []string{"", "2", "3", "4", "enter k enter", "esc j enter", "esc esc 5", "6", "7", "c", "esc e", "esc v enter", "d", "esc esc a", "enter", "enter", "enter", "n r", "n f"} {
			u.press(keys)
			u.wait(feedDelay)
			u.send(Event{Log: &Log{Function: controls, Version: controls, Message: controls}})
			harmless(t, u.model.View().Content)
		}
		u.actions.err = errors.New(controls)
		u.press("y")
		harmless(t, u.model.View().Content)
	})
}

func TestALongSessionKeepsBoundedMemory(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.press("4")
		u.wait(feedDelay)
		var flood []Event
		for i := range 2 * maxEntries {
			flood = append(flood, Event{Log: &Log{Function: "api", Message: fmt.Sprint("line ", i)}}, Event{Notice: &Notice{"api", Info, "again"}})
		}
		u.send(flood...)
		u.sees("line 3999")
		u.press("enter g")
		u.sees("line 2000\n", "1999 later")
		equal(t, len(u.model.list.selected.activity), maxActivity)

		u.send(Event{Log: &Log{Function: "api", Message: strings.Repeat("世", maxEntryBytes)}})
		u.press("G enter G")
		u.sees("(16 KiB more)")
		equal(t, utf8.ValidString(u.model.View().Content), true)
		u.press("esc")

		u.send(Event{Response: &Response{Function: "api", Body: strings.Repeat("x", 6<<20)}})
		u.press("6 G")
		u.sees("(5.9 MiB more)")
	})
}

func BenchmarkDrawing500Functions(b *testing.B) {
	m := newModel(b.Context(), nil, nil)
	m.width, m.height = 160, 50
	for i := range 500 {
		m.record(Event{Time: time.Now(), Refresh: canary(fmt.Sprint("fn-", i))})
	}
	m.list.refilter()
	for b.Loop() {
		m.View()
	}
}
