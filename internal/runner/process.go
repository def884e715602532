package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fnwatch/fnwatch/internal/proc"
)

// command describes a program to run.
type command struct {
	Path string // absolute
	Args []string
	Dir  string
	Env  map[string]string // the whole environment
	// SplitOutput tells standard error from standard output, at the cost of their order.
	SplitOutput bool
	// Shim is set if the program waits for a briefing, and ReadsCode if it reads from the tree first.
	Shim, ReadsCode bool
}

// process is a running program, along with all that it starts.
type process struct {
	command command
	input   io.WriteCloser
	output  *output
	main    *os.Process
	doomed  atomic.Bool

	// exited is closed once the program has ended, its output is delivered and state is set.
	exited chan struct{}
	state  *os.ProcessState
	// gone is closed once all that it started has been killed too.
	gone chan struct{}
}

// start runs cmd until it exits, is killed or the runner closes.
func (r *Runner) start(cmd command) (*process, error) {
	// A program that was just unpacked is "busy" while another goroutine's fork still holds the
	// descriptor that wrote it (go.dev/issue/22315).
	for wait := time.Millisecond; ; wait *= 2 {
		p, err := r.startOnce(cmd)
		if !errors.Is(err, syscall.ETXTBSY) || wait > time.Second {
			return p, err
		}
		time.Sleep(wait)
	}
}

func (r *Runner) startOnce(c command) (p *process, err error) {
	group, err := proc.NewGroup(proc.EndDaemons)
	if err != nil {
		return nil, err
	}
	p = &process{command: c, output: &output{}, exited: make(chan struct{}), gone: make(chan struct{})}
	cleanUp := func() {
		group.Close()
		p.output.close()
		close(p.gone)
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir = c.Dir
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err = p.connect(cmd); err == nil {
		err = group.Start(cmd)
	}
	if err != nil {
		cleanUp()
		return nil, err
	}
	p.main = cmd.Process
	r.work.Go(func() {
		defer cleanUp()
		defer context.AfterFunc(r.closing, p.kill)()
		_ = cmd.Wait() // The state tells how it ended.
		p.doomed.Store(true)
		p.state = cmd.ProcessState
		p.output.drain()
		close(p.exited)
	})
	return p, nil
}

func (p *process) connect(cmd *exec.Cmd) (err error) {
	if cmd.Stdout, err = p.output.pipe(false); err != nil {
		return err
	}
	if cmd.Stderr = cmd.Stdout; p.command.SplitOutput {
		if cmd.Stderr, err = p.output.pipe(true); err != nil {
			return err
		}
	}
	if p.command.Shim {
		p.input, err = cmd.StdinPipe()
	}
	return err
}

// kill does not wait. It may be called more than once.
func (p *process) kill() {
	p.doomed.Store(true)
	_ = p.main.Kill() // It fails if the program has ended already.
}

// stop kills the program, and waits until it has exited.
func (p *process) stop() {
	p.kill()
	<-p.exited
}

// ending reports whether the program has exited, or has been told to.
func (p *process) ending() bool { return p.doomed.Load() }
