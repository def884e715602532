package static

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"sync"
)

//go:embed parse.py
var parser string

// Pythons runs the interpreters that parse Python source. Starting one takes
// longer than a whole check should, so each stays until Close. The zero value is
// ready, and it is safe for concurrent use.
type Pythons struct {
	mu sync.Mutex
	// running is keyed by the runtime's minor version. Nil means that none was found.
	running map[int]*interpreter
}

// noInterpreter is the error that no Python knows the syntax of a minor version.
type noInterpreter int

func (minor noInterpreter) Error() string {
	return fmt.Sprintf(`the code was not checked, as there is no Python 3.%d or newer on PATH; install one, or set "check: none"`, int(minor))
}

// interpreter is a Python that is running parse.py. It ends when its input is
// closed, so it does not outlive fnwatch.
type interpreter struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	answers *json.Decoder
}

func (p *Pythons) parse(ctx context.Context, minor int, source []byte, own bool) (*Facts, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	python, searched := p.running[minor]
	if !searched {
		if python = findInterpreter(ctx, minor); python == nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if p.running == nil {
			p.running = map[int]*interpreter{}
		}
		p.running[minor] = python
	}
	if python == nil {
		return nil, noInterpreter(minor)
	}
	var facts Facts
	_, err := fmt.Fprintf(python.in, "%d %t\n%s", len(source), own, source)
	if err == nil {
		err = python.answers.Decode(&facts)
	}
	if err != nil {
		python.stop()
		delete(p.running, minor)
		return nil, fmt.Errorf("%s stopped while it was parsing the code: %w", python.cmd.Path, err)
	}
	return &facts, nil
}

// Close ends the interpreters.
func (p *Pythons) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, python := range p.running {
		if python != nil {
			python.stop()
		}
	}
	p.running = nil
}

// findInterpreter starts the runtime's own version of Python or else a newer
// one, which knows all of its syntax. It returns nil if there is neither.
func findInterpreter(ctx context.Context, minor int) *interpreter {
	const newerVersions = 8
	var versions []string
	for v := minor; v <= minor+newerVersions; v++ {
		versions = append(versions, fmt.Sprint("3.", v))
	}
	for _, version := range append(versions, "3", "") {
		if python, found := startInterpreter(ctx, version); found >= minor {
			return python
		} else if python != nil {
			python.stop()
		}
	}
	return nil
}

// startInterpreter starts "python" with a version after its name, and returns its minor version, or -1.
func startInterpreter(ctx context.Context, version string) (*interpreter, int) {
	// Isolated, it imports nothing from the project or from site-packages.
	cmd := exec.Command("python"+version, "-I", "-S", "-c", parser)
	if len(version) > 1 {
		cmd.Env = append(cmd.Environ(), "PYENV_VERSION="+version) // or pyenv would run only its default
	}
	if cmd.Err != nil {
		return nil, -1
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil || cmd.Start() != nil {
		return nil, -1
	}
	python := &interpreter{cmd, in, json.NewDecoder(bufio.NewReader(out))}
	defer context.AfterFunc(ctx, func() { _ = out.Close() })()
	minor := -1
	_ = python.answers.Decode(&minor) // a shim with no Python behind it prints none
	return python, minor
}

func (i *interpreter) stop() {
	_ = i.in.Close()
	_ = i.cmd.Process.Kill() // it holds nothing worth waiting for
	_ = i.cmd.Wait()
}
