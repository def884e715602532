package runner

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
)

// Node returns the path of this machine's Node.js.
func Node(ctx context.Context) (string, error) {
	if path, ok := locate(ctx, "node", "-p", "process.execPath"); ok {
		return path, nil
	}
	return "", errors.New("node is not on PATH; install Node.js to run this function locally")
}

// Python returns the path of this machine's Python, preferring a version such as "3.12".
func Python(ctx context.Context, version string) (string, error) {
	for _, name := range []string{"python" + version, "python3", "python"} {
		if path, ok := locate(ctx, name, "-ISc", "import sys; print(sys.executable)"); ok {
			return path, nil
		}
	}
	return "", errors.New("python3 is not on PATH; install Python to run this function locally")
}

// located maps a path found on PATH to the interpreter behind it.
var located sync.Map

// locate asks an interpreter where it really is. What is on PATH is often a version manager's
// script, which would fail in a function's clean environment.
func locate(ctx context.Context, name string, printPath ...string) (string, bool) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", false
	}
	if path, ok := located.Load(found); ok {
		return path.(string), true
	}
	out, err := exec.CommandContext(ctx, found, printPath...).Output()
	if err != nil {
		return "", false
	}
	path := strings.TrimSpace(string(out))
	located.Store(found, path)
	return path, true
}
