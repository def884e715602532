package golang

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// This file ships a module's vendor folder for a function that lies below the module's root.

// framework must be vendored too, or Google cannot build from a vendor folder.
const framework = "github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

// vendorHome writes a go.mod and a modules.txt in which the rest of the function's
// own module is one more vendored module, with the given packages.
func (b *build) vendorHome(p *program, home *localModule, packages []string) error {
	list, err := os.ReadFile(filepath.Join(home.dir, "vendor", "modules.txt"))
	if err != nil {
		return err
	}
	file, err := modfile.Parse("go.mod", modfile.Format(home.file.Syntax), nil)
	if err != nil {
		return err
	}
	version, explicit := anyVersion(home.path), "## explicit"
	if file.Go != nil {
		explicit += "; go " + file.Go.Version
	}
	slices.Sort(packages)
	list = fmt.Appendf(list, "# %s %s\n%s\n", home.path, version, strings.Join(append([]string{explicit}, packages...), "\n"))
	file.AddNewRequire(home.path, version, false)
	return errors.Join(file.AddModuleStmt(p.root.ImportPath), b.write("go.mod", file),
		recipe.WriteFile(filepath.Join(b.out, "vendor", "modules.txt"), list))
}

// anyVersion returns a version that is valid for a module that is never downloaded.
func anyVersion(modulePath string) string {
	_, major, _ := module.SplitPathVersion(modulePath)
	return cmp.Or(module.PathMajorPrefix(major), "v0") + ".0.0"
}

// localizePrivate takes the vendored modules that Google could not download for
// local ones, so that they ship as those do. It returns the others' paths.
func (b *build) localizePrivate(p *program, home *localModule) (downloaded []string) {
	vendor := filepath.Join(home.dir, "vendor")
	list, _ := os.ReadFile(filepath.Join(vendor, "modules.txt")) // go has just read it
	sums, _ := os.ReadFile(filepath.Join(home.dir, "go.sum"))
	vendored := map[string]*modfile.File{}
	var last *modfile.File
	for line := range strings.Lines(string(list)) {
		switch words := strings.Fields(line); {
		case len(words) > 2 && words[0] == "#" && vendored[words[1]] == nil:
			last = &modfile.File{Syntax: &modfile.FileSyntax{Name: "go.mod"}}
			_ = last.AddModuleStmt(words[1]) // which cannot fail
			vendored[words[1]] = last
		case len(words) > 2 && words[0] == "##" && words[len(words)-2] == "go" && last != nil:
			_ = last.AddGoStmt(words[len(words)-1]) // go has checked it
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vendored)) {
		replaced := slices.ContainsFunc(p.modules.replaced, func(r *modfile.Replace) bool { return r.Old.Path == name })
		summed := strings.Contains("\n"+string(sums), "\n"+name+" ")
		switch {
		case p.modules.local[name] != nil:
		case replaced, summed && !module.MatchPrefixPatterns(p.private, name):
			downloaded = append(downloaded, name)
		default:
			p.modules.local[name] = &localModule{name, filepath.Join(vendor, filepath.FromSlash(name)), vendored[name]}
		}
	}
	return downloaded
}
