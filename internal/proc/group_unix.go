//go:build unix

package proc

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// Group is some programs, and everything that they start.
type Group struct {
	// The leader is a shell that reserves the group's id, and kills the group when its input
	// closes. Only this process holds the lifeline, so the kernel closes it even after kill -9.
	leader   *exec.Cmd
	lifeline io.Closer
	mark     mark
	closed   sync.Once
}

// NewGroup returns an empty group, which the caller must close.
func NewGroup(daemons Daemons) (*Group, error) {
	g := &Group{mark: newMark(daemons)}
	g.leader = exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; "+g.mark.killScript()+"kill -s KILL 0")
	g.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if g.lifeline, err = g.leader.StdinPipe(); err == nil {
		err = g.leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a process group: %w", err)
	}
	return g, nil
}

// Start starts cmd as a member of the group. The caller must wait for it.
func (g *Group) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.mark.put(cmd.Process.Pid)
	return nil
}

// interrupt asks first, so that a client such as docker can stop its container.
func (g *Group) interrupt() error { return g.signal(syscall.SIGTERM) }

func (g *Group) kill() {
	_ = g.lifeline.Close()
	_ = g.signal(syscall.SIGCONT) // A stopped leader would never read its input.
	_ = g.leader.Wait()
}

// signal cannot reach a stranger, as the group's id stays taken until the leader is waited for.
func (g *Group) signal(s syscall.Signal) error { return syscall.Kill(-g.leader.Process.Pid, s) }
