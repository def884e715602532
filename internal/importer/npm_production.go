package importer

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// manifest is what matters of a package.json.
type manifest struct {
	Main                                                                  string
	Engines                                                               struct{ Node string }
	Scripts                                                               map[string]string
	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
}

// readManifest returns what it can of the package.json in dir. The build reports one
// that is malformed.
func readManifest(dir string) manifest {
	var m manifest
	_ = json.Unmarshal([]byte(readSource(dir, "package.json")), &m)
	return m
}

// productionPackages leaves out of f the installed packages that only its
// devDependencies need, as SAM, Serverless and Terraform's module do.
func (d *Draft) productionPackages(f *Function) {
	if f.Src == "" {
		return
	}
	m, modules := readManifest(f.Src), filepath.Join(f.Src, "node_modules")
	if len(m.Dependencies) > 0 && !exists(modules) {
		d.notef("%s: its dependencies are not installed; run `npm install --omit=dev` in its folder", f.Key)
	}
	needed := map[string]bool{}
	markNeeded(f.Src, f.Src, needed)
	development := slices.DeleteFunc(slices.Sorted(maps.Keys(m.DevDependencies)), func(name string) bool {
		return needed[filepath.Join(modules, name)] || !exists(modules, name)
	})
	if len(development) == 0 {
		return
	}

	// Either list says the same today, so the shorter is written.
	drop, keep := []rule{{glob: "node_modules/.bin"}}, []rule{{glob: "node_modules/**"}}
	for _, name := range installedPackages(modules) {
		if glob := "node_modules/" + escapeGlob.Replace(name); needed[filepath.Join(modules, name)] {
			keep = append(keep, rule{glob + "/**", true})
		} else {
			drop = append(drop, rule{glob: glob})
		}
	}
	switch dropping, keeping := gitignore(drop), gitignore(keep); {
	case exists(modules, ".pnpm"), min(len(dropping), len(keeping)) > maxPatterns:
		d.notef(`%s: its devDependencies are installed, and ship: %s; install without them, or add "build: node"`, f.Key, few(development))
	case len(dropping) <= max(len(keeping), shortList):
		f.Exclude = append(f.Exclude, dropping...)
		d.notef(`%s: "exclude" leaves out what only its devDependencies need today (%s); edit it when they change`, f.Key, few(development))
	default:
		f.Exclude = append(f.Exclude, keeping...)
		d.notef(`%s: to leave out its devDependencies (%s), "exclude" names the packages that ship; add any new dependency there`, f.Key, few(development))
	}
}

// shortList is the length up to which packages are dropped by name even if fewer are
// kept, since a list of what is kept breaks when a dependency is added.
const shortList = 20

// markNeeded adds the folders of the packages that the one in dir loads, as far up as top.
func markNeeded(dir, top string, needed map[string]bool) {
	m := readManifest(dir)
	for _, dependencies := range []map[string]string{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
		for name := range dependencies {
			if !filepath.IsLocal(name) {
				continue
			}
			from := dir
			for len(from) > len(top) && !exists(from, "node_modules", name) {
				from = filepath.Dir(from)
			}
			if found := filepath.Join(from, "node_modules", name); !needed[found] {
				needed[found] = true
				markNeeded(found, top, needed)
			}
		}
	}
}

// installedPackages lists the names at the top of a node_modules.
func installedPackages(modules string) []string {
	plain, _ := fs.Glob(os.DirFS(modules), "[^.@]*") // the patterns are well formed
	scoped, _ := fs.Glob(os.DirFS(modules), path.Join("@*", "*"))
	return append(scoped, plain...)
}
