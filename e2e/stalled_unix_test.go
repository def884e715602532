//go:build unix

package e2e_test

import (
	"os"
	"syscall"
	"testing"
	"time"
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
