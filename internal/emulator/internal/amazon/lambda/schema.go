package lambda

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Lambda holds a request to the API's schema before anything else, and names every breach.

// breaches is a refusal of that kind.
type breaches []string

func (b breaches) Error() string { return b.Unwrap().Error() }

func (b breaches) Unwrap() error {
	count := "1 validation error"
	if len(b) > 1 {
		count = fmt.Sprint(len(b), " validation errors")
	}
	return wire.Errorf(http.StatusBadRequest, "ValidationException", "%s detected: %s", count, strings.Join(b, "; "))
}

func breach(field, value, constraint string) error {
	return breaches{fmt.Sprintf("Value '%s' at '%s' failed to satisfy constraint: %s", value, field, constraint)}
}

func violation(field, value, rule string) error { return breach(field, value, "Member must "+rule) }

func missingField(field string) error {
	return breaches{fmt.Sprintf("Value null at '%s' failed to satisfy constraint: Member must not be null", field)}
}

// firstFault returns all the breaches among errs as one, or else the first other error.
func firstFault(errs ...error) (first error) {
	var all breaches
	for _, err := range errs {
		if some, ok := errors.AsType[breaches](err); ok {
			all = append(all, some...)
		} else if first == nil {
			first = err
		}
	}
	if all != nil {
		return all
	}
	return first
}

// rule is a constraint on text, with the words that follow "Member must".
type rule struct {
	words string
	holds func(string) bool
}

// matching takes a pattern as the API's model spells it.
func matching(pattern string) rule {
	compiled := whole(pattern)
	return rule{"satisfy regular expression pattern: " + pattern, func(text string) bool { return compiled().MatchString(text) }}
}

func whole(pattern string) func() *regexp.Regexp { return lazy.Regexp("^(?:" + pattern + ")$") }

func oneOf(allowed ...string) rule {
	return rule{"satisfy enum value set: " + listText(allowed), func(text string) bool { return slices.Contains(allowed, text) }}
}

func atMost(length int) rule {
	return rule{fmt.Sprint("have length less than or equal to ", length), func(text string) bool { return utf8.RuneCountInString(text) <= length }}
}

func atLeast(length int) rule {
	return rule{fmt.Sprint("have length greater than or equal to ", length), func(text string) bool { return utf8.RuneCountInString(text) >= length }}
}

// present is named among a list's rules, and text never breaks it.
var present = rule{"not be null", func(string) bool { return true }}

func listText(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func checkText(field, value string, rules ...rule) error {
	var errs []error
	for _, r := range rules {
		if !r.holds(value) {
			errs = append(errs, violation(field, value, r.words))
		}
	}
	return firstFault(errs...)
}

// checkEach quotes the whole list and all its rules, whichever member breaks whichever rule.
func checkEach(field string, values []string, rules ...rule) error {
	if !slices.ContainsFunc(values, func(value string) bool { return checkText(field, value, rules...) != nil }) {
		return nil
	}
	return violation(field, listText(values), "satisfy constraint: "+ruleList(rules...))
}

func ruleList(rules ...rule) string {
	var words []string
	for _, r := range rules {
		words = append(words, "Member must "+r.words)
	}
	return listText(words)
}

func checkCount(field string, values []string, least, most int) error {
	switch {
	case len(values) < least:
		return violation(field, listText(values), atLeast(least).words)
	case len(values) > most:
		return violation(field, listText(values), atMost(most).words)
	}
	return nil
}

func checkRange(field string, value, least, most int) error {
	switch {
	case value < least:
		return violation(field, fmt.Sprint(value), fmt.Sprint("have value greater than or equal to ", least))
	case value > most:
		return violation(field, fmt.Sprint(value), fmt.Sprint("have value less than or equal to ", most))
	}
	return nil
}

// The parts of the model's patterns that recur.
const (
	regionPattern = `(eusc-)?[a-z]{2}((-gov)|(-iso([a-z]?)))?-[a-z]+-\d{1}`
	namePattern   = `[a-zA-Z0-9-_]+`
)
