package text

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestWording(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Line("a\tb\r\n\x1b[2J\x00\x7f\u0085\u2066\xc3"), `a\tb\r\n\x1b[2J\x00\u007f\u0085\u2066\xc3`},
		{Line("café 世界 👩‍👩‍👧 \ufffd"), "café 世界 👩‍👩‍👧 \ufffd"},
		{Exact("a\tb\r\n"), "a\tb\\r\n"},
		{Block("a\r\nb\rc\r\n\n"), "a\nb\\rc"},
		{Fit("世界世界", 6), "世界… "},
		{Spread("left side", "right", 11), "left… right"},
		{Duration(1250 * time.Millisecond), "1.2s"},
		{Duration(95500 * time.Millisecond), "1m35s"},
		{Ago(-time.Minute), "just now"},
		{Ago(50 * time.Hour), "2d ago"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestEachWrappedRowKeepsItsStyleToItself(t *testing.T) {
	want := []string{"\x1b[31mone two\x1b[m", "  \x1b[31mthree\x1b[m", "  four"}
	if diff := cmp.Diff(want, Wrap(10, Red.Paint("one two three")+" four")); diff != "" {
		t.Error(diff)
	}
}

func TestWrappingFitsAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOf(rapid.SampledFrom([]rune("ab -\t世é"))).Draw(t, "line")
		width := rapid.IntRange(4, 20).Draw(t, "width")
		rows := Wrap(width, line)
		for _, row := range rows {
			if ansi.StringWidth(row) > width {
				t.Fatalf("too wide: %q", rows)
			}
		}
		squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
		if squeeze(strings.Join(rows, "")) != squeeze(line) {
			t.Fatalf("changed: %q", rows)
		}
	})
}
