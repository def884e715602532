package ui

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fnwatch/fnwatch/internal/size"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	// slowStage is how long a stage that only reads may pass without a line.
	slowStage = 2 * time.Second
	// liveFrame is the time between drawings. A command that is over sooner draws nothing.
	liveFrame = 100 * time.Millisecond
)

// runningStage is the stage that a function is in.
type runningStage struct {
	Progress
	since time.Time
	slow  *time.Timer // prints the stage's line, if it lasts
}

// liveArea is the block of progress at the foot of a terminal.
type liveArea struct {
	height    int // lines now on screen
	scheduled bool
	suspended bool // a question has the screen
}

// Progress shows an event of a one-shot command, on stderr. A result only ends
// its function's progress: the command prints all results together at its end.
func (p *Printer) Progress(e Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case e.Session != nil:
		p.announce(*e.Session)
	case e.Progress != nil:
		p.enterStage(*e.Progress, p.opts.Live)
	case e.Result != nil:
		p.endStage(e.Result.Function)
	case e.Refresh != nil:
		p.endStage(e.Refresh.Function)
	case e.Notice != nil:
		p.print(p.stderr, e.Notice.lines()...)
	case e.Request != nil:
		p.print(p.stderr, append([]string{e.Request.line()}, text.Indent("  ", e.Request.details())...)...)
	}
}

// announce prints what is new in a session.
func (p *Printer) announce(s Session) {
	for _, place := range s.Places {
		if !p.places[place] {
			p.places[place] = true
			p.print(p.stderr, text.Faint.Paint(text.Join(dot, s.stage(), place.words())))
		}
	}
	if s.Problem != "" && s.Problem != p.session.Problem {
		p.print(p.stderr, Notice{Level: Error, Message: s.Problem}.lines()...)
	}
	if s.Problem == "" && p.session.Problem != "" {
		p.print(p.stderr, "carrying on")
	}
	p.session = s
}

// onlyReads reports whether a stage changes nothing, and is mostly over at once.
func onlyReads(stage string) bool {
	return slices.Contains([]string{"build", "verify", "compare", "download"}, stage)
}

func (p *Printer) enterStage(progress Progress, live bool) {
	if current := p.stages[progress.Function]; current != nil && current.Stage == progress.Stage && current.subject() == progress.subject() {
		current.Progress = progress
		return
	}
	p.endStage(progress.Function)
	stage := &runningStage{Progress: progress, since: time.Now()}
	p.stages[progress.Function] = stage

	if live {
		p.scheduleLive()
	}
	switch {
	case p.opts.Verbose, !live && !onlyReads(stage.Stage):
		p.print(p.stderr, stage.plainLine())
	case !live:
		stage.slow = time.AfterFunc(slowStage, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.stages[stage.Function] == stage {
				p.print(p.stderr, stage.plainLine())
			}
		})
	}
}

// subject is the part of the detail that stays while a canary's time runs down.
func (p Progress) subject() string {
	subject, _, _ := strings.Cut(p.Detail, " for ")
	return subject
}

func (p *Printer) endStage(function string) {
	if stage := p.stages[function]; stage != nil && stage.slow != nil {
		stage.slow.Stop()
	}
	delete(p.stages, function)
}

func (s *runningStage) plainLine() string {
	detail := text.Join(" ", listed(s.Files, 3), text.Line(s.Detail))
	if s.Total > 0 {
		detail = size.Format(s.Total)
	}
	return about(s.Function, text.Join(" ", text.Line(s.Stage), bracketed(detail)))
}

func (p *Printer) scheduleLive() {
	if p.live.scheduled {
		return
	}
	p.live.scheduled = true
	time.AfterFunc(liveFrame, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.live.scheduled = false
		if len(p.stages) == 0 {
			p.eraseLive()
			return
		}
		if !p.live.suspended {
			p.drawLive()
		}
		p.scheduleLive()
	})
}

func (p *Printer) drawLive() {
	var rows [][]string
	for _, function := range slices.Sorted(maps.Keys(p.stages)) {
		stage := p.stages[function]
		elapsed := text.Faint.Paint(time.Since(stage.since).Truncate(time.Second).String())
		rows = append(rows, []string{about(function, text.Line(stage.Stage)), elapsed, text.Join(" ", stage.transfer(), text.Line(stage.Detail))})
	}
	// A line that wraps or scrolls away could not be erased again.
	width, height := p.stderr.size()
	lines := cut(text.Columns(rows), min(shortList, max(height-2, 0)))
	for i, line := range lines {
		lines[i] = text.Clip(line, width-1)
	}
	p.write(p.stderr, p.live.eraser()+p.stderr.render(lines))
	p.live.height = len(lines)
}

func (p *Printer) eraseLive() {
	if p.live.height > 0 {
		p.write(p.stderr, p.live.eraser())
		p.live.height = 0
	}
}

func (a liveArea) eraser() string {
	if a.height == 0 {
		return ""
	}
	return "\r" + ansi.CursorUp(a.height) + ansi.EraseScreenBelow
}

func (o output) size() (width, height int) {
	if file, ok := o.Writer.(interface{ Fd() uintptr }); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width, height
		}
	}
	return 80, 24
}
