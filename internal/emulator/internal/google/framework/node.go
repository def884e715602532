package framework

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

//go:embed launch.js
var nodeLauncher string

func useNode(ctx context.Context, fn Function, command *runner.Command) error {
	node, err := runner.Node(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	main, ok := findNodeFramework(fn.Tree.Path)
	if !ok {
		return fmt.Errorf("%w: Google's Functions Framework is not installed; run: npm install --global @google-cloud/functions-framework", ErrUnavailable)
	}
	command.Path, command.Args = node, []string{"--eval", nodeLauncher, main}
	command.Env["NODE_ENV"] = "production"
	return nil
}

// findNodeFramework returns the framework's main script, from the source or
// else from behind a command on PATH.
func findNodeFramework(source string) (string, bool) {
	const main = "node_modules/@google-cloud/functions-framework/build/src/main.js"
	candidates := []string{filepath.Join(source, main)}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if command := filepath.Join(dir, "functions-framework"); filepath.IsAbs(dir) && exists(command) {
			// The command links to the script, or on Windows wraps it: in a global install, or in node_modules/.bin.
			candidates = append(candidates, command, filepath.Join(dir, main), filepath.Join(dir, "../..", main))
		}
	}
	for _, candidate := range candidates {
		if script, err := filepath.EvalSymlinks(candidate); err == nil && filepath.Ext(script) == ".js" {
			return script, true
		}
	}
	return "", false
}
