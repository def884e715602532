// Package ignore matches paths against gitignore patterns.
package ignore

import (
	"path"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Pattern is one line of an ignore file.
type Pattern struct {
	// Text is the line as written, and Origin says where.
	Text, Origin string
	// Negated patterns bring a path back.
	Negated bool

	dirOnly  bool
	anchored bool     // matched against the whole path, not only the name
	segments []string // in the syntax of path.Match, or anyDepth
}

const anyDepth = "**"

// List is patterns in the order written.
type List []Pattern

// Compile reads patterns that all come from origin.
func Compile(origin string, lines ...string) List {
	var list List
	for _, line := range lines {
		if p, ok := compile(origin, line); ok {
			list = append(list, p)
		}
	}
	return list
}

// Match returns the last pattern that matches a slash-separated path, or nil.
// It does not consider the folders above the path.
func (l List) Match(name string, isDir bool) *Pattern {
	if len(l) == 0 {
		return nil
	}
	base := name[strings.LastIndexByte(name, '/')+1:]
	for i := len(l) - 1; i >= 0; i-- {
		p := &l[i]
		if p.dirOnly && !isDir {
			continue
		}
		if byPath := p.anchored && matchPath(p.segments, name); byPath || (!p.anchored && matchName(p.segments[0], base)) {
			return p
		}
	}
	return nil
}

// Covers reports whether the list selects a file or a folder above it.
func (l List) Covers(file string) bool {
	if len(l) == 0 {
		return false
	}
	for i := range len(file) {
		if file[i] != '/' {
			continue
		}
		if p := l.Match(file[:i], true); p != nil && !p.Negated {
			return true
		}
	}
	p := l.Match(file, false)
	return p != nil && !p.Negated
}

// String gives the pattern with its origin.
func (p Pattern) String() string { return p.Origin + ": " + p.Text }

// Sweeping reports whether the pattern matches whatever a file is called, as
// "src/**" does.
func (p Pattern) Sweeping() bool { return p.segments[len(p.segments)-1] == "*" }

var escapedLetter = lazy.Regexp(`(^|[^\\])\\[[:alnum:]]|\\$`)

// WindowsPath reports whether the pattern has a backslash that escapes nothing,
// and so was probably meant to separate folders.
func (p Pattern) WindowsPath() bool { return escapedLetter().MatchString(p.Text) }

func compile(origin, line string) (Pattern, bool) {
	line = trimSpaces(line)
	if line == "" || line[0] == '#' {
		return Pattern{}, false
	}
	p := Pattern{Text: line, Origin: origin}
	line, p.Negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	for _, segment := range split(strings.TrimPrefix(line, "/")) {
		if len(segment) > 1 && strings.Trim(segment, "*") == "" {
			segment = anyDepth
		}
		p.segments = append(p.segments, segment)
	}
	// A final "**" matches what is inside a folder, but not the folder.
	if last := len(p.segments) - 1; p.segments[last] == anyDepth {
		if p.anchored {
			p.segments = append(p.segments, "*")
		} else {
			p.segments[last] = "*"
		}
	}
	return p, true
}

// trimSpaces drops trailing spaces, unless a backslash escapes them.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

var namedClasses = map[string]string{
	"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "blank": " \t", "cntrl": "\x00-\x1f\x7f",
	"digit": "0-9", "graph": "!-~", "lower": "a-z", "print": " -~",
	"punct": "!-/:-@[-`{-~", "space": " \t-\r", "upper": "A-Z", "xdigit": "0-9a-fA-F",
}

// split cuts a glob at its slashes, and rewrites git's character classes for
// path.Match. A malformed glob stays malformed, and matches nothing, as in git.
func split(glob string) (segments []string) {
	var out strings.Builder
	class := -1 // where the open class's members start
	for i := 0; i < len(glob); i++ {
		c, rest := glob[i], glob[i+1:]
		switch {
		case c == '\\' && rest != "":
			out.WriteString(glob[i : i+2])
			i++
		case class < 0 && c == '[':
			out.WriteByte(c)
			if strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "^") {
				out.WriteByte('^')
				i++
			}
			class = i + 1
		case class < 0 && c == '/':
			segments = append(segments, out.String())
			out.Reset()
		case class < 0:
			out.WriteByte(c)
		case c == ']' && i > class:
			out.WriteByte(c)
			class = -1
		case c == ']', c == '-' && (i == class || strings.HasPrefix(rest, "]")):
			out.WriteString(`\` + string(c))
		case c == '[' && strings.HasPrefix(rest, ":"):
			name, _, closed := strings.Cut(rest[1:], ":]")
			if members, known := namedClasses[name]; closed && known {
				out.WriteString(members)
				i += len(name) + len("::]")
			} else {
				out.WriteByte(c)
			}
		default:
			out.WriteByte(c)
		}
	}
	return append(segments, out.String())
}

func matchName(glob, name string) bool {
	if suffix, ok := strings.CutPrefix(glob, "*"); ok && !strings.ContainsAny(suffix, `*?[\`) {
		return strings.HasSuffix(name, suffix)
	}
	ok, _ := path.Match(glob, name)
	return ok
}

// matchPath only ever backtracks to the latest "**", so no pattern is exponential.
func matchPath(globs []string, name string) bool {
	var retryGlobs []string
	var retryName string
	for name != "" {
		head, rest, _ := strings.Cut(name, "/")
		switch {
		case len(globs) > 0 && globs[0] == anyDepth:
			globs = globs[1:]
			retryGlobs, retryName = globs, name
		case len(globs) > 0 && matchName(globs[0], head):
			globs, name = globs[1:], rest
		case retryGlobs != nil:
			_, retryName, _ = strings.Cut(retryName, "/")
			globs, name = retryGlobs, retryName
		default:
			return false
		}
	}
	return len(globs) == 0
}
