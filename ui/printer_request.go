package ui

import (
	"encoding/json"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/ui/internal/logline"
)

// line names the function too, unless no route led to one.
func (r Request) line() string {
	if r.Function == "" {
		return r.headline()
	}
	return about(r.Function, r.headline())
}

// details are the function's logs, and then its error unless they tell of it.
func (r Request) details() []string {
	var lines []string
	for _, entry := range r.Logs {
		lines = append(lines, readable(entry))
	}
	if !strings.Contains(strings.Join(lines, "\n"), r.Error) {
		lines = append(lines, r.Error)
	}
	return blockLines(strings.Join(lines, "\n"))
}

// nodeError is how Lambda's Node.js runtime logs an error.
var nodeError = lazy.Regexp(`^(?:Invoke Error|Uncaught Exception) \t(\{.*)`)

// readable drops the time and the request id from a log entry, and spreads out a stack trace.
func readable(text string) string {
	entry := logline.Parse(text, "", "")
	var report struct{ Trace []string }
	if m := nodeError().FindStringSubmatch(entry.Message); m != nil && json.Unmarshal([]byte(m[1]), &report) == nil && len(report.Trace) > 0 {
		return strings.Join(report.Trace, "\n")
	}
	words := []string{entry.Message}
	for _, field := range entry.Fields {
		words = append(words, field.Key+"="+field.Value)
	}
	return strings.Join(words, " ")
}
