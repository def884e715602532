package ui

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func logged(function, message string) Event {
	return Event{Time: time.Now(), Log: &Log{Function: function, Message: message}}
}

func TestLogsAreFollowedOnlyWhileOnScreenAndShownOnce(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api", "mail", "orders")
		u.press("4 j j")
		u.wait(time.Second)
		u.hasCalled("logs api,mail,orders")
		twice := logged("orders", "placed")
		u.send(twice, twice, logged("api", "greeted"))
		u.sees("orders placed", "api    greeted")

		u.press("s")
		u.wait(time.Second)
		u.hasCalled("stop logs api,mail,orders", "logs orders")
		u.send(twice, twice) // each call starts with the recent entries
		equal(t, strings.Count(u.screen(), "placed"), 2)
		lacks(t, u.screen(), "greeted")
		u.resize(80, 5)
		u.hasCalled("stop logs orders")
	})
}

func TestALargeProjectFollowsTheLogsNearTheSelection(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		var keys []string
		for i := range maxFollowed + 2 {
			keys = append(keys, fmt.Sprintf("fn-%02d", i))
		}
		u.start(keys...)
		u.press("G 4")
		u.wait(time.Second)
		u.hasCalled("logs fn-50,fn-51")
		u.sees("logs of 2 functions near the selection")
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

func TestTheStreamIsSearchedAndFilteredByLevel(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api", "mail")
		u.send(logged("api", "cost (net) is 3"), logged("mail", `{"level":"error","msg":"bounced","to":"a@example.com"}`), request("api", "1", "/gone", 404))
		u.press("4")
		u.sees("error bounced to=a@example.com", "POST /gone 404")
		u.press("/ ( N E T enter")
		u.sees("cost (net)")
		lacks(t, u.screen(), "bounced")

		u.press("esc L L")
		u.sees("warning and above", "bounced", "/gone")
		lacks(t, u.screen(), "cost")
		u.press("L")
		lacks(t, u.screen(), "/gone")
		u.press("L")
		u.sees("cost")
	})
}

func TestTheStreamHoldsStillUnderTheCursorUntilItFollowsAgain(t *testing.T) {
	atPanel(t, 80, 24, func(t *testing.T, u *user) {
		u.start("api")
		u.send(logged("api", "first"), logged("api", "second"))
		u.press("4 enter k")
		for i := range 50 {
			u.send(logged("api", fmt.Sprint("later ", i)))
		}
		u.sees("▸ 00:00:00 api first", "held")
		u.press("F")
		u.sees("later 49", "following")
		lacks(t, u.screen(), "first")
	})
}

func TestARequestIsOpenedAndReplayed(t *testing.T) {
	atPanel(t, 80, 24, func(_ *testing.T, u *user) {
		u.start("api", "mail")
		u.send(request("api", "1", "/a", 200), request("api", "2", "/b", 200), request("mail", "3", "/c", 200))
		u.press("R e / a enter 4 enter R k k enter")
		u.sees("POST /a", "Content-Type: application/json", `"items": 2`, `"ok": true`, "pricing 2 items")
		u.press("R")
		u.hasCalled("replay 2", "replay 1", "replay 3", "replay 1")

		u.actions.addresses = []string{"GET http://127.0.0.1:3000/b"}
		u.press("esc 1 S")
		u.sees("each save replays POST /b", "GET http://127.0.0.1:3000/b")
		u.press("S c enter")
		u.hasCalled("on save 2", "on save")
		u.sees("clipboard: http://127.0.0.1:3000/b")
	})
}
