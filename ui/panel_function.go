package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/size"
	"github.com/fnwatch/fnwatch/ui/internal/logline"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// What the panel keeps of each function, however long it runs.
const (
	maxActivity     = 100 // entries
	maxMessageLines = 200
	maxMessageBytes = 64 << 10 // of an error or a response
)

// function is what the panel knows of one function.
type function struct {
	key    string
	last   Result
	routes []string // the aliases of last, as the table shows them
	// changed is when the cloud or the settings that differ last changed.
	changed time.Time
	// failure is the error of the last result. Only a good build clears it, since a
	// look at the cloud says nothing about the source.
	failure   []string
	activity  []activityEntry
	work      *work // nil while idle
	response  *shownResponse
	health    health
	lastEvent string // as last chosen with e
}

// work is a run of stages that has not ended yet.
type work struct {
	Progress
	since    time.Time // when the stage began
	finished []string  // the earlier stages, with their times
	saved    bool      // a save set it off
}

// activityEntry is one thing that happened to a function.
type activityEntry struct {
	at    time.Time
	lines []string
	more  []string // too long for the overview
}

type shownResponse struct {
	headline string
	body     []string
	indented []string // body, laid out if it is JSON
}

func (f *function) note(entry activityEntry) {
	f.activity = append(f.activity[max(len(f.activity)+1-maxActivity, 0):], entry)
}

func (f *function) enter(at time.Time, p Progress) {
	switch {
	case f.work == nil:
		f.work = &work{since: at}
	case f.work.Stage != p.Stage:
		f.work.endStage(at)
	}
	f.work.Progress = p
	if len(p.Files) > 0 {
		f.work.saved = true
		f.note(activityEntry{at: at, lines: []string{"saved " + listed(p.Files, 3)}})
	}
}

func (w *work) endStage(at time.Time) {
	w.finished = append(w.finished, text.Line(w.Stage)+" "+text.Duration(at.Sub(w.since)))
	w.finished = w.finished[max(len(w.finished)-maxActivity, 0):]
	w.since = at
}

func (f *function) busyWithSave() bool {
	return f != nil && f.work != nil && f.work.saved
}

// finish takes the result of a piece of work.
func (f *function) finish(at time.Time, r Result) {
	entry := resultEntry(at, r, r.headline(string(r.Outcome)))
	if f.work != nil {
		f.work.endStage(at)
		entry.lines = append(entry.lines, text.Faint.Paint(strings.Join(f.work.finished, dot)))
	}
	f.note(entry)
	f.learn(at, r)
	f.failure = nil
	if r.Outcome == Failed {
		f.failure = append(errorLines(r), r.gateLines()...)
	}
}

// refresh takes what a look at the cloud found, which is activity only if it is news.
func (f *function) refresh(at time.Time, r Result) {
	before := f.last
	// While dev is paused, a save is built and then only compared with the cloud.
	if built := f.work != nil && f.work.Stage == "build"; built && r.Outcome != Failed {
		f.failure = nil
	}
	if r.Warnings == nil {
		r.Warnings = before.Warnings
	}
	f.learn(at, r)
	if f.last.standing() != before.standing() {
		f.note(resultEntry(at, r, r.headline(r.Outcome.state())))
	}
}

