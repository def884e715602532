package ui

import (
	"fmt"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// recentCalls is how many of a function's calls its health goes by.
const recentCalls = 20

// health is how a function's calls have gone since it was last changed. It knows
// only of the calls and log entries that the panel has seen, and asks the cloud nothing.
type health struct {
	since  time.Time
	calls  []call // oldest first
	logged int    // errors in the log
}

type call struct {
	at      time.Time
	failure string // one line that is safe to show, or empty if the call went well
	detail  string // the whole error, which may name a file
}

func (h *health) add(c call) {
	h.calls = append(h.calls[max(len(h.calls)+1-recentCalls, 0):], c)
}

func (h *health) addLoggedError(at time.Time) {
	if !at.Before(h.since) {
		h.logged++
	}
}

// failing reports whether the last call failed.
func (h *health) failing() bool {
	return len(h.calls) > 0 && h.calls[len(h.calls)-1].failure != ""
}

func (h *health) failures() []call {
	return slices.DeleteFunc(slices.Clone(h.calls), func(c call) bool { return c.failure == "" })
}

// cell is the health in at most eleven cells.
func (h *health) cell() string {
	errors := len(h.failures())
	if errors == 0 {
		errors = min(h.logged, 99)
	}
	switch {
	case h.failing() && errors == 1:
		return text.Red.Paint("failing")
	case h.failing():
		return text.Red.Paint(fmt.Sprintf("failing ×%d", errors))
	case len(h.calls) > 0 && errors > 0:
		return text.Yellow.Paint(fmt.Sprintf("ok, %d err", errors))
	case len(h.calls) > 0:
		return text.Green.Paint("ok")
	case errors > 0:
		return text.Yellow.Paint(fmt.Sprintf("%d err", errors))
	}
	return text.Faint.Paint("-")
}

// lines describe the recent errors, if there are any.
func (h *health) lines() []string {
	failures := h.failures()
	if len(failures) == 0 {
		if h.logged == 0 {
			return nil
		}
		return []string{text.Yellow.Paint(counted(h.logged, "error") + " in the log")}
	}
	summary := text.Yellow.Paint("the last call went well")
	if h.failing() {
		summary = text.Red.Paint("the last call failed")
	}
	if len(h.calls) > 1 {
		summary += dot + fmt.Sprintf("%d of the last %d failed", len(failures), len(h.calls))
	}
	lines := []string{summary}
	slices.Reverse(failures)
	failures = slices.CompactFunc(failures, func(a, b call) bool { return a.failure == b.failure })
	for _, c := range failures[:min(len(failures), 3)] {
		lines = append(lines, clock(c.at)+" "+c.failure)
	}
	return lines
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
