// Package framework starts a function under Google's Functions Framework,
// listening on loopback only. It installs nothing and uses no network.
package framework

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/fnwatch/fnwatch/internal/buildpack"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

const loopback = "127.0.0.1"

// ErrUnavailable wraps the reasons why this machine cannot run a function.
var ErrUnavailable = errors.New("the local cloud cannot run this function")

// Signature is how the framework calls a function.
type Signature string

// The signatures that all the frameworks know.
const (
	HTTP       Signature = "http"
	Event      Signature = "event"
	CloudEvent Signature = "cloudevent"
)

// Function is unpacked source and what it takes to run it.
type Function struct {
	Tree           *runner.Tree
	Runtime        string
	EntryPoint     string
	Signature      Signature
	Env            map[string]string
	Stdout, Stderr func(line string)
}

// Instance is a running function. The caller must Stop it.
type Instance struct {
	*runner.Process
	Addr string
}

// Start returns once the function accepts connections.
func Start(ctx context.Context, fn Function) (*Instance, error) {
	command := runner.Command{Dir: fn.Tree.Path, Scratch: fn.Tree.Scratch, Stdout: fn.Stdout, Stderr: fn.Stderr, Env: map[string]string{}}
	var err error
	switch buildpack.Language(fn.Runtime) {
	case "nodejs":
		err = useNode(ctx, fn, &command)
	case "python":
		err = usePython(ctx, fn, &command)
	case "go":
		err = useGo(ctx, fn, &command)
	default:
		err = fmt.Errorf("%w: it runs Node.js, Python and Go, and this is %s", ErrUnavailable, fn.Runtime)
	}
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	maps.Copy(command.Env, fn.Env)
	maps.Copy(command.Env, map[string]string{"PORT": port, "FUNCTION_TARGET": fn.EntryPoint, "FUNCTION_SIGNATURE_TYPE": string(fn.Signature)})
	process, err := runner.Start(command)
	if err != nil {
		return nil, err
	}
	instance := &Instance{process, net.JoinHostPort(loopback, port)}
	if err := instance.awaitListening(ctx); err != nil {
		instance.Stop()
		return nil, err
	}
	return instance, nil
}

func freePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

func (in *Instance) awaitListening(ctx context.Context) error {
	for retry := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return fmt.Errorf("the function did not start: %w", ctx.Err())
		case <-in.Done():
			return fmt.Errorf("the function did not start: %s", in.State())
		case <-retry:
			if conn, err := new(net.Dialer).DialContext(ctx, "tcp", in.Addr); err == nil {
				return conn.Close()
			}
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
