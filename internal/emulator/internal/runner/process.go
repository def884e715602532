package runner

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/fnwatch/fnwatch/internal/proc"
)

const (
	// maxLine is the size of the largest event in CloudWatch Logs and Cloud Logging.
	maxLine = 256 << 10

	// drainTime bounds the wait for output from children that outlive the program.
	drainTime = 200 * time.Millisecond
)

// Command describes a program to run.
type Command struct {
	Path    string // absolute
	Args    []string
	Dir     string
	Scratch string // its home and temporary folder

	// Env is added to an environment that has nothing of the host's but PATH.
	Env map[string]string

	// Stdout and Stderr receive each line of output, without its ending. If Stderr is nil, Stdout
	// receives both in the order written; otherwise the two may be called at the same time.
	Stdout, Stderr func(line string)
}

// Process is a running program, along with all that it starts.
type Process struct {
	group *proc.Group
	main  *os.Process
	done  chan struct{}
	state *os.ProcessState
}

// Start runs the command. When the program exits or is stopped, or this process ends in any way,
// everything that the program started is killed.
func Start(c Command) (*Process, error) {
	// A program that was just unpacked is "busy" while another goroutine's fork still holds the
	// descriptor that wrote it (go.dev/issue/22315).
	for wait := time.Millisecond; ; wait *= 2 {
		p, err := start(c)
		if !errors.Is(err, syscall.ETXTBSY) || wait > time.Second {
			return p, err
		}
		time.Sleep(wait)
	}
}

func start(c Command) (*Process, error) {
	stdout := &lineWriter{emit: c.Stdout}
	stderr := stdout
	if c.Stderr != nil {
		stderr = &lineWriter{emit: c.Stderr}
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, c.environ(), stdout, stderr, drainTime

	g, err := proc.NewGroup(proc.EndDaemons)
	if err != nil {
		return nil, err
	}
	if err := g.Start(cmd); err != nil {
		g.Close()
		return nil, err
	}
	p := &Process{group: g, main: cmd.Process, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // State tells how it ended
		p.state = cmd.ProcessState
		g.Close()
		stdout.flush()
		stderr.flush()
	}()
	return p, nil
}

// Done is closed once the program has ended and all of its output has been delivered.
func (p *Process) Done() <-chan struct{} { return p.done }

// State waits for the program to end, and returns how it did.
func (p *Process) State() *os.ProcessState {
	<-p.done
	return p.state
}

// Stop kills the program and waits until it is done. It may be called more than once.
func (p *Process) Stop() {
	_ = p.main.Kill() // It may have left the group.
	p.group.Close()
	<-p.done
}

// environ moves the home folder too, since that is where SDKs look for credentials.
func (c Command) environ() []string {
	var env []string
	for _, name := range []string{"PATH", "SYSTEMROOT"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP", "TMP"} {
		env = append(env, name+"="+c.Scratch)
	}
	for name, value := range c.Env {
		env = append(env, name+"="+value) // exec keeps the last of a repeated name
	}
	return env
}

// lineWriter splits output into lines of bounded length.
type lineWriter struct {
	emit    func(string)
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.pending = append(w.pending, part...)
		if bytes.HasSuffix(part, []byte("\n")) || len(w.pending) >= maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.pending) > 0 && w.emit != nil {
		w.emit(string(bytes.TrimRight(w.pending, "\r\n")))
	}
	w.pending = w.pending[:0]
}
