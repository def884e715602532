// Package logline finds the level, the message and the fields in an entry of a
// function's log, as Lambda's runtimes and the common logging libraries write them.
package logline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Level is how much an entry matters.
type Level int

// The levels, in rising order. An entry that names none is Info.
const (
	Debug Level = iota
	Info
	Warning
	Error
)

func (l Level) String() string { return [...]string{"debug", "info", "warning", "error"}[l] }

// levels holds the names that loggers and clouds use, and pino's numbers.
var levels = map[string]Level{
	"trace": Debug, "debug": Debug, "10": Debug, "20": Debug,
	"info": Info, "notice": Info, "30": Info,
	"warn": Warning, "warning": Warning, "40": Warning,
	"error": Error, "fatal": Error, "panic": Error, "critical": Error, "alert": Error, "emergency": Error, "50": Error, "60": Error,
}

// Entry is a log entry without the time and the request id that surround it.
type Entry struct {
	Level   Level
	Message string
	Fields  []Field // by key
	// Routine marks the lines that Lambda writes around each call that goes well.
	Routine bool
}

// Field is a value of a structured entry. A string is unquoted, and the rest is JSON.
type Field struct{ Key, Value string }

var (
	// Node's runtime writes "TIME ID LEVEL message", and Python's "[LEVEL] TIME ID message".
	lambdaStamp = lazy.Regexp(`^(?:\[([A-Z]+)\]\t)?[\d-]+T[\d:.]+Z\t[\w-]+\t(?:([A-Z]+)\t)?`)
	lambdaFrame = lazy.Regexp(`^(START|END|REPORT) RequestId: [\w-]+\s*`)
	billing     = lazy.Regexp(`\t(?:Billed Duration|Memory Size): [^\t]*`)
	// A level may lead the line, perhaps after a date and a time, or be a logfmt field.
	namedLevel = lazy.Regexp(`^[\d\s:/.,TZ+-]*\[?([A-Z]{4,9})\b|(?:^| )level=(\w+)`)
	crash      = lazy.Regexp(`^(?:Traceback \(most recent|panic: |(?:Uncaught )?[\w.]*(?:Error|Exception)(?: \[\w+\])?: )|Task timed out after|Runtime exited`)
)

// Parse reads an entry. The cloud may have given its severity, and a JSON object of
// fields, apart from its text.
func Parse(text, severity, fields string) Entry {
	text = strings.TrimRight(text, " \t\r\n")
	if frame := lambdaFrame().FindStringSubmatch(text); frame != nil {
		rest := strings.ReplaceAll(billing().ReplaceAllString(text[len(frame[0]):], ""), "\t", "  ")
		if strings.Contains(rest, "Status: ") {
			return Entry{Level: Error, Message: rest}
		}
		if frame[1] != "REPORT" {
			rest = ""
		}
		return Entry{Level: Debug, Message: rest, Routine: true}
	}

	stamped := ""
	if stamp := lambdaStamp().FindStringSubmatch(text); stamp != nil {
		text, stamped = text[len(stamp[0]):], stamp[1]+stamp[2]
	}
	e, values := Entry{Message: text}, object(fields)
	own := ""
	// Words may come before the JSON, as in Node's "Invoke Error {…}".
	start := max(strings.Index(text, `{"`), 0)
	if structured := object(text[start:]); len(structured) > 0 {
		maps.Copy(values, structured)
		e.Message = strings.TrimSpace(strings.TrimSpace(text[:start]) + " " + take(values, "message", "msg", "errorMessage"))
		if trace := take(values, "stack", "stackTrace", "trace"); trace != "" {
			e.Message += "\n" + traceLines(trace)
		}
		own = take(values, "level", "severity", "levelname")
		take(values, "time", "timestamp")
		take(values, "requestId", "AWSRequestId")
		if values["errorType"] != "" {
			own = cmp.Or(own, "error")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		e.Fields = append(e.Fields, Field{key, values[key]})
	}
	// The entry's own level comes first, as console.log stamps INFO on a JSON error too.
	e.Level = firstLevel(own, stamped, severity, guessLevel(e.Message))
	return e
}

// traceLines lays out a stack trace, which may be a JSON list of lines.
func traceLines(trace string) string {
	var lines []string
	if json.Unmarshal([]byte(trace), &lines) != nil {
		return trace
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, "\n")
	}
	return strings.Join(lines, "\n")
}

func firstLevel(names ...string) Level {
	for _, name := range names {
		if level, ok := levels[strings.ToLower(name)]; ok {
			return level
		}
	}
	return Info
}

func guessLevel(message string) string {
	if crash().MatchString(message) {
		return "error"
	}
	if named := namedLevel().FindStringSubmatch(message); named != nil {
		return named[1] + named[2]
	}
	return ""
}

// object returns the values of a JSON object, or none if text is anything else.
func object(text string) map[string]string {
	values := map[string]string{}
	var members map[string]json.RawMessage
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &members) != nil {
		return values
	}
	for key, member := range members {
		var value string
		if member[0] != '"' || json.Unmarshal(member, &value) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, member) // it has just been parsed
			value = compact.String()
		}
		values[key] = value
	}
	return values
}

// take removes the first of keys that is in values, and returns its value.
func take(values map[string]string, keys ...string) string {
	for _, key := range keys {
		if value, ok := values[key]; ok {
			delete(values, key)
			return value
		}
	}
	return ""
}
