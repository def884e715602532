package python

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// project is a pyproject.toml.
type project struct {
	Project struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
		Dynamic      []string
	}
	Tool struct {
		Poetry struct{ Dependencies map[string]any }
		UV     struct {
			Sources   map[string]any
			Workspace *struct{}
		}
	}
}

// dependencies returns what installing the project with extras pulls in.
func (p project) dependencies(extras []string) []string {
	all := slices.Clone(p.Project.Dependencies)
	for _, extra := range slices.Sorted(maps.Keys(p.Project.Extras)) {
		if slices.Contains(extras, canonical(extra)) {
			all = append(all, p.Project.Extras[extra]...)
		}
	}
	return all
}

// sourcePaths returns the names in tool.uv.sources, each with the path that it
// means from dir, or "" for a source of another kind.
func (p project) sourcePaths(dir string) map[string]string {
	paths := map[string]string{}
	for name, source := range p.Tool.UV.Sources {
		table, _ := source.(map[string]any) // or a list, with one for each platform
		path, _ := table["path"].(string)
		if path != "" {
			path = recipe.Resolve(dir, path)
		}
		paths[canonical(name)] = path
	}
	return paths
}

func isProject(list string) bool { return filepath.Base(list) == "pyproject.toml" }

func (b *build) parseProject(path string) (project, error) {
	var p project
	text, err := recipe.ReadText(path)
	if err == nil {
		err = toml.Unmarshal(text, &p)
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := invalid.Position()
		err = fmt.Errorf("%s:%d:%d: %w", b.Show(path), line, column, err)
	}
	return p, err
}

// listsDependencies reports whether a pyproject.toml does more than hold tools' settings.
func (p project) listsDependencies() bool {
	return len(p.Project.Dependencies)+len(p.Project.Dynamic)+len(p.Tool.Poetry.Dependencies) > 0
}

// readProject returns the dependencies of a pyproject.toml that has no lock.
func (b *build) readProject(path string) (*requirements, error) {
	p, err := b.parseProject(path)
	if err != nil {
		return nil, err
	}
	delete(p.Tool.Poetry.Dependencies, "python")
	switch {
	case len(p.Tool.UV.Sources) > 0:
		return nil, fmt.Errorf("%s has tool.uv.sources but no uv.lock; run: uv lock", b.Show(path))
	case len(p.Tool.Poetry.Dependencies) > 0:
		return nil, fmt.Errorf("%s has no poetry.lock beside it; run: poetry lock", b.Show(path))
	case slices.Contains(p.Project.Dynamic, "dependencies"):
		return nil, fmt.Errorf("%s has dynamic dependencies; set \"requirements\" to the file that lists them", b.Show(path))
	}
	return b.parseRequirements(path, filepath.Dir(path), strings.Join(p.Project.Dependencies, "\n"))
}

// findUVLock returns the uv.lock of a project or of its workspace, or "".
func (b *build) findUVLock(path string) string {
	lock := b.inputs.Nearest(filepath.Dir(path), "uv.lock")
	if lock == "" || filepath.Dir(lock) == filepath.Dir(path) {
		return lock
	}
	root := filepath.Join(filepath.Dir(lock), "pyproject.toml")
	b.inputs.File(root)
	if p, err := b.parseProject(root); err == nil && p.Tool.UV.Workspace == nil {
		return "" // it locks another project, which merely lies above this one
	}
	return lock
}
