package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// maxChoiceRows leaves most of a small screen in sight behind a dialog.
const maxChoiceRows = 8

// dialog is a question at the foot of the panel: yes or no if confirmed is set,
// and otherwise a choice. It has the keyboard until it is answered.
type dialog struct {
	question  string
	confirmed sequel
	// preview asks the cloud what a yes would do, while the question stands.
	preview *preview

	choices []choice
	cursor  int
	field   string // the name of what may be typed instead of chosen, if anything
	// searchable makes typing narrow the choices, and shortcuts makes it pick one by its value.
	searchable, shortcuts bool
	typed                 string
	problem               string // what is wrong with typed
	// accept takes the answer, and opens the next dialog or sets problem.
	accept func(answer string) tea.Cmd
}

type preview struct {
	answer string
	stop   context.CancelFunc
}

type choice struct {
	value, label string
}

func (m *model) confirm(question string, then sequel) {
	m.dialog = &dialog{question: question, confirmed: then}
}

// confirmWithPreview is confirm, with what look says of the outcome under the question.
// The user need not wait for it. If it fails then so would the action, so the dialog closes.
func (m *model) confirmWithPreview(f *function, question string, look func(context.Context) (Result, error), then sequel) tea.Cmd {
	ctx, stop := context.WithCancel(m.ctx)
	d := &dialog{question: question, confirmed: then, preview: &preview{"asking the cloud…", stop}}
	m.dialog = d
	var result Result
	var err error
	return m.background(func() { result, err = look(ctx) }, func() tea.Cmd {
		stop()
		d.preview.answer = result.Reason
		if err != nil && m.dialog == d {
			m.dialog = nil
			m.refused(f, err)
		}
		return nil
	})
}

func (m *model) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	d, name := m.dialog, key.String()
	d.problem = ""
	switch {
	case d.confirmed != nil:
		// Only y agrees, so that one enter too many in the dialogs before this cannot.
		m.dialog = nil
		if d.preview != nil {
			d.preview.stop()
		}
		if strings.EqualFold(key.Text, "y") {
			return d.confirmed()
		}
		m.say(Notice{Level: Info, Message: "cancelled"})
	case name == "esc":
		m.dialog = nil
	case name == "enter":
		if typed := strings.TrimSpace(d.typed); typed != "" && !d.searchable {
			return d.accept(typed)
		} else if offered := d.offered(); len(offered) > 0 {
			return d.accept(offered[d.cursor].value)
		}
	case key.Text != "" && d.takesText(), motion(name, 1) == 0 && d.takesText():
		d.setTyped(edited(d.typed, key))
	case motion(name, 1) != 0:
		d.cursor = max(min(d.cursor+motion(name, maxChoiceRows), len(d.offered())-1), 0)
		if !d.searchable {
			d.typed = ""
		}
	case d.shortcuts && slices.ContainsFunc(d.choices, func(c choice) bool { return c.value == name }):
		return d.accept(name)
	}
	return nil
}

func (d *dialog) takesText() bool { return d.field != "" || d.searchable }

func (d *dialog) setTyped(typed string) {
	if d.typed = typed; d.searchable {
		d.cursor = 0
	}
}

// offered are the choices that the search, if any, leaves.
func (d *dialog) offered() []choice {
	if !d.searchable {
		return d.choices
	}
	return slices.DeleteFunc(slices.Clone(d.choices), func(c choice) bool {
		return !strings.Contains(strings.ToLower(ansi.Strip(c.label)), strings.ToLower(d.typed))
	})
}

// rows draws the dialog. In a low window the choices give way to the question.
func (d *dialog) rows(width, height int) []string {
	rows := text.Wrap(width, text.Bold.Paint(d.question))
	if d.preview != nil {
		rows = append(rows, text.Wrap(width, text.Line(d.preview.answer))...)
	}
	if d.confirmed != nil {
		return append(rows, hints(width, "y", "yes", "n", "no"))
	}

	offered, room := d.offered(), max(min(maxChoiceRows, height-len(rows)-2), 1)
	typing := d.typed != "" && !d.searchable
	top := max(d.cursor-room+1, 0)
	for i := top; i < min(top+room, len(offered)); i++ {
		rows = append(rows, pointer(i == d.cursor && !typing)+offered[i].label)
	}
	switch {
	case d.searchable:
		rows = append(rows, pointer(false)+text.Faint.Paint("type to search: ")+field(d.typed))
	case d.field != "":
		label := text.Faint.Paint("type the " + d.field + ": ")
		rows = append(rows, pointer(typing || len(offered) == 0)+label+field(d.typed)+" "+text.Red.Paint(d.problem))
	}
	position := ""
	if len(offered) > room {
		position = text.Faint.Paint(fmt.Sprintf("%d/%d", d.cursor+1, len(offered)))
	}
	return append(rows, text.Spread(hints(width, "↑↓", "move", "enter", "choose", "esc", "cancel"), position, width))
}

const pointerWidth = 2

// pointer marks the selected row in a way that needs no colour.
func pointer(selected bool) string {
	if selected {
		return text.Bold.Paint("▸ ")
	}
	return "  "
}

// field is typed text with a cursor after it.
func field(typed string) string {
	return text.Line(typed) + text.Reverse.Paint(" ")
}
