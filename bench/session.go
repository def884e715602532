package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// patience is how long dev may take over one thing before the run is given up.
const patience = 2 * time.Minute

// A session is a running "fnwatch dev --json".
type session struct {
	cmd    *exec.Cmd
	events *json.Decoder
	stdout io.Reader
	stderr strings.Builder // to be read only after stop
}

// An event is a line of its output.
type event struct {
	Time   time.Time
	Event  string
	Stage  string
	Result ui.Outcome
	Error  string
}

// dev starts a session, and returns once it is ready.
func (p *project) dev(ctx context.Context, args ...string) (*session, error) {
	s := &session{cmd: p.command(ctx, p.binary, append([]string{"dev", "--json"}, args...)...)}
	s.cmd.Stderr = &s.stderr
	s.cmd.Cancel = func() error { return s.cmd.Process.Signal(os.Interrupt) }
	s.cmd.WaitDelay = 5 * time.Second
	var err error
	if s.stdout, err = s.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	s.events = json.NewDecoder(s.stdout)
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	_, err = s.until(func(e event) bool { return e.Event == "ready" })
	return s, err
}

// until returns the events up to and including the first that is wanted. On an
// error the session is stopped.
func (s *session) until(wanted func(event) bool) ([]event, error) {
	watchdog := time.AfterFunc(patience, func() { _ = s.cmd.Process.Kill() })
	defer watchdog.Stop()
	var events []event
	for {
		var e event
		err := s.events.Decode(&e)
		if err == nil && (e.Error != "" || e.Result == ui.Drifted) {
			err = errors.New(string(e.Result) + " " + e.Error)
		}
		if err != nil {
			s.stop()
			return nil, fmt.Errorf("fnwatch dev: %w (%v)\n%.2000s", err, s.cmd.ProcessState, s.stderr.String())
		}
		if events = append(events, e); wanted(e) {
			return events, nil
		}
	}
}

// save edits the first function, and returns when that was and the events until it is deployed.
func (s *session) save(p *project) (time.Time, []event, error) {
	saved := time.Now()
	if err := p.edit(first); err != nil {
		return saved, nil, err
	}
	events, err := s.until(func(e event) bool { return e.Event == "result" && e.Result == ui.Updated })
	return saved, events, err
}

// stop ends the session as Ctrl-C does. It may be called again.
func (s *session) stop() { s.end(os.Interrupt) }

func (s *session) end(sig os.Signal) {
	if s.cmd.ProcessState != nil {
		return
	}
	if s.cmd.Process.Signal(sig) != nil {
		_ = s.cmd.Process.Kill()
	}
	watchdog := time.AfterFunc(s.cmd.WaitDelay, func() { _ = s.cmd.Process.Kill() })
	defer watchdog.Stop()
	_, _ = io.Copy(io.Discard, s.stdout)
	_ = s.cmd.Wait() // A signalled process always reports failure.
}

var goroutineHeader = regexp.MustCompile(`(?m)^goroutine [1-9]`)

// endAndCountGoroutines reads the count from the stacks that Go prints on
// SIGQUIT, which is the only way to learn it from outside.
func (s *session) endAndCountGoroutines() (int, error) {
	s.end(syscall.SIGQUIT)
	n := len(goroutineHeader.FindAllString(s.stderr.String(), -1))
	if n == 0 {
		return 0, errors.New("fnwatch dev printed no stacks on SIGQUIT")
	}
	return n, nil
}
