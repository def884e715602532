package ui

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// addresses are the URLs and ids of a function, or of one version of it.
func (m *model) addresses(f *function, version string) []choice {
	r := f.last
	var values []string
	var rows [][]string
	add := func(label, value string) {
		if value != "" && !slices.Contains(values, value) {
			values, rows = append(values, value), append(rows, []string{text.Faint.Paint(text.Line(label)), text.Line(value)})
		}
	}
	isARN := strings.HasPrefix(r.ID, "arn:")
	switch {
	case version != "" && isARN:
		add("version", r.ID+":"+version)
	case version != "":
		add("version", version)
	default:
		for _, address := range m.localAddresses(f) {
			add("local", address[strings.LastIndex(address, " ")+1:]) // without its method
		}
		add("url", r.URL)
		add("function", r.ID)
	}
	for _, name := range r.aliasNames() {
		alias := r.Aliases[name]
		if wanted := alias.serves(version) || (version == "" && !alias.Tag); !wanted {
			continue
		}
		add(name+" url", alias.URL)
		if isARN {
			add(name, r.ID+":"+name)
		}
	}
	choices := make([]choice, len(values))
	for i, label := range text.Columns(rows) {
		choices[i] = choice{values[i], label}
	}
	return choices
}

func (m *model) localAddresses(f *function) []string {
	if m.local == nil {
		return nil
	}
	return m.local.Addresses(f.key)
}

// chooseCopy puts an address on the clipboard through the terminal, which also works over SSH.
func (m *model) chooseCopy(f *function) tea.Cmd {
	copyText := func(value string) tea.Cmd {
		m.dialog = nil
		m.say(Notice{Level: Info, Message: "sent to the terminal's clipboard: " + value})
		return tea.SetClipboard(text.Line(value))
	}
	switch choices := m.addresses(f, m.selectedVersion()); len(choices) {
	case 0:
		m.say(Notice{f.key, Info, "nothing to copy, as it is not deployed yet"})
	case 1:
		return copyText(choices[0].value)
	default:
		m.dialog = &dialog{question: "Copy which address of " + text.Line(f.key) + "?", choices: choices, accept: copyText}
	}
	return nil
}

// errorText is the error that o opens: a failed build's, or else the last failed call's.
func (f *function) errorText() string {
	if failures := f.health.failures(); f.failure == nil && len(failures) > 0 {
		return failures[len(failures)-1].detail
	}
	return strings.Join(f.failure, "\n")
}

// edit hands the terminal to the user's editor. Saves are deployed meanwhile.
func (m *model) edit(f *function) tea.Cmd {
	message := f.errorText()
	if message == "" {
		m.say(Notice{f.key, Info, "no error to open"})
		return nil
	}
	return m.withExtra(func() tea.Cmd {
		var editor *exec.Cmd
		var err error
		return m.background(func() { editor, err = m.extra.Editor(f.key, message) }, func() tea.Cmd {
			if err != nil {
				m.say(Notice{f.key, Error, err.Error()})
				return nil
			}
			return tea.ExecProcess(editor, func(err error) tea.Msg {
				return sequel(func() tea.Cmd {
					if err != nil {
						m.say(Notice{Level: Error, Message: fmt.Sprintf("the editor, %s, failed: %v", editor.Args[0], err)})
					}
					return nil
				})
			})
		})
	})
}
