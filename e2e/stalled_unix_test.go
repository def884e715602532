//go:build unix

package e2e_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/fnwatch/fnwatch/ui"
)

// fullPipe returns the writing end of a pipe that has no room, and that nobody reads.
func fullPipe(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	raw, err := w.SyscallConn()
	check(t, err)
	check(t, raw.Control(func(fd uintptr) {
		for err == nil {
			_, err = syscall.Write(int(fd), []byte{'\n'})
		}
	}))
	return w
}

func TestDevDeploysAndEndsOnCtrlCWhileNobodyReadsItsOutput(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("old"))
	p := c.project(api(lambdaConfig))
	dev := p.command(t.Context(), "dev")
	dev.Stdout = fullPipe(t)
	dev.Stderr = dev.Stdout
	check(t, dev.Start())

	for _, answer := range []string{"A", "B"} {
		p.answer(answer)
		eventually(t, answer+" is deployed", func() bool { return c.code("api")["index.js"] == handler(answer) })
	}
	check(t, dev.Process.Signal(os.Interrupt))
	defer time.AfterFunc(patience, func() { _ = dev.Process.Kill() }).Stop()
	_ = dev.Wait() // the exit code says more
	equal(t, "exit code", dev.ProcessState.ExitCode(), 130)
}

func TestASuspendedCommandHoldsUpOnlyWritesWhichSaySoAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.upload("api", source("B")) // news, which a command that reads would like to note
	p.answer("B")
	suspended := flock.New(p.path(".fnwatch/state.db.lock"))
	check(t, suspended.Lock())
	defer suspended.Close()

	p.expect(ui.Unchanged, "status")
	p.expect(ui.Unchanged, "diff")

	p.answer("C")
	push := &session{t: t, command: p.command(t.Context(), "push", "--force")}
	push.command.Stderr = push
	check(t, push.command.Start())
	eventually(t, "push says that it waits", func() bool { return strings.Contains(push.output(), "resume it with fg") })
	check(t, push.command.Process.Signal(os.Interrupt))
	_ = push.command.Wait() // the exit code says more
	equal(t, "exit code", push.command.ProcessState.ExitCode(), 130)
}
