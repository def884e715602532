package golang

import (
	"errors"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// writeModules writes the go.mod of the shipped module, which is home's with
// every local replacement leading inside, and those of the replacements.
func (b *build) writeModules(p *program, home *localModule, needed map[*localModule]bool) error {
	root, err := withoutReplacements(home.file)
	if err != nil {
		return err
	}
	errs := []error{root.AddModuleStmt(p.root.ImportPath)}
	for _, r := range p.modules.replaced {
		errs = append(errs, root.AddReplace(r.Old.Path, r.Old.Version, r.New.Path, r.New.Version))
	}
	for _, tool := range root.Tool { // tools may be packages that do not ship
		errs = append(errs, root.DropTool(tool.Path))
	}
	for _, local := range p.modules.closure(needed) {
		if local.path == p.root.ImportPath {
			continue
		}
		place := path.Join(localDir, local.path)
		file, err := withoutReplacements(local.file)
		if err != nil {
			return err
		}
		errs = append(errs, b.write(path.Join(place, "go.mod"), file), root.AddReplace(local.path, "", "./"+place, ""))
		if !slices.ContainsFunc(root.Require, func(r *modfile.Require) bool { return r.Mod.Path == local.path }) {
			root.AddNewRequire(local.path, anyVersion(local.path), false)
		}
		if file.Go != nil && (root.Go == nil || version.Compare("go"+root.Go.Version, "go"+file.Go.Version) < 0) {
			errs = append(errs, root.AddGoStmt(file.Go.Version))
		}
	}
	return errors.Join(append(errs, b.write("go.mod", root))...)
}

// closure returns the needed modules and the local ones that they require,
// sorted by path.
func (m *modules) closure(needed map[*localModule]bool) []*localModule {
	all := slices.Collect(maps.Keys(needed))
	for i := 0; i < len(all); i++ {
		for _, required := range all[i].file.Require {
			if local := m.local[required.Mod.Path]; local != nil && !slices.Contains(all, local) {
				all = append(all, local)
			}
		}
	}
	slices.SortFunc(all, func(a, b *localModule) int { return strings.Compare(a.path, b.path) })
	return all
}

// withoutReplacements returns a copy of file that names no place on this disk.
func withoutReplacements(file *modfile.File) (*modfile.File, error) {
	clone, err := modfile.Parse(file.Syntax.Name, modfile.Format(file.Syntax), nil)
	if err != nil {
		return nil, err
	}
	for _, r := range file.Replace {
		if err := clone.DropReplace(r.Old.Path, r.Old.Version); err != nil {
			return nil, err
		}
	}
	clone.Cleanup()
	return clone, nil
}

func (b *build) write(name string, file *modfile.File) error {
	file.Cleanup()
	return recipe.WriteFile(filepath.Join(b.out, name), modfile.Format(file.Syntax))
}

// writeSums merges the checksums that a workspace spreads over several files.
func (b *build) writeSums(files []string) error {
	var lines []string
	for _, name := range files {
		data, err := os.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimSpace(line)+"\n")
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	return recipe.WriteFile(filepath.Join(b.out, "go.sum"), []byte(strings.Join(slices.Compact(lines), "")))
}
