//go:build unix

package ui

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// terminal is a panel on a pseudo-terminal.
type terminal struct {
	t        *testing.T
	keyboard *os.File
	tty      *os.File
	before   *term.State
	events   chan Event
	cancel   context.CancelFunc
	done     chan error
	chunks   chan string
	output   string
}

func openTerminal(t *testing.T, actions func(chan<- Event) Actions) *terminal {
	t.Setenv("TERM", "xterm-256color")
	keyboard, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close(); keyboard.Close() })
	if err := pty.Setsize(tty, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s := &terminal{
		t: t, keyboard: keyboard, tty: tty, cancel: cancel,
		events: make(chan Event), done: make(chan error, 1), chunks: make(chan string, 1000),
	}
	s.before = s.state()
	go func() { _, _ = io.Copy(s, keyboard) }()
	go func() { s.done <- Panel(ctx, tty, tty, s.events, actions(s.events)) }()
	s.events <- devSession("api")
	s.events <- Event{Time: time.Now(), Result: broken("api")}
	s.await("expected")
	return s
}

func (s *terminal) Write(p []byte) (int, error) {
	s.chunks <- string(p)
	return len(p), nil
}

func (s *terminal) state() *term.State {
	state, err := term.GetState(int(s.tty.Fd()))
	if err != nil {
		s.t.Fatal(err)
	}
	return state
}

func (s *terminal) press(keys string) {
	if _, err := s.keyboard.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

func (s *terminal) await(want string) {
	s.t.Helper()
	for timeout := time.After(30 * time.Second); !strings.Contains(s.output, want); {
		select {
		case chunk := <-s.chunks:
			s.output += chunk
		case <-timeout:
			s.t.Fatalf("%q never came: %q", want, s.output)
		}
	}
}

func recording(chan<- Event) Actions { return &recorder{} }

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	for name, test := range map[string]struct {
		leave func(*terminal)
		want  error
	}{
		"q":                  {func(s *terminal) { s.press("q") }, nil},
		"ctrl-c in a dialog": {func(s *terminal) { s.press("f\x03") }, ErrInterrupted},
		"context ends":       {func(s *terminal) { s.cancel() }, context.Canceled},
		"events end":         {func(s *terminal) { close(s.events) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := openTerminal(t, recording)
			test.leave(s)
			if err := <-s.done; !errors.Is(err, test.want) {
				t.Errorf("Panel() = %v, want %v", err, test.want)
			}
			s.await("\x1b[?1049l") // the main screen
			s.await("\x1b[?25h")   // the cursor
			if *s.state() != *s.before {
				t.Error("the terminal's modes were left changed")
			}
		})
	}
}

// lateReporter is Actions whose push reports its end once it is cancelled.
type lateReporter struct {
	recorder
	events   chan<- Event
	reported bool
}

func (l *lateReporter) Push(ctx context.Context, function string, _ bool) error {
	<-ctx.Done()
	l.events <- Event{Result: broken(function)}
	l.reported = true
	return nil
}

func TestQuittingWaitsForAPushToStop(t *testing.T) {
	actions := &lateReporter{}
	s := openTerminal(t, func(events chan<- Event) Actions {
		actions.events = events
		return actions
	})
	s.press("pq")
	equal(t, <-s.done, nil)
	equal(t, actions.reported, true)
}

func TestNoColorIsObeyedWhateverItsValue(t *testing.T) {
	colored := regexp.MustCompile(`\x1b\[([0-9]*;)*[349][0-8](;[0-9]*)*m`)
	for value, want := range map[string]bool{"": true, "1": false, "please": false} {
		t.Setenv("NO_COLOR", value)
		s := openTerminal(t, recording)
		s.press("q")
		equal(t, <-s.done, nil)
		if got := colored.MatchString(s.output); got != want {
			t.Errorf("NO_COLOR=%s: colours: %v, in %q", value, got, s.output)
		}
	}
}
