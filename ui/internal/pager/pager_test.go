package pager

import (
	"strings"
	"testing"
)

func shows(t *testing.T, p *Pager, width int, want string) {
	t.Helper()
	if got := strings.Join(p.View(width, 2), "|"); got != want {
		t.Errorf("View() = %q, want %q", got, want)
	}
}

func TestNewLinesDoNotMoveWhatSomeoneScrolledUpToRead(t *testing.T) {
	p := &Pager{Follow: true, Limit: 5}
	p.Append("one wrapped", "two", "three", "four", "five")
	shows(t, p, 9, "four|five")
	p.Scroll(-1)
	p.Append("six")
	shows(t, p, 9, "three|four")
	p.Scroll(100)
	p.Append("seven")
	shows(t, p, 9, "six|seven")
	p.Scroll(-100)
	shows(t, p, 9, "three|four")
}

func TestChangedLinesAndAChangedWidthAreWrappedAgain(t *testing.T) {
	p := &Pager{}
	p.Set([]string{"one", "two wrapped", "three"})
	shows(t, p, 9, "one|two")
	p.Scroll(100)
	p.Set([]string{"one", "two wrapped", "3"})
	shows(t, p, 9, "  wrapped|3")
	shows(t, p, 20, "two wrapped|3")
	p.Set(nil)
	shows(t, p, 20, "")
}
