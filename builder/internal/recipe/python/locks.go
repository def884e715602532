package python

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// manager is a tool that locks a project's dependencies. Only it can say what its
// lock means, so it is asked to write that as a requirements file.
type manager struct {
	name, install string
	// verify fails if the lock is behind the project, where export itself would not.
	verify, export []string
	env            []string
}

var (
	uvManager = manager{
		name: "uv", install: installUV,
		export: []string{"export", "--quiet", "--locked", "--no-default-groups", "--no-emit-project", "--no-header"},
	}
	poetry = manager{
		name: "poetry", install: "install it with: pipx install poetry && pipx inject poetry poetry-plugin-export",
		export: []string{"export", "--no-interaction", "--no-ansi", "--format=requirements.txt", "--only=main"},
		env:    []string{"POETRY_VIRTUALENVS_CREATE=false"},
	}
	pipenv = manager{
		name: "pipenv", install: "install it with: pipx install pipenv",
		verify: []string{"verify"}, export: []string{"requirements", "--hash"},
		env: []string{"PIPENV_DONT_LOAD_ENV=1", "PIPENV_VERBOSITY=-1", "PIPENV_PIPFILE=Pipfile"},
	}
)

func (m manager) find(neededFor string) (tool.Program, error) {
	path, err := exec.LookPath(m.name)
	if err != nil {
		return tool.Program{}, fmt.Errorf("%s needs %s, which is not on PATH; %s", neededFor, m.name, m.install)
	}
	return tool.Program{Path: path, Env: m.env}, nil
}

func isPipfile(list string) bool { return filepath.Base(list) == "Pipfile" }

// findLock returns the lock that goes with a list of dependencies, or "", and the tool that wrote it.
func (b *build) findLock(list string) (string, manager) {
	beside := func(name string) string {
		if lock := filepath.Join(filepath.Dir(list), name); b.inputs.Probe(lock) {
			return lock
		}
		return ""
	}
	switch {
	case isPipfile(list):
		return beside("Pipfile.lock"), pipenv
	case !isProject(list):
		return "", manager{}
	}
	if lock := b.findUVLock(list); lock != "" {
		return lock, uvManager
	}
	return beside("poetry.lock"), poetry
}

var (
	// publicIndex is the line that Pipenv always writes. It would override a mirror in the installer's settings.
	publicIndex = lazy.Regexp(`(?m)^-i https://pypi\.(python\.)?org/simple/?\s*$`)
	hashOption  = lazy.Regexp(`[ \t]*(\\\r?\n)?[ \t]*--hash=\S+`)
)

// exportLock returns the locked dependencies, less those for development. It refuses
// a lock that is behind the project, which would otherwise ship without a new dependency.
func (b *build) exportLock(ctx context.Context, list, lock string, m manager) (*requirements, error) {
	program, err := m.find(b.Show(lock))
	if err != nil {
		return nil, err
	}
	program.Dir = filepath.Dir(list)
	if m.verify != nil {
		_, err = program.Run(ctx, m.verify...)
	}
	var text []byte
	if err == nil {
		text, err = program.Run(ctx, m.export...)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s failed:\n%w", b.Show(lock), err)
	}
	text = publicIndex().ReplaceAll(text, nil)
	reqs, err := b.parseRequirements(list, filepath.Dir(lock), string(text))
	if err == nil && reqs.unbuilt && m.name != uvManager.name {
		// A folder or a repository has no hash, and pip wants one for all or for none.
		reqs, err = b.parseRequirements(list, filepath.Dir(lock), hashOption().ReplaceAllString(string(text), ""))
	}
	reqs.locked = true
	return reqs, err
}
