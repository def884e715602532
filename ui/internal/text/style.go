package text

import "strings"

// Style is a look, as the parameters of an SGR sequence. Colours come from the
// terminal's own palette, which its theme has matched to its background, so
// nobody has to ask the terminal whether it is light or dark.
//
// Lip Gloss, and so Bubbles, is not used because importing it probes the terminal
// at start-up. Inside tmux that runs another process before every command: an empty
// Bubble Tea program took 7 ms to run there, and 20 ms with Bubbles 2.2 imported.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Reverse Style = "7"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

const reset = "\x1b[m"

// Paint returns s in the style. Styles may be nested.
func (st Style) Paint(s string) string {
	if st == Plain || s == "" {
		return s
	}
	set := "\x1b[" + string(st) + "m"
	return set + strings.ReplaceAll(s, reset, reset+set) + reset
}

// openStyles returns the sequences that are still in force at the end of s.
func openStyles(s string) string {
	var open []string
	for _, after := range strings.Split(s, "\x1b[")[1:] {
		if style, _, _ := strings.Cut(after, "m"); style == "" {
			open = nil
		} else {
			open = append(open, "\x1b["+style+"m")
		}
	}
	return strings.Join(open, "")
}
