// Package route reads API Gateway's route keys, and picks the one that serves a request.
//
// It does not use [net/http.ServeMux], which refuses pairs that API Gateway accepts and ranks,
// such as "GET /a/{x}" beside "GET /{y}/b".
package route

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	// Default is the route that takes what no other does.
	Default Route = "$default"

	anyMethod = "ANY"
)

// Route is a valid route key: "GET /orders/{id}", "ANY /files/{proxy+}" or [Default].
type Route string

var (
	methods  = []string{anyMethod, "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	variable = lazy.Regexp(`^\{[\w.-]+\+?\}$`)
)

// Parse reads a route. A path alone takes any method. The error completes a sentence that starts
// with the route's name.
func Parse(text string) (Route, error) {
	words := strings.Fields(text)
	switch {
	case slices.Equal(words, []string{string(Default)}):
		return Default, nil
	case len(words) == 1:
		words = []string{anyMethod, words[0]}
	}
	if len(words) != 2 || !slices.Contains(methods, strings.ToUpper(words[0])) || !strings.HasPrefix(words[1], "/") {
		return "", errors.New(`must be a method and a path, such as "GET /orders/{id}" or "ANY /files/{proxy+}", or "$default"`)
	}
	segments := split(words[1])
	for i, segment := range segments {
		switch {
		case strings.ContainsAny(segment, "?#"):
			return "", errors.New("cannot hold a query; give the path alone")
		case strings.ContainsAny(segment, "{}*") && !variable().MatchString(segment), strings.HasPrefix(segment, ":"):
			return "", errors.New("must write a variable as a whole segment, {id}, or as {proxy+} for the rest of the path")
		case kindOf(segment) == greedy && i < len(segments)-1:
			return "", errors.New("can have a greedy variable such as {proxy+} only at the end")
		}
	}
	return Route(strings.ToUpper(words[0]) + " /" + strings.Join(segments, "/")), nil
}

// Method returns the route's method, which may be ANY.
func (r Route) Method() string {
	if r == Default {
		return anyMethod
	}
	method, _, _ := strings.Cut(string(r), " ")
	return method
}

// Path returns the route's path, with its variables. That of [Default] is empty.
func (r Route) Path() string {
	_, path, _ := strings.Cut(string(r), " ")
	return path
}

// Shape is equal for two routes that take the same requests.
func (r Route) Shape() string {
	segments := split(r.Path())
	for i, segment := range segments {
		switch kindOf(segment) {
		case single:
			segments[i] = "{}"
		case greedy:
			segments[i] = "{+}"
		}
	}
	method, _, _ := strings.Cut(string(r), " ")
	return method + " /" + strings.Join(segments, "/")
}

// match reports whether r takes a request for an escaped path, and returns its decoded variables.
func (r Route) match(method, path string) (variables map[string]string, ok bool) {
	if r == Default {
		return nil, true
	}
	if r.Method() != anyMethod && r.Method() != method {
		return nil, false
	}
	want, got := split(r.Path()), split(path)
	for i, segment := range want {
		if i == len(got) {
			return nil, false
		}
		if kindOf(segment) == greedy {
			got = append(got[:i], strings.Join(got[i:], "/"))
		}
		value, err := url.PathUnescape(got[i])
		switch {
		case err != nil, kindOf(segment) == literal && value != segment:
			return nil, false
		case kindOf(segment) != literal:
			if variables == nil {
				variables = map[string]string{}
			}
			variables[strings.Trim(segment, "{+}")] = value
		}
	}
	return variables, len(got) == len(want)
}

// Pick returns the route that API Gateway gives a request to, or "" if none takes it.
func Pick(routes []Route, method, path string) (best Route, variables map[string]string) {
	for _, r := range routes {
		if best != "" && compare(r, best) >= 0 {
			continue
		}
		if found, ok := r.match(method, path); ok {
			best, variables = r, found
		}
	}
	return best, variables
}

// compare orders routes by their precedence:
// whole paths, then greedy ones, then [Default]. Within each, fixed text comes before a variable,
// from the left, and then a named method before ANY.
func compare(a, b Route) int {
	return cmp.Or(
		last(a == Default, b == Default),
		last(strings.HasSuffix(string(a), "+}"), strings.HasSuffix(string(b), "+}")),
		slices.CompareFunc(split(a.Path()), split(b.Path()), func(a, b string) int { return cmp.Compare(kindOf(a), kindOf(b)) }),
		last(a.Method() == anyMethod, b.Method() == anyMethod),
	)
}

// last sorts that of which a condition holds after that of which it does not.
func last(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// kind is what a segment of a route is, from the most particular to the least.
type kind int

const (
	literal kind = iota
	single
	greedy
)

func kindOf(segment string) kind {
	switch {
	case strings.HasSuffix(segment, "+}"):
		return greedy
	case strings.HasPrefix(segment, "{"):
		return single
	}
	return literal
}

func split(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}
