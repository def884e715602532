package golang

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// modules are those that a build reads from folders rather than downloads.
type modules struct {
	local map[string]*localModule // by the path that imports use
	// replaced are the replacements in force that name another download.
	replaced []*modfile.Replace
	// sums are the checksum files, which may be absent.
	sums      []string
	workspace bool
}

type localModule struct {
	path, dir string
	file      *modfile.File
}

// loadModules reads go.work and the go.mod files, and records them as inputs.
func loadModules(env environment, inputs *recipe.Tracker) (*modules, error) {
	l := loader{modules: &modules{local: map[string]*localModule{}}, inputs: inputs, seen: map[string]bool{}}
	var err error
	switch {
	case filepath.IsAbs(env.GOWORK):
		err = l.loadWorkspace(env.GOWORK)
	case filepath.Base(env.GOMOD) == "go.mod":
		err = l.loadMain(filepath.Dir(env.GOMOD))
	}
	for _, sum := range l.sums {
		inputs.File(sum)
	}
	return l.modules, err
}

type loader struct {
	*modules
	inputs *recipe.Tracker
	seen   map[string]bool // replacements, of which the first wins
}

func (l loader) loadWorkspace(name string) error {
	l.inputs.File(name)
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(name, data, nil)
	if err != nil {
		return err
	}
	dir := filepath.Dir(name)
	l.workspace = true
	l.sums = append(l.sums, name+".sum")
	l.inputs.File(filepath.Join(dir, "vendor", "modules.txt"))
	l.replace(dir, work.Replace)
	for _, use := range work.Use {
		if err := l.loadMain(recipe.Resolve(dir, use.Path)); err != nil {
			return err
		}
	}
	return nil
}

// loadMain loads a module whose replacements count.
func (l loader) loadMain(dir string) error {
	file, err := l.read(dir)
	if err != nil || file.Module == nil {
		return err
	}
	path := file.Module.Mod.Path
	l.local[path] = &localModule{path, dir, file}
	l.sums = append(l.sums, filepath.Join(dir, "go.sum"))
	l.inputs.File(filepath.Join(dir, "vendor", "modules.txt"))
	l.replace(dir, file.Replace)
	return nil
}

func (l loader) replace(dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		if l.seen[r.Old.String()] || l.local[r.Old.Path] != nil {
			continue
		}
		l.seen[r.Old.String()] = true
		if r.New.Version != "" {
			l.replaced = append(l.replaced, r)
			continue
		}
		// go reports an unreadable replacement, if the build needs it.
		target := recipe.Resolve(dir, r.New.Path)
		if file, err := l.read(target); err == nil {
			l.local[r.Old.Path] = &localModule{r.Old.Path, target, file}
		}
	}
}

func (l loader) read(dir string) (*modfile.File, error) {
	name := filepath.Join(dir, "go.mod")
	l.inputs.File(name)
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(name, data, nil)
}

// owner returns the local module that an import path lies in, or nil, and the
// package's slash-separated place there.
func (m *modules) owner(importPath string) (*localModule, string) {
	for prefix := importPath; ; {
		if local := m.local[prefix]; local != nil {
			return local, strings.TrimPrefix(importPath[len(prefix):], "/")
		}
		slash := strings.LastIndexByte(prefix, '/')
		if slash < 0 {
			return nil, ""
		}
		prefix = prefix[:slash]
	}
}
