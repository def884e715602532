package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"sync"

	"github.com/fnwatch/fnwatch/internal/proc"
)

// interpreter is an installed Node.js or Python, as it describes itself.
type interpreter struct {
	Path, Version string
	// Flags are those of Lambda's flags for Node that this one knows.
	Flags []string
	// Site lists the folders of Python's installed packages.
	Site []string
}

// Lambda turns off the features that let a file be a module without saying so.
const describeNode = `JSON.stringify({path: process.execPath, version: process.versions.node,
flags: ["detect-module", "require-module"].map((name) => "--no-experimental-" + name).filter((flag) => process.allowedNodeEnvironmentFlags.has(flag))})`

const describePython = `import sys; sys.path[:] = filter(None, sys.path); import json
print(json.dumps({"path": sys.executable, "version": sys.version.split()[0], "site": [p for p in sys.path if p.endswith("-packages")]}))`

func findNode(ctx context.Context) (interpreter, error) {
	if node, ok := describe(ctx, "node", "-p", describeNode); ok {
		return node, nil
	}
	return interpreter{}, fmt.Errorf("%w: node is not on PATH; install Node.js", ErrUnavailable)
}

// findPython prefers a version such as "3.12".
func findPython(ctx context.Context, version string) (interpreter, error) {
	for _, name := range []string{"python" + version, "python3", "python"} {
		if python, ok := describe(ctx, name, "-Ec", describePython); ok {
			return python, nil
		}
	}
	return interpreter{}, fmt.Errorf("%w: python3 is not on PATH; install Python", ErrUnavailable)
}

// described maps a program's path to the interpreter behind it.
var described sync.Map

// describe asks an interpreter where it really is. What is on PATH is often a version manager's
// script, which would fail in a function's clean environment.
func describe(ctx context.Context, name string, args ...string) (found interpreter, ok bool) {
	path, err := exec.LookPath(name)
	if err != nil {
		return found, false
	}
	if known, ok := described.Load(path); ok {
		return known.(interpreter), true
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdout = &out
	if proc.Run(cmd) != nil || json.Unmarshal(out.Bytes(), &found) != nil {
		return found, false
	}
	described.Store(path, found)
	return found, true
}
