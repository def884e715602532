package ui

import (
	"fmt"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// maxReplyLines is how much of a failed check's reply, and of its logs, is shown.
const maxReplyLines = 40

func (d Deployment) commit() string {
	if d.Commit != "" && d.Dirty {
		return shortDigest(d.Commit) + "-dirty"
	}
	return shortDigest(d.Commit)
}

func timeOrNothing(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(dateAndTime)
}

// words says who deployed which commit, and when. d may be nil.
func (d *Deployment) words() string {
	if d == nil {
		return ""
	}
	how := map[string]string{"save": "from dev", "rollback": "as a rollback"}[d.Kind]
	return text.Join(dot, text.Line(d.By), labelled("commit", d.commit()), how, timeOrNothing(d.Time))
}

// historyLines is a table of the releases and rollbacks.
func (r Result) historyLines() []string {
	rows := make([][]string, len(r.History))
	for i, d := range r.History {
		what, kind := labelled("version", d.Version), text.Line(d.Kind)
		if d.Alias != "" {
			what = text.Line(d.Alias) + " → " + text.Line(d.Version)
		}
		if d.Kind == "rollback" {
			kind = text.Yellow.Paint(kind)
		}
		rows[i] = []string{text.Faint.Paint(timeOrNothing(d.Time)), kind, what, shortDigest(d.Digest), text.Line(d.By), text.Cyan.Paint(d.commit()), text.Line(d.Subject)}
	}
	return text.Columns(rows)
}

// gateLines says how each check and each step of the canary went.
func (r Result) gateLines() []string {
	verdict := func(passed bool) string {
		if passed {
			return text.Green.Paint("passed")
		}
		return text.Red.Paint("failed")
	}
	var lines []string
	for _, c := range r.Checks {
		lines = append(lines, "check "+text.Line(c.Check)+": "+verdict(c.Passed)+dot+milliseconds(c.Milliseconds))
		logs := blockLines(c.Logs)
		lines = append(lines, text.Indent("  ", facts(fact("reply", cut(blockLines(c.Body), maxReplyLines)...), fact("logs", logs[max(0, len(logs)-maxReplyLines):]...)))...)
	}
	for _, s := range r.Canary {
		ending := verdict(true)
		if !s.Passed {
			ending = text.Red.Paint("ended")
		}
		lines = append(lines, fmt.Sprintf("canary at %s: %s%s%d calls, %d errors", percent(s.Percent), ending, dot, s.Calls, s.Errors))
	}
	return lines
}

// stepLines numbers what a push would do, if that is more than the reason has said.
func (r Result) stepLines() []string {
	if len(r.Steps) < 2 {
		return nil
	}
	lines := slices.Clone(r.Steps)
	for i, step := range lines {
		lines[i] = text.Faint.Paint(fmt.Sprint(i+1, ".")) + " " + text.Line(step)
	}
	return lines
}

// History prints each function's releases and rollbacks, newest first.
func (p *Printer) History(results []Result) {
	p.report(results, func(r Result) []string {
		return entry(r, r.counted(len(r.History), "releases and rollbacks"), r.historyLines())
	})
}

// Sandboxes prints each function's sandboxes.
func (p *Printer) Sandboxes(results []Result) {
	p.report(results, func(r Result) []string {
		rows := make([][]string, len(r.Sandboxes))
		for i, s := range r.Sandboxes {
			rows[i] = []string{text.Line(s.Name), text.Line(s.Function), text.Line(s.By), text.Faint.Paint(timeOrNothing(s.Modified))}
		}
		return entry(r, r.counted(len(rows), "sandboxes"), text.Columns(rows))
	})
}

// counted heads a list of n things.
func (r Result) counted(n int, things string) string {
	switch {
	case r.Outcome == Failed:
		return r.verdict(string(r.Outcome))
	case n == 0:
		return "no " + things
	}
	return things
}
