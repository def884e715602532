package ui

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/logline"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

const (
	// feedDelay outlasts a held key's repeat, so that scrolling past functions
	// calls the cloud for none of them.
	feedDelay = 150 * time.Millisecond
	logRetry  = 10 * time.Second

	// maxFollowed bounds the calls of one poll, as each Lambda function's log takes one.
	maxFollowed  = 50
	maxDiffBytes = 1 << 20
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

// logFeed brings log entries to the stream.
type logFeed struct {
	feed
	pass    int      // counts the calls to Logs
	failure []string // why the last one ended
}

func (m *model) addLog(at time.Time, l Log) {
	e := logEntry(at, l)
	if e == nil {
		return
	}
	e.pass = max(m.logs.pass, 1)
	if m.stream.add(e) && e.level == logline.Error {
		m.list.named(l.Function).health.addLoggedError(at)
	}
}

// streamSubjects are the functions whose logs the Logs view follows.
func (m *model) streamSubjects() []*function {
	if m.stream.onlyOne || m.extra == nil {
		return []*function{m.list.selected}
	}
	first := m.list.cursor() / maxFollowed * maxFollowed
	return m.list.shown[first:min(first+maxFollowed, len(m.list.shown))]
}

func (m *model) aimLogs() tea.Cmd {
	var keys []string
	switch {
	case m.showing(logsView):
		for _, f := range m.streamSubjects() {
			keys = append(keys, f.key)
		}
	case m.showing(overview) && m.overviewHasLogs():
		keys = []string{m.list.selected.key}
	}
	return m.aim(&m.logs.feed, strings.Join(keys, "\n"), func() { m.logs.failure = nil },
		func(ctx context.Context) tea.Cmd { return m.followLogs(ctx, keys) })
}

func (m *model) followLogs(ctx context.Context, keys []string) tea.Cmd {
	m.logs.pass, m.logs.failure = m.logs.pass+1, nil
	var err error
	return m.background(func() {
		if len(keys) == 1 {
			err = m.actions.Logs(ctx, keys[0])
		} else {
			err = m.extra.FollowLogs(ctx, keys)
		}
	}, unlessEnded(ctx, func() tea.Cmd {
		if err == nil {
			return nil
		}
		m.logs.failure = failureLines(err)
		return m.after(logRetry, unlessEnded(ctx, func() tea.Cmd { return m.followLogs(ctx, keys) }))
	}))
}

// answerFeed is the text of the Diff or the Settings view, which the cloud is asked for once.
type answerFeed struct {
	feed
	lines []string // nil until it arrives
}

func (m *model) aimAnswer() tea.Cmd {
	f, subject := m.list.selected, ""
	ask := m.diffLines
	if m.showing(settingsView) {
		ask = m.settingLines
	}
	if m.showing(diffView) || m.showing(settingsView) {
		// A change on either side makes a new subject, and so a new question.
		subject = text.Join("\n", viewNames[m.view], f.key, f.last.Digest, f.last.DeployedDigest, f.last.Outcome.state(), f.changed.String())
	}
	return m.aim(&m.answer.feed, subject, func() { m.answer.lines = nil }, func(ctx context.Context) tea.Cmd {
		var lines []string
		return m.background(func() { lines = ask(ctx, f.key) }, unlessEnded(ctx, func() tea.Cmd {
			m.answer.lines = lines
			return nil
		}))
	})
}

func (m *model) diffLines(ctx context.Context, function string) []string {
	r, err := m.actions.Diff(ctx, function)
	if err != nil {
		return failureLines(err)
	}
	return append([]string{r.verdict(string(r.Outcome))}, comparisonLines(r)...)
}

func comparisonLines(r Result) []string {
	r.Patch = shorten(r.Patch, maxDiffBytes)
	return slices.Concat(messageLines(r.Reason), messageLines(r.Error), r.stepLines(), r.differences(wholeList), r.patchLines())
}

func (m *model) settingLines(ctx context.Context, function string) []string {
	if m.extra == nil {
		return failureLines(errNotOffered)
	}
	same, different, err := m.extra.Settings(ctx, function)
	if err != nil {
		return failureLines(err)
	}
	value := func(v, otherwise string) string {
		if v == "" {
			return text.Faint.Paint(otherwise)
		}
		return text.Line(v)
	}
	rows := [][]string{paintAll(text.Faint, []string{"  SETTING", "IN THE CLOUD", "IN THE CONFIG"})}
	for _, s := range different {
		rows = append(rows, paintAll(text.Yellow, []string{"~ " + text.Line(s.Key), value(s.From, "(none)"), value(s.To, "(none)")}))
	}
	for _, s := range same {
		inConfig := "the same"
		if s.To == "" && s.From != "" {
			inConfig = "not set"
		}
		rows = append(rows, []string{"  " + text.Line(s.Key), value(s.From, "(not shown)"), text.Faint.Paint(inConfig)})
	}
	verdict := "The cloud holds every setting that the config declares."
	if len(different) > 0 {
		verdict = text.Yellow.Paint("A push would change " + counted(len(different), "setting") + ".")
	}
	return append([]string{verdict}, text.Columns(rows)...)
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
