package runner

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// googlePython follows the prelude. Gunicorn would fork away from a debugger, and --debug does without it.
const googlePython = `
import runpy
debugged = await_briefing([])
sys.path.insert(0, os.getcwd())
sys.argv[1:] = ["--host", "` + loopback + `"] + ["--debug"] * debugged
runpy.run_module("functions_framework", run_name="__main__", alter_sys=True)
`

// pythonFramework prefers the project's virtual environment, which has the function's dependencies too.
func (p *pool) pythonFramework(ctx context.Context) (command, error) {
	var candidates []interpreter
	for _, venv := range virtualEnvs(p.local.Source) {
		for _, program := range []string{"bin/python", "Scripts/python"} {
			if python, ok := describe(ctx, filepath.Join(venv, program), "-Ec", describePython); ok {
				candidates = append(candidates, python)
			}
		}
	}
	version := "3." + strings.TrimPrefix(p.spec.Runtime, "python3")
	if python, err := findPython(ctx, version); err == nil {
		candidates = append(candidates, python)
	}
	cmd := p.command(map[string]string{"PYTHONUNBUFFERED": "1"})
	hasFramework := func(dir string) bool { return exists(filepath.Join(dir, "functions_framework")) }
	for _, python := range candidates {
		if hasFramework(p.task.root()) || slices.ContainsFunc(python.Site, hasFramework) {
			p.warnOfVersion("Python", version, python)
			cmd.Path, cmd.Args, cmd.Shim = python.Path, []string{"-Bc", pythonPrelude + googlePython}, true
			return cmd, nil
		}
	}
	// Node's framework installs a functions-framework too; pip adds this name beside it.
	path, err := exec.LookPath("functions-framework-python")
	if err != nil {
		return command{}, fmt.Errorf("%w: Google's Functions Framework is not installed; in the project's .venv, run: pip install functions-framework", ErrUnavailable)
	}
	cmd.Path, cmd.Args = path, []string{"--host", loopback}
	return cmd, nil
}

// virtualEnvs returns the virtual environments in source or above it, and then the active one.
func virtualEnvs(source string) []string {
	var candidates []string
	for dir := range upFrom(source) {
		candidates = append(candidates, filepath.Join(dir, ".venv"), filepath.Join(dir, "venv"))
	}
	return slices.DeleteFunc(append(candidates, os.Getenv("VIRTUAL_ENV")), func(venv string) bool {
		return !filepath.IsAbs(venv) || !exists(filepath.Join(venv, "pyvenv.cfg"))
	})
}

// virtualSites returns the folders in which those environments keep their packages.
func virtualSites(source string) (sites []string) {
	for _, venv := range virtualEnvs(source) {
		versions, _ := os.ReadDir(filepath.Join(venv, "lib"))
		for _, version := range versions {
			sites = append(sites, filepath.Join(venv, "lib", version.Name(), "site-packages"))
		}
		sites = append(sites, filepath.Join(venv, "Lib", "site-packages"))
	}
	return slices.DeleteFunc(sites, func(site string) bool { return !exists(site) })
}
