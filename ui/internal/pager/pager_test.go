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
	p, lines := &Pager{Follow: true}, []string{"one wrapped", "two", "three", "four", "five", "six", "seven"}
	p.Set(lines[:5])
	shows(t, p, 9, "four|five")
	p.Scroll(-1)
	p.Set(lines[:6])
	shows(t, p, 9, "three|four")
	p.Scroll(100)
	p.Set(lines)
	shows(t, p, 9, "six|seven")
}

func TestAListScrollsJustEnoughToShowTheWholeOfItsCursorsItem(t *testing.T) {
	items := [][]string{{"a"}, {"b1", "b2"}, {"c"}, {"d1", "d2", "d3", "d4"}, {"e"}}
	var l List
	for _, step := range []struct {
		move int
		want string
	}{{0, "a|b1|b2"}, {1, "a|b1|b2"}, {1, "b1|b2|c"}, {1, "d1|d2|d3"}, {9, "d3|d4|e"}, {-2, "c|d1|d2"}, {-9, "a|b1|b2"}} {
		l.Move(step.move, len(items))
		if got := strings.Join(l.View(len(items), 3, func(i int) []string { return items[i] }), "|"); got != step.want {
			t.Errorf("at item %d: %q, want %q", l.Cursor(), got, step.want)
		}
	}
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
