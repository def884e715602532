//go:build unix

package runner

import (
	"os/exec"
	"sync"
	"syscall"
)

var scratchVariables = []string{"HOME", "TMPDIR"}

// watchdog leads the process group, and kills it when its input closes. Only this process holds
// the other end of that pipe, so the kernel closes it even after kill -9.
const watchdog = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// group is a process group.
type group struct{ kill func() }

func startGroup(cmd *exec.Cmd) (*group, error) {
	leader := exec.Command("/bin/sh", "-c", watchdog)
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	err := cmd.Start()
	g := &group{kill: sync.OnceFunc(func() {
		// The leader is not reaped before this, so its id cannot have passed to a stranger.
		_ = syscall.Kill(-leader.Process.Pid, syscall.SIGKILL)
		if cmd.Process != nil {
			_ = cmd.Process.Kill() // in case it left the group
		}
		_ = leader.Wait()
	})}
	if err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}
