package tool

import (
	"fmt"
	"os/exec"

	"golang.org/x/sys/windows"
)

// Group is a job object: some programs, and everything that they start.
type Group struct{ job windows.Handle }

// NewGroup returns an empty group, which the caller must close.
func NewGroup() (*Group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	return &Group{job}, nil
}

func (g *Group) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	// Joining fails for a program that has already exited. One that is outside
	// the job is still killed when its grace runs out.
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	})
	return nil
}

func (g *Group) interrupt() error { return windows.TerminateJobObject(g.job, 1) }

// Close kills whatever is left in the group.
func (g *Group) Close() {
	_ = g.interrupt()
	_ = windows.CloseHandle(g.job)
}
