package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// task is an action on a function.
type task struct {
	verb, function string
}

var errNotOffered = errors.New("this panel does not offer that")

// withExtra starts something that needs [ExtraActions], if there are any.
func (m *model) withExtra(start sequel) tea.Cmd {
	if m.extra == nil {
		return m.notOffered()
	}
	return start()
}

func (m *model) notOffered() tea.Cmd {
	m.say(Notice{Level: Info, Message: errNotOffered.Error()})
	return nil
}

func (m *model) push(f *function) tea.Cmd {
	return m.askIfOnlyLooking("Push "+text.Line(f.key)+"?", m.call("push", f, func(ctx context.Context) error {
		return m.actions.Push(ctx, f.key, false)
	}))
}

func (m *model) forcePush(f *function) tea.Cmd {
	question := "Push " + text.Line(f.key) + " over whatever is deployed, even if someone else deployed it?"
	m.confirm(question, m.call("push", f, func(ctx context.Context) error { return m.actions.Push(ctx, f.key, true) }))
	return nil
}

func (m *model) publish(f *function) tea.Cmd {
	question := "Publish " + text.Line(f.key) + " and move its aliases to the new version?"
	m.confirm(question, m.call("publish", f, func(ctx context.Context) error { return m.actions.Publish(ctx, f.key) }))
	return nil
}

// call returns what starts an action. A key that is held down starts it once.
func (m *model) call(verb string, f *function, action func(context.Context) error) sequel {
	t := task{verb, f.key}
	return func() tea.Cmd {
		if m.running[t] {
			m.say(Notice{f.key, Info, "the last " + verb + " is not over yet"})
			return nil
		}
		m.running[t] = true
		var err error
		return m.background(func() { err = action(m.ctx) }, func() tea.Cmd {
			delete(m.running, t)
			if err != nil {
				m.refused(f, err)
			}
			return nil
		})
	}
}

// refused shows an action's error, and keeps it in the function's activity.
func (m *model) refused(f *function, err error) {
	n := Notice{f.key, Error, err.Error()}
	f.note(noticeEntry(time.Now(), n))
	m.say(n)
}

// onlyLooking reports whether the panel is that of status --watch, which may well
// be looking at production.
func (m *model) onlyLooking() bool {
	return !m.session.Deploys && !m.session.Paused
}

func (m *model) askIfOnlyLooking(question string, start sequel) tea.Cmd {
	if m.onlyLooking() {
		m.confirm(question, start)
		return nil
	}
	return start()
}

func (m *model) togglePause() tea.Cmd {
	if m.onlyLooking() {
		m.say(Notice{Level: Info, Message: "nothing to pause: saves are pushed by fnwatch dev, not here"})
		return nil
	}
	// Even this goes to the background, as it may wait for the loop to take its event.
	pause := !m.session.Paused
	return m.background(func() { m.actions.Pause(pause) }, func() tea.Cmd { return nil })
}

func aliasChoices(f *function) []choice {
	var choices []choice
	for _, name := range f.movableAliases() {
		choices = append(choices, choice{name, f.last.Aliases[name].words(name)})
	}
	return choices
}

func (m *model) chooseAlias(f *function) tea.Cmd {
	version := m.selectedVersion()
	m.dialog = &dialog{
		question: "Move which alias of " + text.Line(f.key) + "?",
		field:    "alias",
		choices:  aliasChoices(f),
		accept: func(alias string) tea.Cmd {
			if version == "" {
				m.chooseVersion(f, alias)
			} else {
				m.chooseShare(f, alias, version)
			}
			return nil
		},
	}
	return nil
}

func (m *model) chooseVersion(f *function, alias string) {
	var choices []choice
	for i, line := range f.last.versionLines() {
		choices = append(choices, choice{f.last.Versions[i].Version, line})
	}
	m.dialog = &dialog{
		question: "Point " + text.Line(alias) + " at which version?",
		field:    "version",
		choices:  choices,
		accept: func(version string) tea.Cmd {
			m.chooseShare(f, alias, version)
			return nil
		},
	}
}

func (m *model) chooseShare(f *function, alias, version string) {
	m.dialog = &dialog{
		question: text.Line(fmt.Sprintf("Send how much of alias %s to version %s?", alias, version)),
		field:    "percent",
		choices:  []choice{{"100", "100%"}, {"50", "50%"}, {"10", "10%"}, {"1", "1%"}},
		accept: func(typed string) tea.Cmd {
			share, err := strconv.ParseFloat(strings.TrimSuffix(typed, "%"), 64)
			if inRange := share > 0 && share <= 100; err != nil || !inRange {
				m.dialog.problem = "give a number above 0 and at most 100"
				return nil
			}
			question := text.Line(fmt.Sprintf("Send %s of alias %s of %s to version %s?", percent(share), alias, f.key, version))
			m.confirm(question+nowServing(f, alias), m.call("alias move", f, func(ctx context.Context) error {
				return m.actions.SetAlias(ctx, f.key, alias, version, share)
			}))
			return nil
		},
	}
}

// chooseRollback asks for what "fnwatch rollback" does. With several aliases the
// user may name one instead, as with --alias.
func (m *model) chooseRollback(f *function) tea.Cmd {
	choices := aliasChoices(f)
	if len(choices) < 2 {
		return m.confirmRollback(f, "")
	}
	m.dialog = &dialog{
		question: "Roll back which alias of " + text.Line(f.key) + "?",
		choices:  slices.Insert(choices, 0, choice{"", "as fnwatch rollback does: those in release.aliases, or else the code"}),
		accept:   func(alias string) tea.Cmd { return m.confirmRollback(f, alias) },
	}
	return nil
}

func (m *model) confirmRollback(f *function, alias string) tea.Cmd {
	subject := f.key
	if alias != "" {
		subject = "alias " + alias + " of " + f.key
	}
	return m.confirmWithPreview(f, "Roll back "+text.Line(subject)+" to what it served before?",
		func(ctx context.Context) (Result, error) { return m.actions.PreviewRollback(ctx, f.key, alias) },
		m.call("rollback", f, func(ctx context.Context) error { return m.actions.Rollback(ctx, f.key, alias) }))
}

func nowServing(f *function, alias string) string {
	if current, ok := f.last.Aliases[alias]; ok {
		return " It now serves " + current.route() + "."
	}
	return ""
}