// learn makes r the last result, keeping what it does not mention.
func (f *function) learn(at time.Time, r Result) {
	sameCode := r.deployed() == "" || r.deployed() == f.last.DeployedDigest
	// A result that has not read the versions cannot name one, but the last still applies.
	if r.Aliases == nil && sameCode && !slices.Contains(r.Changes, ChangeSettings) {
		r.Version = cmp.Or(r.Version, f.last.Version)
	}
	if r.Record == nil && sameCode {
		r.Record = f.last.Record
	}
	replaced := !sameCode && f.last.DeployedDigest != ""
	if replaced || r.Outcome == Created || r.Outcome == Updated {
		f.health, f.changed = health{since: at}, at
	}
	if !slices.Equal(r.Settings, f.last.Settings) {
		f.changed = at
	}
	r = r.over(f.last)
	r.DeployedDigest = cmp.Or(r.deployed(), f.last.DeployedDigest)
	if r.Outcome != Failed { // source that does not build has no digest
		r.Digest = cmp.Or(r.Digest, f.last.Digest)
	}
	r.Name, r.ID, r.URL = cmp.Or(r.Name, f.last.Name), cmp.Or(r.ID, f.last.ID), cmp.Or(r.URL, f.last.URL)

	listed := slices.ContainsFunc(r.Versions, func(v Version) bool { return v.Version == r.Version })
	if r.Version != "" && !listed && r.Outcome.inSync() && slices.Contains(r.Changes, ChangeVersion) {
		r.Versions = slices.Concat([]Version{{r.Version, r.DeployedDigest, at}}, r.Versions)
	}
	r.Patch = ""
	f.last, f.work = r, nil
	f.routes = f.shortRoutes()
}

func (f *function) answer(at time.Time, r Response) {
	body := shorten(r.Body, maxMessageBytes)
	f.response = &shownResponse{headline: clock(at) + " " + r.headline(), body: blockLines(body), indented: laidOut(body)}
	c := call{at: at}
	if r.Error != "" {
		c.detail = shorten(body, maxEntryBytes)
		c.failure = text.Join(": ", text.Line(r.Error), firstLine(logline.Parse(body, "", "").Message))
	}
	f.health.add(c)
}

func (f *function) serve(at time.Time, r Request) {
	c := call{at: at}
	if r.failed() {
		c.detail = r.Error + "\n" + joinLines(r.Logs)
		c.failure = text.Join(dot, r.target()+" "+strconv.Itoa(r.Status), firstLine(r.Error))
	}
	f.health.add(c)
}

// state is the function's condition in a word or two.
func (f *function) state() (string, text.Style) {
	switch {
	case f.work != nil:
		return text.Line(f.work.Stage), text.Cyan
	case f.failure != nil:
		return Failed.state(), Failed.style()
	case f.last.Outcome == "":
		return "waiting", text.Faint
	case f.last.Outcome.inSync():
		return f.last.Outcome.state(), text.Green
	}
	return f.last.Outcome.state(), f.last.Outcome.style()
}

// movableAliases are the names of the aliases that are not tags.
func (f *function) movableAliases() []string {
	return slices.DeleteFunc(f.last.aliasNames(), func(name string) bool { return f.last.Aliases[name].Tag })
}

func resultEntry(at time.Time, r Result, headline string) activityEntry {
	entry := activityEntry{
		at:    at,
		lines: []string{headline},
		more:  slices.Concat(r.differences(shortList), r.gateLines(), r.prunedLines(shortList)),
	}
	if r.Outcome == Drifted { // the overview has the reason above the activity
		entry.more = append(messageLines(r.Reason), entry.more...)
	} else {
		entry.lines = append(entry.lines, messageLines(r.Reason)...)
	}
	if r.Error != "" {
		entry.more = append(entry.more, errorLines(r)...)
	}
	return entry
}

func noticeEntry(at time.Time, n Notice) activityEntry {
	lines := messageLines(strings.TrimPrefix(n.Message, n.Function+": "))
	if len(lines) == 0 {
		return activityEntry{at: at}
	}
	return activityEntry{at: at, lines: []string{n.Level.style().Paint(lines[0])}, more: lines[1:]}
}

func errorLines(r Result) []string {
	return messageLines(cmp.Or(strings.TrimPrefix(r.Error, r.Function+": "), string(Failed)))
}

// messageLines is a message of any size as a bounded number of lines.
func messageLines(message string) []string {
	return slices.Clone(cut(blockLines(shorten(message, maxMessageBytes)), maxMessageLines))
}

// shorten cuts s to about limit bytes, and says so.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for least := limit - utf8.UTFMax; limit > least && !utf8.RuneStart(s[limit]); {
		limit--
	}
	return s[:limit] + "… " + bracketed(size.Format(int64(len(s)-limit))+" more")
}

func clock(at time.Time) string {
	return text.Faint.Paint(at.Local().Format(time.TimeOnly))
}
