package ui

import (
	"context"
	"regexp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	// feedDelay outlasts a held key's repeat, so that scrolling past functions
	// calls the cloud for none of them.
	feedDelay = 150 * time.Millisecond
	logRetry  = 10 * time.Second

	maxBriefLines   = 100
	maxLogLines     = 2000
	maxLogLineBytes = 4 << 10
	maxDiffBytes    = 1 << 20
)

// feed is a call to the cloud that lasts only while its subject is on screen.
type feed struct {
	subject string // empty while there is none
	cancel  context.CancelFunc
}

// aim turns a feed to a subject. If that is new and still wanted after feedDelay,
// start is called with a context that ends when the subject leaves the screen.
func (m *model) aim(f *feed, subject string, reset func(), start func(context.Context) tea.Cmd) tea.Cmd {
	if subject == f.subject {
		return nil
	}
	if f.cancel != nil {
		f.cancel()
	}
	*f = feed{subject: subject}
	reset()
	if subject == "" {
		return nil
	}
	ctx, cancel := context.WithCancel(m.ctx)
	f.cancel = cancel
	return m.after(feedDelay, unlessEnded(ctx, func() tea.Cmd { return start(ctx) }))
}

func unlessEnded(ctx context.Context, then sequel) sequel {
	return func() tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		return then()
	}
}

// logFeed is the log of the one function that is being followed.
type logFeed struct {
	feed
	// open is false between calls, when entries can only be stragglers from the
	// last one, which the next would repeat.
	open bool
	// lines are the entries as they are, and brief what the overview has room for.
	lines, brief pager.Pager
}

func (l *logFeed) reset() {
	l.open, l.lines, l.brief = false, pager.Pager{Follow: true, Limit: maxLogLines}, pager.Pager{Follow: true, Limit: maxBriefLines}
}

func (l *logFeed) add(at time.Time, entry Log) {
	if !l.open || entry.Function != l.subject {
		return
	}
	appendEntry(&l.lines, at, entry.Message)
	if !lambdaFrame.MatchString(entry.Message) {
		appendEntry(&l.brief, at, lambdaStamp.ReplaceAllString(entry.Message, "$1"))
	}
}

// What Lambda adds to a function's own words: lines around each invocation, and a
// time and a request id before each message. A report of a failure is kept.
var (
	lambdaFrame = regexp.MustCompile(`^(?:START|END) RequestId: |^REPORT RequestId: [^\n]* (?:MB|ms)\s*$`)
	lambdaStamp = regexp.MustCompile(`^(\[[A-Z]+\]\t)?[\d-]+T[\d:.]+Z\t[\w-]+\t`)
)

func appendEntry(to *pager.Pager, at time.Time, message string) {
	prefix := clock(at) + " "
	for _, line := range messageLines(message) {
		to.Append(prefix + shorten(line, maxLogLineBytes))
		prefix = underClock
	}
}

func (m *model) aimLogs() tea.Cmd {
	subject := ""
	if m.showing(logsView) || m.showing(overview) && m.overviewHasLogs() {
		subject = m.list.selected.key
	}
	return m.aim(&m.logs.feed, subject, m.logs.reset, m.followLogs)
}

func (m *model) followLogs(ctx context.Context) tea.Cmd {
	m.logs.reset()
	m.logs.open = true
	key := m.logs.subject
	var err error
	return m.background(func() { err = m.actions.Logs(ctx, key) }, unlessEnded(ctx, func() tea.Cmd {
		if err == nil {
			return nil
		}
		m.logs.lines.Append(failureLines(err)...)
		m.logs.brief.Append(failureLines(err)...)
		return m.after(logRetry, unlessEnded(ctx, func() tea.Cmd { return m.followLogs(ctx) }))
	}))
}

// diffFeed is the diff of the selected function.
type diffFeed struct {
	feed
	lines []string // nil until it arrives
}

func (m *model) aimDiff() tea.Cmd {
	subject := ""
	if f := m.list.selected; m.showing(diffView) {
		// A change on either side makes a new subject, and so a new diff.
		subject = text.Join("\n", f.key, f.last.Digest, f.last.DeployedDigest, f.last.Outcome.state())
	}
	return m.aim(&m.diff.feed, subject, func() { m.diff.lines = nil }, m.fetchDiff)
}

func (m *model) fetchDiff(ctx context.Context) tea.Cmd {
	key := m.list.selected.key
	var lines []string
	return m.background(func() {
		r, err := m.actions.Diff(ctx, key)
		if err != nil {
			lines = failureLines(err)
			return
		}
		r.Patch = shorten(r.Patch, maxDiffBytes)
		lines = slices.Concat(
			[]string{r.verdict(string(r.Outcome))},
			messageLines(r.Reason), messageLines(r.Error), r.differences(wholeList), r.patchLines(),
		)
	}, unlessEnded(ctx, func() tea.Cmd {
		m.diff.lines = lines
		return nil
	}))
}

func failureLines(err error) []string {
	return paintAll(text.Red, messageLines(err.Error()))
}

func paintAll(style text.Style, lines []string) []string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = style.Paint(line)
	}
	return painted
}
