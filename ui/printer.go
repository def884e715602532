package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// Options say how a Printer prints.
type Options struct {
	// JSON keeps everything but JSON off stdout.
	JSON bool
	// Verbose shows every stage, and lists in full.
	Verbose bool
	// Color is set when stdout is a terminal and NO_COLOR is not.
	Color bool
	// Live is set when stderr is a terminal. Progress is then drawn in place,
	// rather than as a line for each stage.
	Live bool
}

// Printer writes results to stdout, and progress, warnings and errors to stderr.
// It is safe for concurrent use. Write errors are kept for [Printer.Close].
type Printer struct {
	opts           Options
	stdout, stderr output

	mu      sync.Mutex
	err     error
	session Session // as last announced
	places  map[Place]bool
	stages  map[string]*runningStage // by function
	live    liveArea
	told    map[string]*toldState // by function
}

type output struct {
	io.Writer
	color bool
}

// NewPrinter returns a Printer, which must be closed.
func NewPrinter(stdout, stderr io.Writer, opts Options) *Printer {
	return &Printer{
		opts:   opts,
		stdout: output{stdout, opts.Color},
		stderr: output{stderr, opts.Color && opts.Live},
		places: map[Place]bool{},
		stages: map[string]*runningStage{},
		told:   map[string]*toldState{},
	}
}

// Close takes progress off the screen, and returns the first error in writing.
func (p *Printer) Close() error {
	defer p.finish()()
	return p.err
}

// Confirm asks a question on stderr and reports whether the next line of in says yes.
func (p *Printer) Confirm(in io.Reader, question string) bool {
	p.mu.Lock()
	p.eraseLive()
	p.live.suspended = true
	p.write(p.stderr, text.Block(question)+" [y/N] ")
	p.mu.Unlock()

	// The lock is free meanwhile, so that an interrupted command can still report.
	// Fscanln reads no further than the line, leaving the rest of in to others.
	var answer string
	_, err := fmt.Fscanln(in, &answer)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.live.suspended = false
	if !p.opts.Live { // no terminal has echoed the line break
		p.write(p.stderr, "\n")
	}
	return err == nil && (strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"))
}

// finish takes the lock for a command's last words, which end all progress. It
// returns the function that gives the lock back.
func (p *Printer) finish() (unlock func()) {
	p.mu.Lock()
	for function := range p.stages {
		p.endStage(function)
	}
	p.eraseLive()
	return p.mu.Unlock
}

// limit is how many items of a long list to show.
func (p *Printer) limit() int {
	if p.opts.Verbose {
		return wholeList
	}
	return shortList
}

func (p *Printer) write(to io.Writer, s string) {
	_, err := io.WriteString(to, s)
	p.err = cmp.Or(p.err, err)
}

// print writes lines that are already safe to show.
func (p *Printer) print(to output, lines ...string) {
	if len(lines) == 0 {
		return
	}
	p.eraseLive()
	p.write(to, to.render(lines))
}

func (o output) render(lines []string) string {
	s := strings.Join(lines, "\n") + "\n"
	if !o.color {
		return ansi.Strip(s)
	}
	return s
}

// The indents of printJSON.
const (
	oneLine  = ""
	indented = "  "
)

func (p *Printer) printJSON(value any, indent string) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		p.err = cmp.Or(p.err, err)
		return
	}
	p.eraseLive()
	// JSON itself lets C1 controls and bidirectional overrides through.
	p.write(p.stdout, text.Exact(b.String()))
}

// about is a line that concerns a function, if one is named.
func about(function, line string) string {
	if function == "" {
		return line
	}
	return text.Bold.Paint(text.Line(function)+":") + " " + line
}

// lines words a notice, naming its function once.
func (n Notice) lines() []string {
	message := text.Block(strings.TrimPrefix(n.Message, n.Function+": "))
	first, rest, _ := strings.Cut(message, "\n")
	if n.Level == Warning {
		first = n.Level.style().Paint("warning:") + " " + first
	} else {
		first = n.Level.style().Paint(first)
	}
	return append([]string{about(n.Function, first)}, text.Indent("  ", blockLines(rest))...)
}

// complain prints a result's error and the given warnings.
func (p *Printer) complain(r Result, warnings []string) {
	for _, warning := range warnings {
		p.print(p.stderr, Notice{r.Function, Warning, warning}.lines()...)
	}
	if r.Error != "" {
		p.print(p.stderr, Notice{r.Function, Error, r.Error}.lines()...)
	}
}
