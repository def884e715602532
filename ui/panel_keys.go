package ui

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// binding is a key that acts on the selected function.
type binding struct {
	key, help string
	do        func(*model, *function) tea.Cmd
}

// bindings are the keys that act, as the help lists them. A new key goes here.
func bindings() []binding {
	return []binding{
		{"p", "push", (*model).push},
		{"f", "push over drift (asks first)", (*model).forcePush},
		{"i", "invoke", (*model).invoke},
		{"e", "invoke with a file, a built-in event or a recent request", (*model).chooseEvent},
		{"R", "replay the last request, or the one under the cursor", (*model).replaySelected},
		{"S", "replay that request after each save, or stop", (*model).toggleReplayOnSave},
		{"v", "select a version for i, e, d, a and c to act on", (*model).browseVersions},
		{"d", "compare with your source", (*model).compare},
		{"P", "publish a version and move the aliases (asks first)", (*model).publish},
		{"a", "move an alias, or split its traffic (asks first)", (*model).chooseAlias},
		{"r", "roll back (asks first)", (*model).chooseRollback},
		{"c", "copy a URL or an ARN", (*model).chooseCopy},
		{"o", "open the error's file at its line, in $EDITOR", (*model).edit},
	}
}

func helpLines() []string {
	row := func(keys, help string) string { return "  " + text.Fit(keys, 20) + help }
	acts := []string{text.Bold.Paint("Act"), row("space", "pause or resume pushing on save")}
	for _, b := range bindings() {
		acts = append(acts, row(b.key, b.help))
	}
	return slices.Concat([]string{
		text.Bold.Paint("Look"),
		row("↑ ↓  k j", "select a function; pgup, pgdown, g and G go further"),
		row("← →  tab  1-7", "change the view"),
		row("K J  ctrl+u ctrl+d", "scroll the view"),
		row("enter", "zoom the view; then open what is under the cursor"),
		row("/", "filter by name, or by a state such as failed"),
		row("esc", "go back, or clear the filter"),
	}, acts, []string{
		text.Bold.Paint("In the Logs view"),
		row("/", "search"),
		row("L", "raise the lowest level shown, or go back to all"),
		row("s", "show the selected function alone, or all again"),
		row("F", "hold the view still, or follow again"),
		text.Bold.Paint("Leave"),
		row("q  ctrl+c", "quit"),
		row("ctrl+z", "suspend"),
		"",
		"A ! after an alias in the table means that it is behind the deployed code.",
		"HEALTH is how the last call went, and how many of the recent ones failed.",
	})
}

// press hands a key to whatever has the keyboard.
func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.lastKey, m.keysPressed, m.flash = time.Now(), m.keysPressed+1, flash{}
	switch name := key.String(); {
	case name == "ctrl+c":
		return tea.Interrupt
	case name == "ctrl+z":
		return tea.Suspend
	case m.dialog != nil:
		return m.pressInDialog(key)
	case m.prompt != nil:
		m.pressInPrompt(key)
	case m.page != nil:
		return m.pressInPage(name)
	case name == "q":
		return tea.Quit
	case m.showing(logsView) && m.pressInLogs(name):
	case !m.navigate(name):
		return m.act(name)
	}
	return nil
}

// act handles the keys that do more than change what is shown.
func (m *model) act(key string) tea.Cmd {
	if key == "space" {
		return m.togglePause()
	}
	for _, b := range bindings() {
		if b.key == key && m.list.selected != nil {
			return b.do(m, m.list.selected)
		}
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

// pressInLogs handles the Logs view's own keys, and reports whether key is one.
func (m *model) pressInLogs(key string) bool {
	s := &m.stream
	switch {
	case key == "/":
		m.prompt = &prompt{label: "search", typed: s.search, apply: s.setSearch}
	case key == "esc" && s.search != "":
		s.setSearch("")
	case key == "L":
		s.raiseLevel()
	case key == "s":
		s.onlyOne = !s.onlyOne
	case key == "F":
		s.toggleFollow()
	case key == "enter" && m.zoomed:
		m.openEntry()
	default:
		return false
	}
	return true
}

// navigate handles the keys that only change what is shown, and reports whether key is one.
func (m *model) navigate(key string) bool {
	switch key {
	case "tab", "right", "l":
		m.show((m.view + 1) % viewCount)
	case "shift+tab", "left", "h":
		m.show((m.view + viewCount - 1) % viewCount)
	case "1", "2", "3", "4", "5", "6", "7":
		m.show(view(key[0] - '1'))
	case "J":
		m.scrollDetail(1)
	case "K":
		m.scrollDetail(-1)
	case "ctrl+d":
		m.scrollDetail(m.drawn.detailRows / 2)
	case "ctrl+u":
		m.scrollDetail(-m.drawn.detailRows / 2)
	case "enter":
		if version := m.selectedVersion(); version != "" {
			m.chooseForVersion(m.list.selected, version)
		} else {
			m.zoomed = !m.zoomed
		}
	case "/":
		m.prompt, m.zoomed = &prompt{label: "filter", typed: m.list.filter, apply: m.list.setFilter}, false
	case "?":
		m.openPage("Keys", helpLines())
	case "esc":
		m.back()
	default:
		return m.move(key)
	}
	return true
}

// move moves in the table, or in the view if that is zoomed. It reports whether key is one that moves.
func (m *model) move(key string) bool {
	switch {
	case motion(key, 1) == 0:
		return false
	case m.zoomed:
		m.scrollDetail(motion(key, m.drawn.detailRows))
	default:
		m.list.move(motion(key, m.drawn.tableRows))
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

// prompt is the filter or the search while it is typed. It takes effect with each key.
type prompt struct {
	label, typed string
	apply        func(string)
}

func (p *prompt) set(typed string) {
	p.typed = typed
	p.apply(typed)
}

func (m *model) pressInPrompt(key tea.KeyPressMsg) {
	switch name := key.String(); name {
	case "enter":
		m.prompt = nil
	case "esc":
		m.prompt.set("")
		m.prompt = nil
	case "up", "down":
		m.move(name)
	default:
		m.prompt.set(edited(m.prompt.typed, key))
	}
}

// paste takes text into a field. Anywhere else it is dropped, never read as keys.
func (m *model) paste(content string) {
	content = shorten(strings.TrimSpace(content), 1<<10)
	switch {
	case m.dialog != nil && m.dialog.takesText():
		m.dialog.setTyped(m.dialog.typed + content)
	case m.prompt != nil:
		m.prompt.set(m.prompt.typed + content)
	}
}

// edited applies a key to a short field. The text input of Bubbles is not used
// because it imports Lip Gloss, which slows start-up; see [text.Style].
func edited(field string, key tea.KeyPressMsg) string {
	switch key.String() {
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(field)
		return field[:len(field)-size]
	case "ctrl+u", "ctrl+w":
		return ""
	}
	return field + key.Text
}
