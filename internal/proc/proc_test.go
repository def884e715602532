//go:build unix

package proc_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/internal/proc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start runs a script in a group. The script begins only once it is a full member.
func start(script string) (*proc.Group, *exec.Cmd) {
	group, cmd := must(proc.NewGroup(proc.EndDaemons)), exec.Command("/bin/sh")
	input := must(cmd.StdinPipe())
	must(0, group.Start(cmd))
	must(fmt.Fprintln(input, script))
	return group, cmd
}

const hostScript = "PROC_TEST_HOST_SCRIPT"

// TestMain makes the test binary double as a host, which runs a script until it is killed.
func TestMain(m *testing.M) {
	if script := os.Getenv(hostScript); script != "" {
		group, cmd := start(script)
		_ = cmd.Wait()
		group.Close()
		return
	}
	os.Exit(m.Run())
}

func TestNoChildIsLeftBehind(t *testing.T) {
	children := map[string]string{"a child": "/bin/sh"}
	if runtime.GOOS == "linux" {
		children["a daemon"] = "setsid env -i /bin/sh"
	}
	endings := map[string]func(script string) (end func()){
		"when the group is closed": func(script string) func() {
			group, cmd := start(script)
			return func() {
				group.Close()
				_ = cmd.Wait()
			}
		},
		"when the host is killed": func(script string) func() {
			host := exec.Command(must(os.Executable()))
			host.Env = append(os.Environ(), hostScript+"="+script)
			must(0, host.Start())
			return func() {
				must(0, host.Process.Kill())
				_ = host.Wait()
			}
		},
	}
	for child, shell := range children {
		for ending, begin := range endings {
			t.Run(child+" "+ending, func(t *testing.T) {
				// The pipe ends once no process holds it.
				path := filepath.Join(t.TempDir(), "pipe")
				must(0, syscall.Mkfifo(path, 0o600))
				end := begin(fmt.Sprintf("%s -c 'echo; exec sleep 60' >'%s' & wait", shell, path))
				pipe := must(os.Open(path))
				defer pipe.Close()
				must(pipe.Read(make([]byte, 1)))

				end()
				ended := make(chan []byte, 1)
				go func() { ended <- must(io.ReadAll(pipe)) }()
				select {
				case <-ended:
				case <-time.After(30 * time.Second):
					t.Error("it is still running")
				}
			})
		}
	}
}
