//go:build peers

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

// terminal is a tmux server of the test's own, with one pane.
type terminal struct {
	p      *project
	socket string
	last   string // the screen, when it was last read
}

// terminal runs a shell script in the project, with fnwatch on PATH.
func (p *project) terminal(columns, rows int, script string) *terminal {
	p.t.Helper()
	self, err := os.Executable()
	check(p.t, err)
	bin := p.t.TempDir()
	check(p.t, os.Symlink(self, filepath.Join(bin, "fnwatch")))
	p.putOnPath(bin)
	dir, err := os.MkdirTemp("", "tmux") // a test's own folder is too long for a socket's path
	check(p.t, err)
	term := &terminal{p: p, socket: filepath.Join(dir, "socket")}
	p.t.Cleanup(func() {
		if p.t.Failed() {
			p.t.Logf("the screen:\n%s", term.last)
		}
		capture(p.t, p.tool(context.Background(), "tmux", "-S", term.socket, "kill-server")) // the test's context has ended
		check(p.t, os.RemoveAll(dir))
	})
	// cat keeps the pane open once the script is over.
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "sh", "-c", script+"\nexec cat")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.p.t.Helper()
	return term.p.peer("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
}

func (term *terminal) press(key string) { term.tmux("send-keys", key) }

// shows waits for a screen that matches every pattern, and returns it.
func (term *terminal) shows(patterns ...string) string {
	term.p.t.Helper()
	eventually(term.p.t, fmt.Sprintf("the screen shows %q", patterns), func() bool {
		term.last = term.tmux("capture-pane", "-p")
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(term.last) {
				return false
			}
		}
		return true
	})
	return term.last
}

// modes reports what a full-screen program changes, and must put back.
func (term *terminal) modes() string {
	return term.tmux("display-message", "-p", "alternate=#{alternate_on} cursor=#{cursor_flag} mouse=#{mouse_any_flag} wrap=#{wrap_flag}")
}

func TestThePanelGoesThroughASaveABuildErrorARollbackAndLeavesTheTerminalAsItWas(t *testing.T) {
	t.Parallel()
	p := demo(t)
	p.env["EDITOR"] = `sh -c 'echo editing "$@"; read line' editor`
	term := p.terminal(80, 24, `echo earlier output; stty -g >../before
fnwatch dev --local; code=$?
stty -g >../after; echo "exit $code"`)
	term.shows(`hello +in sync.* live→1 `, `welcome +in sync`)
	contains(t, term.modes(), "alternate=1")

	// No key is pressed until the rollback.
	const main = "hello/main.go"
	p.substitute(main, `"Hello, "`, `"Welcome, "`)
	term.shows(`hello +in sync.* 2 +live→2 `, `answered · version 2`, `Welcome, world!`)

	p.substitute(main, `"Welcome, "`, `greeting`)
	term.shows(`hello +failed.* live→2 `, `main\.go:\d+:\d+: undefined: greeting`)

	term.press("o")
	term.shows(`editing \+\d+ /`)
	term.press("Enter")

	p.substitute(main, `: greeting`, `: "Back again, "`)
	lacks(t, term.shows(`hello +in sync.* 3 +live→3 `, `Back again, world!`), "undefined")

	term.press("r")
	term.shows(`Roll back hello`, `live goes from 3 to 2`)
	term.press("y")
	term.shows(`live→2!`)
	contains(t, p.run(0, "invoke", "hello", "--local", "--alias", "live", "--data", "@events/hello.json").stdout, "Welcome, world!")

	term.tmux("send-keys", "v", "G", "i") // invokes the oldest version
	term.shows(`answered · version 1`, `Hello, world!`)

	term.press("q")
	after := term.shows(`exit \d+`)
	contains(t, after, "earlier output", "exit 0")
	lacks(t, after, "FUNCTION")
	equal(t, "modes", term.modes(), "alternate=0 cursor=1 mouse=0 wrap=1")
	equal(t, "line settings", p.read("../after"), p.read("../before"))
}
