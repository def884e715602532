package proc

import (
	"fmt"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Group is some programs, and everything that they start.
type Group struct {
	// Windows kills the job's processes when this handle closes, as it does when fnwatch dies.
	job    windows.Handle
	closed sync.Once
}

// NewGroup returns an empty group, which the caller must close.
func NewGroup(Daemons) (*Group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, fmt.Errorf("setting up a job object: %w", err)
	}
	return &Group{job: job}, nil
}

// Start starts cmd as a member of the group. The caller must wait for it.
func (g *Group) Start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	// Joining fails for a program that has already exited, which is no fault.
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	})
	return nil
}

func (g *Group) interrupt() error { return windows.TerminateJobObject(g.job, 1) }

func (g *Group) kill() {
	_ = g.interrupt()
	_ = windows.CloseHandle(g.job)
}
