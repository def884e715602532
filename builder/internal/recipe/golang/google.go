package golang

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// localDir is where other local modules go in the zip. The underscore keeps
// "./..." out of it.
const localDir = "_local"

// source builds Google's form: a module with the function's package at its
// root, and the local packages that it imports inside.
//
// The module takes the package's import path as its name. A function that lies
// deep in a larger module therefore keeps its imports, internal ones included,
// and the rest of that module becomes one more local replacement.
func (b *build) source(ctx context.Context) (recipe.Result, error) {
	withoutCgo := b.goTool.Env
	b.goTool.Env = append(slices.Clip(withoutCgo), "CGO_ENABLED=1") // as in the cloud
	p, err := b.load(ctx)
	b.goTool.Env = withoutCgo
	if err != nil {
		return recipe.Result{}, err
	}
	// An error found here saves a minute in the cloud, but C would need a cross-compiler.
	if !p.usesCgo {
		if err := b.compile(ctx, os.DevNull); err != nil {
			return recipe.Result{}, err
		}
	}
	home, rel := p.modules.owner(p.root.ImportPath)
	if err := b.checkImportable(p.root, home); err != nil {
		return recipe.Result{}, err
	}

	var result recipe.Result
	ship := func(from, to string) {
		result.Outputs = append(result.Outputs, recipe.Output{From: from, To: to, Kind: recipe.Source})
	}
	if err := b.assets(p.root.Dir, ship); err != nil {
		return recipe.Result{}, err
	}
	if len(b.Tags) > 0 || b.LDFlags != "" {
		result.Warnings = append(result.Warnings,
			`Google compiles the function, so "tags" and "ldflags" do not reach it; set GOFLAGS or GOOGLE_GOLDFLAGS under "build_env"`)
	}
	vendor := filepath.Join(home.dir, "vendor")
	vendored := !p.modules.workspace && recipe.Exists(filepath.Join(vendor, "modules.txt"))
	if vendored && rel != "" && !b.inputs.Probe(filepath.Join(vendor, framework)) {
		vendored = false
		if downloaded := b.localizePrivate(p, home); len(downloaded) > 0 {
			result.Warnings = append(result.Warnings, fmt.Sprintf(
				"%s lacks the Functions Framework, so Google downloads %s; vendor its funcframework package, or name private modules in GOPRIVATE",
				b.Show(vendor), recipe.Several(downloaded)))
		}
	}

	var vendoredHome []string // the packages of the function's module that lie outside its folder
	needed := map[*localModule]bool{home: true}
	for _, imported := range p.local {
		owner, rel := p.modules.owner(imported.ImportPath)
		if inVendor := vendored && owner != home; owner == nil || inVendor {
			continue
		}
		needed[owner] = true
		place := path.Join(localDir, owner.path, rel)
		if below, ok := strings.CutPrefix(imported.ImportPath+"/", p.root.ImportPath+"/"); ok && owner == home {
			place = below
		} else if vendored {
			place, vendoredHome = path.Join("vendor", imported.ImportPath), append(vendoredHome, imported.ImportPath)
		}
		for _, name := range imported.files() {
			ship(filepath.Join(imported.Dir, name), path.Join(place, name))
		}
	}

	switch {
	case !vendored:
		err = b.writeModules(p, home, needed)
	case rel == "": // vendor holds the replacements already, and go.mod must match it
		ship(vendor, "vendor")
		err = b.write("go.mod", home.file)
	default:
		ship(vendor, "vendor")
		err = b.vendorHome(p, home, vendoredHome)
	}
	result.Outputs = append(result.Outputs, recipe.Output{From: b.out, To: "."})
	return result, errors.Join(err, b.writeSums(p.modules.sums))
}

// checkImportable refuses what the buildpack would, since its own main package
// imports the function.
func (b *build) checkImportable(root pkg, home *localModule) error {
	switch host, _, _ := strings.Cut(root.ImportPath, "/"); {
	case home == nil:
		return errors.New("on Google, \"main\" must name a package of a module on this disk, not files or a download")
	case root.Name == "main":
		return fmt.Errorf("%s is package main, which Google cannot import; put the function in a package with another name", b.Show(root.Dir))
	case !strings.Contains(host, "."):
		return fmt.Errorf("%s: Google needs a dot in the first element of the module path; rename %s to, say, example.com/%[2]s",
			b.Show(filepath.Join(home.dir, "go.mod")), home.path)
	}
	return nil
}

// assets ships the files in the function's folder that are not Go, which it
// may open when it runs. Tests and packages that it does not import stay
// behind, since the buildpack would look for all that they import.
func (b *build) assets(dir string, ship func(from, to string)) error {
	skipped := []string{".*/", "node_modules/", "/vendor/", "testdata/", "*.go"}
	b.inputs.Tree(recipe.Tree{Dir: dir, Ignore: skipped})
	return fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || rel == "." {
			return err
		}
		switch name := entry.Name(); {
		case entry.IsDir() && (name[0] == '.' || name == "node_modules" || name == "testdata" || rel == "vendor"):
			return fs.SkipDir
		case entry.IsDir(), path.Ext(name) == ".go":
		case slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, name):
		case entry.Type()&fs.ModeSymlink != 0 && !disk.Within(recipe.Real(b.Workspace), recipe.Real(filepath.Join(dir, rel))):
			return fmt.Errorf(`the link %s leaves the workspace; remove it, and ship its target with "include"`, b.Show(filepath.Join(dir, rel)))
		default:
			ship(filepath.Join(dir, rel), rel)
		}
		return nil
	})
}
