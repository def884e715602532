package e2e_test

import (
	"bufio"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// event is a line of a streaming command's JSON.
type event struct {
	ui.Result
	Event   string `json:"event"`
	Stage   string `json:"stage"`
	Message string `json:"message"`
	Problem string `json:"problem"`
	Watch   string `json:"watch"`
	Body    string `json:"body"`
	// These are a request's.
	ID   string   `json:"id"`
	Path string   `json:"path"`
	Logs []string `json:"logs"`
}

// session is a command that keeps running, such as dev.
type session struct {
	t       testing.TB
	command *exec.Cmd
	ended   chan struct{}

	mu     sync.Mutex
	events []event
	text   strings.Builder // stdout and stderr
	read   int             // how many events the test has been through
}

// start runs a streaming command with --json, until the test ends.
func (p *project) start(args ...string) *session {
	p.t.Helper()
	s := &session{t: p.t, command: p.command(p.t.Context(), append(args, "--json")...), ended: make(chan struct{})}
	s.command.Stderr = s
	stdout, err := s.command.StdoutPipe()
	check(p.t, err)
	check(p.t, s.command.Start())
	go func() {
		defer close(s.ended)
		lines := bufio.NewScanner(stdout)
		lines.Buffer(nil, 64<<20)
		for lines.Scan() {
			var e event
			if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
				p.t.Errorf("stdout holds more than JSON: %s", lines.Text())
			}
			_, _ = s.Write([]byte(lines.Text() + "\n"))
			s.mu.Lock()
			s.events = append(s.events, e)
			s.mu.Unlock()
		}
		_ = s.command.Wait() // the test's end kills it
	}()
	p.t.Cleanup(func() {
		<-s.ended
		unlock(p.env["HOME"])
		if strings.Contains(s.output(), "DATA RACE") {
			p.t.Error("fnwatch has a data race")
		}
		if p.t.Failed() {
			p.t.Logf("fnwatch %s:\n%s", strings.Join(args, " "), s.output())
		}
	})
	return s
}

// unlock makes the folders below dir removable. A command that is killed leaves its functions' read-only.
func unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal reports a failure.
		}
		return nil
	})
}

// dev starts fnwatch dev, and waits until it is ready.
func (p *project) dev(args ...string) *session {
	p.t.Helper()
	s := p.start(append([]string{"dev"}, args...)...)
	s.await("ready", func(e event) bool { return e.Event == "ready" })
	return s
}

func (s *session) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(text)
}

func (s *session) output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await returns the next event that matches, passing over those before it.
func (s *session) await(what string, matches func(event) bool) (found event) {
	s.t.Helper()
	eventually(s.t, "the event: "+what, func() bool {
		s.t.Helper()
		var ended bool
		select {
		case <-s.ended:
			ended = true
		default:
		}
		for _, found = range locked(&s.mu, &s.events)[s.read:] {
			if s.read++; matches(found) {
				return true
			}
		}
		if ended {
			s.t.Fatalf("the command ended before the event: %s", what)
		}
		return false
	})
	return found
}

// result returns the next result with that outcome.
func (s *session) result(outcome ui.Outcome) ui.Result {
	s.t.Helper()
	return s.await("a result "+string(outcome), func(e event) bool { return e.Event == "result" && e.Outcome == outcome }).Result
}

// interrupt presses Ctrl-C, and returns the exit code.
func (s *session) interrupt() int {
	s.t.Helper()
	check(s.t, s.command.Process.Signal(os.Interrupt))
	<-s.ended
	return s.command.ProcessState.ExitCode()
}
