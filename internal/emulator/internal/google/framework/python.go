package framework

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

func usePython(ctx context.Context, fn Function, command *runner.Command) error {
	command.Args = []string{"--host", loopback}
	command.Env["PYTHONUNBUFFERED"] = "1"
	if exists(filepath.Join(fn.Tree.Path, "functions_framework")) {
		python, err := runner.Python(ctx, "3."+strings.TrimPrefix(fn.Runtime, "python3"))
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		command.Path, command.Args = python, append([]string{"-m", "functions_framework"}, command.Args...)
		return nil
	}
	// Node's framework installs a functions-framework too; pip adds this name beside it.
	path, err := exec.LookPath("functions-framework-python")
	if err != nil {
		return fmt.Errorf("%w: Google's Functions Framework is not on PATH; run: pip install functions-framework", ErrUnavailable)
	}
	command.Path = path
	return nil
}
