package ui

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/ui/internal/logline"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// maxEntryBytes bounds each text that an entry of the stream keeps.
const maxEntryBytes = 8 << 10

// streamEntry is a log entry, a request or an invocation.
type streamEntry struct {
	at       time.Time
	function string
	level    logline.Level
	lines    []string // what the stream shows; never empty
	routine  bool     // left out of the overview

	// raw is a log entry or a response as it came, for when it is opened.
	raw     string
	request *Request
	// pass is the call to Logs that last sent a log entry, and zero for any other entry.
	pass int
	// found is whether the search matches it.
	found bool
}

var levelLabels = map[logline.Level]string{
	logline.Debug: text.Faint.Paint("debug"), logline.Warning: text.Yellow.Paint("warn"), logline.Error: text.Red.Paint("error"),
}

// logEntry returns nil for an entry that says nothing, such as Lambda's START.
func logEntry(at time.Time, l Log) *streamEntry {
	parsed := logline.Parse(shorten(l.Message, maxMessageBytes), l.Severity, l.Fields)
	e := &streamEntry{
		at: at, function: l.Function, level: parsed.Level, routine: parsed.Routine,
		raw: shorten(text.Join("\n", l.Message, l.Fields), maxEntryBytes),
	}
	if parsed.Routine {
		if parsed.Message == "" {
			return nil
		}
		e.lines = []string{text.Faint.Paint(text.Line(shorten(parsed.Message, maxEntryBytes)))}
		return e
	}
	e.lines = messageLines(shorten(parsed.Message, maxEntryBytes))
	if len(e.lines) == 0 {
		e.lines = []string{""}
	}
	parts, room := []string{levelLabels[parsed.Level], e.lines[0]}, maxEntryBytes
	for _, field := range parsed.Fields {
		if room -= len(field.Key) + len(field.Value); room < 0 {
			parts = append(parts, "…")
			break
		}
		parts = append(parts, text.Faint.Paint(text.Line(field.Key)+"=")+text.Line(field.Value))
	}
	e.lines[0] = text.Join(" ", parts...)
	return e
}

func requestEntry(at time.Time, r Request) *streamEntry {
	r.Path, r.Error = shorten(r.Path, maxEntryBytes), shorten(r.Error, maxEntryBytes)
	r.Body, r.Reply = shorten(r.Body, maxEntryBytes), shorten(r.Reply, maxEntryBytes)
	r.Logs = []string{shorten(joinLines(r.Logs), maxEntryBytes)}
	e := &streamEntry{at: at, function: r.Function, level: logline.Info, request: &r}
	e.lines = []string{text.Join(dot, r.headline(), text.Red.Paint(firstLine(r.Error)))}
	switch {
	case r.failed():
		e.level = logline.Error
	case r.Status >= http.StatusBadRequest:
		e.level = logline.Warning
	}
	return e
}

func responseEntry(at time.Time, r Response) *streamEntry {
	e := &streamEntry{at: at, function: r.Function, level: logline.Info, routine: true, raw: shorten(r.Body, maxEntryBytes)}
	e.lines = []string{"invoked" + dot + r.headline()}
	if r.Error != "" {
		e.level = logline.Error
	}
	return e
}

// inFull is what an entry shows when it is opened.
func (e *streamEntry) inFull() []string {
	lines := []string{clock(e.at) + " " + e.lines[0]}
	part := func(title string, content []string) {
		if len(content) > 0 {
			lines = slices.Concat(lines, []string{"", text.Bold.Paint(title)}, text.Indent("  ", content))
		}
	}
	r := e.request
	if r == nil {
		lines = append(lines, text.Indent(underClock, e.lines[1:])...)
		part("As it was written", laidOut(e.raw))
		return lines
	}
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			headers = append(headers, text.Faint.Paint(text.Line(name)+":")+" "+text.Line(value))
		}
	}
	part("Error", blockLines(r.Error))
	part("Headers", headers)
	part("Body", laidOut(r.Body))
	part("Reply", laidOut(r.Reply))
	part("Logs", blockLines(joinLines(r.Logs)))
	return lines
}

// laidOut splits a body into lines, indenting it if it is JSON.
func laidOut(body string) []string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(body), "", "  ") == nil {
		body = shorten(indented.String(), 4*maxMessageBytes)
	}
	return blockLines(body)
}

func joinLines(lines []string) string {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.TrimRight(line, "\n") + "\n")
	}
	return b.String()
}

// firstLine is the start of a message, safe to show.
func firstLine(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return text.Line(shorten(first, 1<<10))
}
