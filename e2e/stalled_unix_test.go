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
	p.interruptOnceItSays("resume it with fg", "push", "--force")
}

func (p *project) interruptOnceItSays(text string, args ...string) {
	p.t.Helper()
	command, said := p.command(p.t.Context(), args...), &session{}
	command.Stderr = said
	check(p.t, command.Start())
	eventually(p.t, "it says "+text, func() bool { return strings.Contains(said.output(), text) })
	check(p.t, command.Process.Signal(os.Interrupt))
	_ = command.Wait() // the exit code says more
	equal(p.t, "exit code", command.ProcessState.ExitCode(), 130)
}

func TestCtrlZDuringABuildHoldsUpNoCommandThatReads(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	c.create("made", source("old"))
	content := api(adopt + "  made: {src: made, build: {output: out, command: " +
		"': > ../started; while [ -e ../stall ]; do sleep 0.05; done; mkdir -p out; cp index.js out/'}}\n")
	content["made/index.js"], content["stall"] = handler("A"), ""
	p := c.project(content)
	push := p.command(t.Context(), "push", "made")
	check(t, push.Start())
	eventually(t, "the build has begun", func() bool { _, err := os.Stat(p.path("started")); return err == nil })
	check(t, push.Process.Signal(syscall.SIGSTOP))

	p.interruptOnceItSays("waiting for another build", "build", "made")
	results := p.results(1, "status")
	equal(t, "the other function", results[0].Outcome, ui.Unchanged)
	if !strings.Contains(results[1].Error, "suspended; resume it with fg") {
		t.Errorf("the function whose command is half done: %+v", results[1])
	}

	check(t, os.Remove(p.path("stall")))
	check(t, push.Process.Signal(syscall.SIGCONT))
	check(t, push.Wait())
	p.expect(ui.Unchanged, "status", "made")
}
