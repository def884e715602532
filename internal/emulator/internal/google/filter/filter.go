// Package filter evaluates the part of Google's list and logging filter
// language that deploy tools use: comparisons, AND, OR, NOT and parentheses.
package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Filter is a parsed filter.
type Filter struct{ test predicate }

// predicate judges a resource, given as decoded JSON.
type predicate func(resource any) bool

// Parse reads a filter. An empty one matches everything.
func Parse(text string) (Filter, error) {
	if strings.TrimSpace(text) == "" {
		return Filter{}, nil
	}
	p := parser{rest: text}
	test, err := p.conjunction(p.comparison)
	if err == nil && !p.atEnd() {
		err = fmt.Errorf("unexpected %q", p.rest)
	}
	return Filter{test}, err
}

// Match reports whether the JSON form of resource satisfies the filter.
func (f Filter) Match(resource json.Marshaler) bool {
	if f.test == nil {
		return true
	}
	var fields any
	data, err := resource.MarshalJSON()
	return err == nil && json.Unmarshal(data, &fields) == nil && f.test(fields)
}

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	and      = lazy.Regexp(`^AND\b`)
	or       = lazy.Regexp(`^OR\b`)
	not      = lazy.Regexp(`^(?:NOT\b|-)`)
	opening  = lazy.Regexp(`^\(`)
	closing  = lazy.Regexp(`^\)`)
	segment  = lazy.Regexp(`^(?:` + quoted + `|[\w-]+)`)
	dot      = lazy.Regexp(`^\.`)
	operator = lazy.Regexp(`^(?:>=|<=|!=|=~|[=:<>])`)
	literal  = lazy.Regexp(`^(?:` + quoted + `|[^\s()"]+)`)
)

type parser struct{ rest string }

func (p *parser) atEnd() bool { return strings.TrimSpace(p.rest) == "" }

// take consumes the next token if it is of the given kind.
func (p *parser) take(kind *regexp.Regexp) string {
	p.rest = strings.TrimSpace(p.rest)
	token := kind.FindString(p.rest)
	p.rest = p.rest[len(token):]
	return token
}

func (p *parser) text(kind *regexp.Regexp, what string) (string, error) {
	token := p.take(kind)
	switch {
	case token == "":
		return "", fmt.Errorf("expected %s at %q", what, p.rest)
	case token[0] == '"':
		return strconv.Unquote(token)
	}
	return token, nil
}

// conjunction is the outermost rule: in this language OR binds tighter than
// AND, and white space alone means AND.
func (p *parser) conjunction(leaf func() (predicate, error)) (predicate, error) {
	var terms []predicate
	for {
		term, err := p.disjunction(leaf)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
		if p.take(and()) == "" && (p.atEnd() || closing().MatchString(p.rest)) {
			return func(resource any) bool {
				return !slices.ContainsFunc(terms, func(t predicate) bool { return !t(resource) })
			}, nil
		}
	}
}

func (p *parser) disjunction(leaf func() (predicate, error)) (predicate, error) {
	var terms []predicate
	for {
		term, err := p.term(leaf)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
		if p.take(or()) == "" {
			return func(resource any) bool {
				return slices.ContainsFunc(terms, func(t predicate) bool { return t(resource) })
			}, nil
		}
	}
}

func (p *parser) term(leaf func() (predicate, error)) (predicate, error) {
	if p.take(not()) != "" {
		term, err := p.term(leaf)
		return func(resource any) bool { return !term(resource) }, err
	}
	if p.take(opening()) == "" {
		return leaf()
	}
	group, err := p.conjunction(leaf)
	if err == nil && p.take(closing()) == "" {
		err = errors.New("a parenthesis is not closed")
	}
	return group, err
}

// comparison reads `a.b = value`, where the value may be a group such as ("x" OR "y").
func (p *parser) comparison() (predicate, error) {
	var path []string
	for more := true; more; more = p.take(dot()) != "" {
		name, err := p.text(segment(), "a field name")
		if err != nil {
			return nil, err
		}
		path = append(path, name)
	}
	op, err := p.text(operator(), "a comparison")
	if err != nil {
		return nil, err
	}
	return p.term(func() (predicate, error) {
		want, err := p.text(literal(), "a value")
		if err != nil {
			return nil, err
		}
		field := path[len(path)-1]
		test, err := comparer(field, op, want)
		return func(resource any) bool {
			got, ok := lookup(resource, path)
			switch { // JSON leaves out a field that has its default value.
			case ok:
				return test(got)
			case field == "severity":
				return test("DEFAULT")
			}
			return want == "false" && test("false")
		}, err
	})
}

func lookup(resource any, path []string) (string, bool) {
	for _, name := range path {
		object, _ := resource.(map[string]any)
		if resource = object[name]; resource == nil {
			return "", false
		}
	}
	return fmt.Sprint(resource), true
}

var severities = []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}

// IsSeverity reports whether name is one of Cloud Logging's levels.
func IsSeverity(name string) bool { return slices.Contains(severities, name) }

func comparer(field, op, want string) (func(got string) bool, error) {
	order := func(got string) int { return strings.Compare(got, want) }
	switch {
	case op == ":":
		return func(got string) bool {
			return want == "*" || strings.Contains(strings.ToLower(got), strings.ToLower(want))
		}, nil
	case op == "=~":
		pattern, err := regexp.Compile(want)
		return pattern.MatchString, err
	case field == "severity":
		order = func(got string) int {
			return slices.Index(severities, got) - slices.Index(severities, strings.ToUpper(want))
		}
	case field == "timestamp" || field == "receiveTimestamp":
		bound, err := time.Parse(time.RFC3339Nano, want)
		if err != nil {
			return nil, fmt.Errorf("%s %q is not in RFC 3339 form", field, want)
		}
		order = func(got string) int {
			at, _ := time.Parse(time.RFC3339Nano, got)
			return at.Compare(bound)
		}
	}
	return func(got string) bool {
		switch c := order(got); {
		case c == 0:
			return op == "=" || op == "<=" || op == ">="
		case c < 0:
			return op[0] == '<' || op == "!="
		default:
			return op[0] == '>' || op == "!="
		}
	}, nil
}
