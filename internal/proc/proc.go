// Package proc runs programs so that nothing they start outlives them, or fnwatch.
//
// A [Group] is a process group on Unix and a job object on Windows. Its processes end when it is
// closed, and also when fnwatch ends in any way, kill -9 included.
package proc

import (
	"errors"
	"os/exec"
	"time"
)

// grace is how long a cancelled program has to clean up before it is killed,
// and how long one that has exited may leave its output open.
const grace = 2 * time.Second

// Daemons says what becomes of a process that leaves its group to run on its own. Only Linux lets
// fnwatch choose: Windows ends such a process, and macOS cannot find it.
type Daemons bool

const (
	// SpareDaemons is for build tools, whose daemons make the next build fast.
	SpareDaemons Daemons = false
	// EndDaemons is for functions, of which a real cloud leaves nothing running.
	EndDaemons Daemons = true
)

// Run runs cmd, which must have a context, as a member of the group. When the context ends, the
// whole group is asked to stop, and is given a moment to do so.
func (g *Group) Run(cmd *exec.Cmd) error {
	cmd.Cancel = g.interrupt
	cmd.WaitDelay = grace
	if err := g.Start(cmd); err != nil {
		return err
	}
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil // It succeeded, and left a child holding its output.
}

// Run runs cmd, which must have a context, in a group of its own.
func Run(cmd *exec.Cmd) error {
	group, err := NewGroup(SpareDaemons)
	if err != nil {
		return err
	}
	defer group.Close()
	return group.Run(cmd)
}

// Close kills whatever is left in the group. It may be called more than once.
func (g *Group) Close() { g.closed.Do(g.kill) }
