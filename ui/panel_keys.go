package ui

import (
	"math"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/pager"
	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// keyHelp is the help screen. A row of one cell is a heading.
var keyHelp = [][]string{
	{"Look"},
	{"↑ ↓  k j", "select a function; pgup, pgdown, g and G go further"},
	{"← →  tab  1-6", "change the view"},
	{"K J  ctrl+u ctrl+d", "scroll the view"},
	{"enter", "give the view the whole screen, and the keys that move"},
	{"/", "filter by name, or by a state such as failed"},
	{"esc", "go back, or clear the filter"},
	{"Act"},
	{"space", "pause or resume pushing on save"},
	{"p", "push"},
	{"i", "invoke"},
	{"f", "push over drift (asks first)"},
	{"P", "publish a version and move the aliases (asks first)"},
	{"a", "move an alias, or split its traffic (asks first)"},
	{"r", "roll back (asks first)"},
	{"Leave"},
	{"q  ctrl+c", "quit"},
	{"ctrl+z", "suspend"},
}

func helpLines() []string {
	var lines []string
	for _, row := range keyHelp {
		if len(row) == 1 {
			lines = append(lines, text.Bold.Paint(row[0]))
		} else {
			lines = append(lines, "  "+text.Fit(row[0], 20)+row[1])
		}
	}
	return append(lines, "", "A ! after an alias in the table means that it is behind.")
}

// press hands a key to whatever has the keyboard.
func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.lastKey, m.flash = time.Now(), flash{}
	switch name := key.String(); {
	case name == "ctrl+c":
		return tea.Interrupt
	case name == "ctrl+z":
		return tea.Suspend
	case m.dialog != nil:
		return m.pressInDialog(key)
	case m.filtering:
		m.pressInFilter(key)
	case m.help != nil:
		if rows := motion(name, m.height-2); rows != 0 {
			m.help.Scroll(rows)
		} else {
			m.help = nil
		}
	case name == "q":
		return tea.Quit
	case !m.navigate(name):
		return m.act(name)
	}
	return nil
}

// motion is how many rows a key moves by, or 0.
func motion(key string, page int) int {
	switch key {
	case "down", "j":
		return 1
	case "up", "k":
		return -1
	case "pgdown":
		return max(page, 1)
	case "pgup":
		return -max(page, 1)
	case "end", "G":
		return math.MaxInt / 2
	case "home", "g":
		return math.MinInt / 2
	}
	return 0
}

// navigate handles the keys that only change what is shown, and reports whether key is one.
func (m *model) navigate(key string) bool {
	layout := m.layout()
	switch key {
	case "tab", "right", "l":
		m.show((m.view + 1) % viewCount)
	case "shift+tab", "left", "h":
		m.show((m.view + viewCount - 1) % viewCount)
	case "1", "2", "3", "4", "5", "6":
		m.show(view(key[0] - '1'))
	case "J":
		m.pager().Scroll(1)
	case "K":
		m.pager().Scroll(-1)
	case "ctrl+d":
		m.pager().Scroll(layout.detail / 2)
	case "ctrl+u":
		m.pager().Scroll(-layout.detail / 2)
	case "enter":
		m.zoomed = !m.zoomed
	case "/":
		m.filtering, m.zoomed = true, false
	case "?":
		m.help = &pager.Pager{}
		m.help.Set(helpLines())
	case "esc":
		m.back()
	default:
		switch {
		case motion(key, 1) == 0:
			return false
		case m.zoomed:
			m.pager().Scroll(motion(key, layout.detail))
		default:
			m.list.move(motion(key, layout.table))
		}
	}
	return true
}

func (m *model) back() {
	switch {
	case m.zoomed:
		m.zoomed = false
	case m.list.filter != "":
		m.list.setFilter("")
	default:
		m.show(overview)
	}
}

func (m *model) pressInFilter(key tea.KeyPressMsg) {
	switch name := key.String(); name {
	case "enter":
		m.filtering = false
	case "esc":
		m.filtering = false
		m.list.setFilter("")
	case "up", "down":
		m.list.move(motion(name, 1))
	default:
		m.list.setFilter(edit(m.list.filter, key))
	}
}

// paste takes text into a field. Anywhere else it is dropped, never read as keys.
func (m *model) paste(content string) {
	content = strings.TrimSpace(content)
	switch {
	case m.dialog != nil && m.dialog.field != "":
		m.dialog.typed += content
	case m.filtering:
		m.list.setFilter(m.list.filter + content)
	}
}

// edit applies a key to a short field. The text input of Bubbles is not used
// because importing it searches PATH for a clipboard tool at start-up.
func edit(field string, key tea.KeyPressMsg) string {
	switch key.String() {
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(field)
		return field[:len(field)-size]
	case "ctrl+u", "ctrl+w":
		return ""
	}
	return field + key.Text
}
