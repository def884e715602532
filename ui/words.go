package ui

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/size"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// The words files hold the wording that the printer and the panel share. All that
// they return is safe to show, and may be styled.

const (
	dot = " · "

	// shortList is how many items of a list fit in a glance.
	shortList = 10
	wholeList = math.MaxInt

	dateAndTime = "2006-01-02 15:04"
)

func (o Outcome) style() text.Style {
	switch o {
	case Created, Updated, Built:
		return text.Green
	case Drifted:
		return text.Magenta
	case Failed:
		return text.Red
	case Pending:
		return text.Yellow
	}
	return text.Plain
}

func (o Outcome) inSync() bool {
	return o == Created || o == Updated || o == Unchanged
}

// state names where an outcome leaves a function.
func (o Outcome) state() string {
	if o.inSync() {
		return "in sync"
	}
	return string(o)
}

func (l Level) style() text.Style {
	switch l {
	case Warning:
		return text.Yellow
	case Error:
		return text.Red
	}
	return text.Plain
}

func shortDigest(digest string) string {
	return text.Line(digest[:min(len(digest), 8)])
}

func milliseconds(n int64) string {
	return text.Duration(time.Duration(n) * time.Millisecond)
}

func percent(share float64) string {
	return strconv.FormatFloat(math.Round(share*100)/100, 'f', -1, 64) + "%"
}

// labelled is value after its label, or nothing if there is no value.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + text.Line(value)
}

// bracketed is s in brackets, or nothing if there is no s.
func bracketed(s string) string {
	if s == "" {
		return ""
	}
	return "(" + s + ")"
}

// blockLines splits a message into lines.
func blockLines(message string) []string {
	if message == "" {
		return nil
	}
	return strings.Split(text.Block(message), "\n")
}

// cut keeps the first limit items and counts the rest.
func cut(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// listed names the first limit items on one line.
func listed(items []string, limit int) string {
	return text.Line(strings.Join(cut(items, limit), ", "))
}

func (s Session) stage() string {
	if s.Local {
		return text.Join(dot, labelled("stage", s.Stage), "local cloud")
	}
	return labelled("stage", s.Stage)
}

func (p Place) words() string {
	return text.Line(text.Join(" ", p.Provider, p.Account, p.Region))
}

// mode says what becomes of a save.
func (s Session) mode() string {
	switch {
	case s.Paused:
		return "paused"
	case s.Watch == "":
		return ""
	case !s.Deploys:
		return "not pushing " + bracketed(text.Line(s.Watch))
	}
	return "watching " + bracketed(text.Line(s.Watch))
}

// transfer is how far an upload has come, or nothing outside one.
func (p Progress) transfer() string {
	if p.Total <= 0 {
		return ""
	}
	return text.Bar(p.Done, p.Total, 16) + " " + size.Format(p.Done) + " of " + size.Format(p.Total)
}

// deployed is the digest that the cloud holds, if the result tells.
func (r Result) deployed() string {
	if r.Outcome.inSync() {
		return cmp.Or(r.DeployedDigest, r.Digest)
	}
	return r.DeployedDigest
}

// deployedLabel is the cloud's name for the code that a push replaces.
func (r Result) deployedLabel() string {
	if r.Provider == "aws" {
		return "$LATEST"
	}
	return "deployed"
}

// verdict is word, for the outcome, followed by what changes: "updated (code, version)".
func (r Result) verdict(word string) string {
	changes := make([]string, len(r.Changes))
	for i, change := range r.Changes {
		changes[i] = string(change)
	}
	return text.Join(" ", r.Outcome.style().Paint(word), bracketed(listed(changes, wholeList)))
}

// headline is a result on one line, with the release that it leaves.
func (r Result) headline(word string) string {
	return text.Join(dot, r.verdict(word), labelled("version", r.Version), strings.Join(r.routes(), dot))
}

// prunedLines says what pruning deleted or would delete, and what it spared.
func (r Result) prunedLines(limit int) []string {
	if r.Pruned == nil {
		return nil
	}
	verb := "deleted"
	if r.Outcome == Pending {
		verb = "would delete"
	}
	var lines []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			lines = append(lines, verb+" "+kind+": "+listed(names, limit))
		}
	}
	add("tags", r.Pruned.Tags)
	add("versions", r.Pruned.Versions)
	add("archives", r.Pruned.Archives)
	for _, spared := range r.Pruned.Spared {
		lines = append(lines, text.Line("kept version "+spared.Version+": "+spared.Reason))
	}
	return lines
}

// over returns r with the release of an earlier result wherever r is silent on it.
func (r Result) over(earlier Result) Result {
	if r.Versions == nil {
		r.Versions = earlier.Versions
	}
	if r.Aliases == nil {
		r.Aliases = earlier.Aliases
	}
	r.LastPush = cmp.Or(r.LastPush, earlier.LastPush)
	return r
}

// standing is equal for two results that find a function in the same state.
func (r Result) standing() string {
	r.Version = "" // so that tags, which never move, are left out
	return strings.Join(append(r.routes(), r.Outcome.state(), r.deployed(), r.Error), "\n")
}

// headline says how an invocation went.
func (r Response) headline() string {
	outcome := text.Green.Paint("answered")
	if r.Error != "" {
		outcome = text.Red.Paint(labelled("raised", r.Error))
	}
	return text.Join(dot, outcome, labelled("version", r.Version), milliseconds(r.Milliseconds))
}
