//go:build unix

package tool

import (
	"fmt"
	"os/exec"
	"syscall"
)

// Group is a process group: some programs, and everything that they start.
type Group struct{ leader *exec.Cmd }

// NewGroup returns an empty group, which the caller must close.
func NewGroup() (*Group, error) {
	// The leader reserves the group's id until Close. It also ends the group
	// if fnwatch is killed, since that closes the pipe that it waits on.
	leader := exec.Command("/bin/sh", "-c", `trap "" TERM HUP; read _; kill -9 0`)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a process group: %w", err)
	}
	return &Group{leader}, nil
}

func (g *Group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return cmd.Start()
}

// interrupt asks first, so that a client such as docker can stop its container.
func (g *Group) interrupt() error { return syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) }

// Close kills whatever is left in the group.
func (g *Group) Close() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	_ = g.leader.Wait()
}
