package ui

import (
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

	choices []choice
	cursor  int
	field   string // the name of what may be typed instead of chosen, if anything
	typed   string
	problem string // what is wrong with typed
	// accept takes the answer, and opens the next dialog or sets problem.
	accept func(answer string)
}

type choice struct {
	value, label string
}

func (m *model) confirm(question string, then sequel) {
	m.dialog = &dialog{question: question, confirmed: then}
}

func (m *model) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	d, name := m.dialog, key.String()
	d.problem = ""
	switch {
	case d.confirmed != nil:
		// Only y agrees. Enter does not, as it is what answered the dialog before.
		m.dialog = nil
		if strings.EqualFold(key.Text, "y") {
			return d.confirmed()
		}
		m.say(Notice{Level: Info, Message: "cancelled"})
	case name == "esc":
		m.dialog = nil
	case name == "enter":
		if typed := strings.TrimSpace(d.typed); typed != "" {
			d.accept(typed)
		} else if len(d.choices) > 0 {
			d.accept(d.choices[d.cursor].value)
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
