package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	// reference matches the start of ${NAME} or ${NAME:-default}.
	reference = lazy.Regexp(`^\$\{([A-Za-z_]\w*)(\}|:-)`)

	errReference = errors.New("has a malformed variable; write ${NAME} or ${NAME:-default}, or $$ for a dollar")
)

// maxNesting bounds defaults within defaults, and so the depth of recursion.
const maxNesting = 16

// expand replaces ${NAME}, ${NAME:-default} and $$ in text. As in a shell, a
// default also stands in for an empty variable, and may hold variables itself.
// What a variable holds is never expanded again.
func expand(text string, lookup func(string) (string, bool)) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	e := expansion{rest: text, lookup: lookup}
	if err := e.scan(0, true); err != nil {
		return "", err
	}
	slices.Sort(e.unset)
	switch unset := slices.Compact(e.unset); {
	case len(unset) == 0:
		return e.out.String(), nil
	case unset[0] == stageVariable && len(unset) == 1:
		return "", errors.New("needs a stage for ${STAGE}; pass --stage, or write ${STAGE:-default}")
	case len(unset) == 1:
		return "", fmt.Errorf("needs the variable %s, which is not set; export it, or write ${%[1]s:-default}", unset[0])
	default:
		return "", fmt.Errorf("needs the variables %s, which are not set; export them, or write ${NAME:-default}", strings.Join(unset, ", "))
	}
}

type expansion struct {
	rest   string
	lookup func(string) (string, bool)
	out    strings.Builder
	unset  []string
}

// scan reads to the end of the text or, inside a default, past its closing brace.
// A default that is not used is only checked.
func (e *expansion) scan(depth int, used bool) error {
	for e.rest != "" {
		char, width := e.rest[0], 1
		switch {
		case char == '}' && depth > 0:
			e.rest = e.rest[1:]
			return nil
		case strings.HasPrefix(e.rest, "${"):
			if err := e.variable(depth, used); err != nil {
				return err
			}
			continue
		case strings.HasPrefix(e.rest, "$$"):
			width = 2
		}
		if used {
			e.out.WriteByte(char)
		}
		e.rest = e.rest[width:]
	}
	if depth > 0 {
		return errReference
	}
	return nil
}

func (e *expansion) variable(depth int, used bool) error {
	m := reference().FindStringSubmatch(e.rest)
	if m == nil || depth == maxNesting {
		return errReference
	}
	e.rest = e.rest[len(m[0]):]
	name, hasDefault := m[1], m[2] == ":-"
	var value string
	if used {
		var set bool
		if value, set = e.lookup(name); !set && !hasDefault {
			e.unset = append(e.unset, name)
		}
		e.out.WriteString(value)
	}
	if hasDefault {
		return e.scan(depth+1, used && value == "")
	}
	return nil
}
