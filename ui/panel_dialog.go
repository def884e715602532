package ui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// maxChoiceRows leaves most of a small screen in sight behind a dialog.
const maxChoiceRows = 6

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
	typed   string
	problem string // what is wrong with typed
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
// The user need not wait for it. If it fails, so would a yes, so the question goes.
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
		// Only y agrees. Enter does not, as it is what answered the dialog before.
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
		if typed := strings.TrimSpace(d.typed); typed != "" {
			return d.accept(typed)
		} else if len(d.choices) > 0 {
			return d.accept(d.choices[d.cursor].value)
		}
	case motion(name, 1) != 0 && (key.Text == "" || d.field == ""):
		d.cursor = max(min(d.cursor+motion(name, maxChoiceRows), len(d.choices)-1), 0)
		d.typed = ""
	case d.field != "":
		d.typed = edit(d.typed, key)
	}
	return nil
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

	room := max(min(maxChoiceRows, height-len(rows)-2), 1)
	top := max(d.cursor-room+1, 0)
	for i := top; i < min(top+room, len(d.choices)); i++ {
		rows = append(rows, pointer(i == d.cursor && d.typed == "")+d.choices[i].label)
	}
	if d.field != "" {
		label := text.Faint.Paint("type the " + d.field + ": ")
		rows = append(rows, pointer(d.typed != "" || len(d.choices) == 0)+label+field(d.typed)+" "+text.Red.Paint(d.problem))
	}
	return append(rows, hints(width, "↑↓", "choose", "enter", "next", "esc", "cancel"))
}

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
