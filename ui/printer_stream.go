package ui

import (
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// toldState is what a stream has said of a function, and need not repeat.
type toldState struct {
	last     Result
	warnings []string
	saved    []string // the files behind the work in hand
}

// Stream shows an event of a command that keeps running. Results, responses and
// logs go to stdout and the rest to stderr; as JSON, each is a line on stdout.
func (p *Printer) Stream(e Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opts.JSON {
		p.streamJSON(e)
		return
	}
	switch {
	case e.Session != nil:
		before := p.session
		p.announce(*e.Session)
		if before.mode() != "" && before.mode() != e.Session.mode() {
			p.print(p.stderr, e.Session.mode())
		}
	case e.Ready:
		p.print(p.stderr, text.Join(dot, "ready", p.session.mode(), labelled("serving", text.Line(p.session.URL))))
	case e.Progress != nil:
		if len(e.Progress.Files) > 0 {
			p.toldOf(e.Progress.Function).saved = e.Progress.Files
		}
		p.enterStage(*e.Progress, false)
	case e.Result != nil:
		p.streamResult(e.Time, *e.Result)
	case e.Refresh != nil:
		p.streamRefresh(e.Time, *e.Refresh)
	case e.Notice != nil:
		p.print(p.stderr, e.Notice.lines()...)
	case e.Response != nil:
		p.printAt(e.Time, about(e.Response.Function, e.Response.headline()), blockLines(e.Response.Body))
	case e.Request != nil:
		p.printAt(e.Time, e.Request.line(), e.Request.details())
	case e.Log != nil:
		first, rest := "", blockLines(e.Log.Message)
		if len(rest) > 0 {
			first, rest = rest[0], rest[1:]
		}
		p.printAt(e.Time, about(text.Join("@", e.Log.Function, e.Log.Version), first), rest)
	}
}

func (p *Printer) toldOf(function string) *toldState {
	if p.told[function] == nil {
		p.told[function] = &toldState{}
	}
	return p.told[function]
}

func (p *Printer) streamResult(at time.Time, r Result) {
	p.endStage(r.Function)
	told := p.toldOf(r.Function)
	cause := labelled("after", listed(told.saved, 3))
	told.last, told.saved = r.over(told.last), nil

	if r.Outcome == Unchanged {
		parts := []string{string(Unchanged), text.Line(r.Reason)}
		for _, name := range r.aliasNames() {
			if alias := r.Aliases[name]; alias.Behind {
				parts = append(parts, alias.words(name))
			}
		}
		p.printAt(at, text.Faint.Paint(text.Line(r.Function)+": "+text.Join(dot, parts...)), nil)
	} else {
		p.printAt(at, about(r.Function, text.Join(dot, r.pushHeadline(), cause)), p.pushDetails(r))
	}

	p.complain(r, told.newWarnings(r))
	if r.Outcome != Failed { // a failure may have come before the checks that warn
		told.warnings = slices.Clone(r.Warnings)
	}
}

func (p *Printer) streamRefresh(at time.Time, r Result) {
	p.endStage(r.Function)
	told := p.toldOf(r.Function)
	r = r.over(told.last)
	if r.standing() == told.last.standing() {
		r.Error = ""
	} else {
		told.last = r
		p.printAt(at, about(r.Function, r.headline(r.Outcome.state())), p.pushDetails(r))
	}
	p.complain(r, told.newWarnings(r))
}

// newWarnings returns, and remembers, the warnings of r that were not told yet.
func (t *toldState) newWarnings(r Result) []string {
	known := len(t.warnings)
	for _, warning := range r.Warnings {
		if !slices.Contains(t.warnings, warning) {
			t.warnings = append(t.warnings, warning)
		}
	}
	return t.warnings[known:]
}

// printAt prints a line after its time, with details below it. Only old log
// entries need a date.
func (p *Printer) printAt(at time.Time, line string, details []string) {
	layout := time.TimeOnly
	if time.Since(at) > 12*time.Hour {
		layout = time.DateTime
	}
	line = text.Faint.Paint(at.Local().Format(layout)) + " " + line
	p.print(p.stdout, append([]string{line}, text.Indent("  ", details)...)...)
}

// stamp starts every line of a JSON stream. The event's own fields follow it.
type stamp struct {
	Time  time.Time `json:"time"`
	Event string    `json:"event"`
}

func (p *Printer) streamJSON(e Event) {
	type result struct {
		stamp
		*Result
	}
	switch {
	case e.Session != nil:
		p.session = *e.Session
		p.printJSON(struct {
			stamp
			*Session
		}{stamp{e.Time, "session"}, e.Session}, oneLine)
	case e.Ready:
		p.printJSON(struct {
			stamp
			URL string `json:"url,omitempty"`
		}{stamp{e.Time, "ready"}, p.session.URL}, oneLine)
	case e.Request != nil:
		p.printJSON(struct {
			stamp
			*Request
		}{stamp{e.Time, "request"}, e.Request}, oneLine)
	case e.Progress != nil:
		p.printJSON(struct {
			stamp
			*Progress
		}{stamp{e.Time, "progress"}, e.Progress}, oneLine)
	case e.Result != nil:
		p.printJSON(result{stamp{e.Time, "result"}, e.Result}, oneLine)
	case e.Refresh != nil:
		p.printJSON(result{stamp{e.Time, "status"}, e.Refresh}, oneLine)
	case e.Notice != nil:
		p.printJSON(struct {
			stamp
			*Notice
		}{stamp{e.Time, "notice"}, e.Notice}, oneLine)
	case e.Response != nil:
		p.printJSON(struct {
			stamp
			*Response
		}{stamp{e.Time, "response"}, e.Response}, oneLine)
	case e.Log != nil:
		p.printJSON(struct {
			stamp
			*Log
		}{stamp{e.Time, "log"}, e.Log}, oneLine)
	}
}
