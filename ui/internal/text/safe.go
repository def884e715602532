// Package text makes strings fit for a terminal: harmless, styled and sized.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line spells out everything in s that a terminal would obey, line breaks and
// tabs included.
func Line(s string) string { return escape(s, "") }

// Exact is like [Line], but keeps line feeds and tabs. Applied to encoded JSON,
// it leaves the value as it was.
func Exact(s string) string { return escape(s, "\n\t") }

// Block is like [Exact] for prose, in which CRLF is an ordinary line break and
// final line breaks mean nothing.
func Block(s string) string {
	return Exact(strings.TrimRight(strings.ReplaceAll(s, "\r\n", "\n"), "\n"))
}

func escape(s, keep string) string {
	var b strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		obeyed := isControl(r) && !strings.ContainsRune(keep, r)
		if invalid || obeyed {
			b.WriteString(s[copied:i])
			copied = i + size
			switch short := strings.IndexRune("\n\r\t", r); {
			case short >= 0:
				b.WriteString(`\` + "nrt"[short:short+1])
			case invalid || r < ' ':
				fmt.Fprintf(&b, `\x%02x`, s[i])
			default: // may stand raw in a JSON string, so it gets JSON's spelling
				fmt.Fprintf(&b, `\u%04x`, r)
			}
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return b.String() + s[copied:]
}

func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
