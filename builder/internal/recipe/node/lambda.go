package node

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// maxNesting stops the one case that folders cannot express: a cycle through
// two versions of the same packages.
const maxNesting = 32

// placed is a package in the node_modules that ships.
type placed struct {
	dir    string // on disk
	to     string // in the zip
	parent *placed
	// needed is set if the function is sure to load it, and unset for what it can do without.
	needed bool
	nested map[string]*placed
}

// add nests a package under p.
func (p *placed) add(name, dir string, needed bool) *placed {
	child := &placed{dir: dir, to: path.Join(p.to, "node_modules", name), parent: p, needed: needed, nested: map[string]*placed{}}
	p.nested[name] = child
	return child
}

// sees returns the package that p would load by name, or nil.
func (p *placed) sees(name string) *placed {
	for at := p; at != nil; at = at.parent {
		if found := at.nested[name]; found != nil {
			return found
		}
	}
	return nil
}

// shipExternals ships the external packages with all that they depend on. They
// are laid out afresh, hoisted and without links, so that npm, pnpm and a
// workspace give the same zip.
func (b *build) shipExternals(externals []external, project manifest) error {
	root := &placed{nested: map[string]*placed{}}
	var queue []*placed
	for _, e := range externals {
		_, needed := project.Dependencies[e.name]
		unasked := slices.Contains(b.layout.unbundled, e.name)
		switch {
		case strings.HasPrefix(e.name, "@aws-sdk/") && !needed && !unasked: // the runtime has it
		case e.dir != "":
			queue = append(queue, root.add(e.name, e.dir, needed || !unasked))
		case needed:
			return fmt.Errorf("external package %s is not installed; install the dependencies of %s", e.name, b.Show(project.path))
		default:
			b.warn("external package %s is not installed, so it does not ship; install it unless a layer has it", e.name)
		}
	}
	if b.Layered && len(queue) == 0 {
		b.warn(`dependency_layer has nothing to hold, as every package is in the bundle; list the large ones under "external"`)
	}

	// Breadth first: a package has all its own dependencies before any package
	// under it chooses, so nothing placed later hides what another relies on.
	for i := 0; i < len(queue); i++ {
		added, err := b.placeDependencies(queue[i], root)
		if err == nil {
			err = b.shipPackage(queue[i])
		}
		if err != nil {
			return err
		}
		queue = append(queue, added...)
	}
	return nil
}

func (b *build) placeDependencies(p, root *placed) (added []*placed, err error) {
	m, err := b.readManifest(filepath.Join(p.dir, "package.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if strings.Count(p.to, "node_modules/") > maxNesting {
		return nil, fmt.Errorf("%s depends on itself through several versions; deduplicate the project's dependencies", b.Show(p.dir))
	}
	if err := b.checkPlatform(p, m); err != nil {
		return nil, err
	}

	all := slices.Concat(slices.Collect(maps.Keys(m.Dependencies)), slices.Collect(maps.Keys(m.OptionalDependencies)), m.peers(), b.undeclared(p.dir, m))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		if !filepath.IsLocal(name) {
			continue
		}
		_, needed := m.Dependencies[name]
		_, optional := m.OptionalDependencies[name]
		dir := b.findPackage(p.dir, name)
		needed = needed && !optional
		switch seen := p.sees(name); {
		case dir == "" && needed:
			return nil, fmt.Errorf("%s needs %s, which is not installed; install the project's dependencies again", b.Show(p.dir), name)
		case dir == "":
		case seen == nil:
			added = append(added, root.add(name, dir, p.needed && needed))
		case seen.dir != dir:
			added = append(added, p.add(name, dir, p.needed && needed))
		}
	}
	return added, nil
}

// undeclared returns the packages that a package's main file loads, whether or not
// it lists them. Code that a generator writes, such as .prisma, is never listed.
func (b *build) undeclared(dir string, m manifest) (names []string) {
	main := filepath.Join(dir, m.Main)
	for _, file := range []string{main, main + ".js", filepath.Join(main, "index.js")} {
		if !recipe.Exists(file) || recipe.IsDir(file) {
			continue
		}
		b.inputs.File(file)
		for _, imported := range b.moduleAt(file).Imports {
			if name := script.PackageName(imported.Specifier); name != "" && (imported.When == script.AtLoad || name[0] == '.') {
				names = append(names, name)
			}
		}
		break
	}
	return names
}

// checkPlatform finds a native package that was installed for this machine and not for the function's.
func (b *build) checkPlatform(p *placed, m manifest) error {
	cpu := "x64"
	if b.ARM() {
		cpu = "arm64"
	}
	install := "install the function's own with: npm install --os=linux --cpu=" + cpu
	if !allows(m.OS, "linux") || !allows(m.CPU, cpu) {
		b.warn("%s is not built for linux %s; %s", b.Show(p.dir), cpu, install)
	}
	builds := m.platformPackages(cpu)
	isInstalled := func(name string) bool { return b.findPackage(p.dir, name) != "" }
	if len(builds) == 0 || slices.ContainsFunc(builds, isInstalled) {
		return nil
	}
	problem := fmt.Sprintf("%s needs %s on Lambda, which is not installed; %s", b.Show(p.dir), builds[0], install)
	hasFallback := recipe.IsDir(filepath.Join(p.dir, "build", "Release")) || recipe.IsDir(filepath.Join(p.dir, "prebuilds"))
	for name := range m.OptionalDependencies {
		hasFallback = hasFallback || (strings.Contains(name, "wasm") && isInstalled(name))
	}
	if p.needed && !hasFallback {
		return errors.New(problem)
	}
	b.warn("%s", problem)
	return nil
}

// allows reads an "os" or "cpu" list, which names what works or, after "!", what does not.
func allows(list []string, value string) bool {
	if slices.Contains(list, "!"+value) {
		return false
	}
	return slices.Contains(list, value) || !slices.ContainsFunc(list, func(s string) bool { return !strings.HasPrefix(s, "!") })
}

// shipPackage ships a package's own files, without those nested in it.
func (b *build) shipPackage(p *placed) error {
	ship := func(name string) {
		output := recipe.Output{From: filepath.Join(p.dir, name), To: path.Join(p.to, name), Kind: recipe.Source}
		if holdsHandler := b.layout.tracer != "" && strings.HasPrefix(p.to+"/", "node_modules/"+b.layout.tracer+"/"); !holdsHandler {
			output.Layer = "nodejs/" + output.To
		}
		b.result.Outputs = append(b.result.Outputs, output)
	}
	if !b.inputs.Probe(filepath.Join(p.dir, "node_modules")) {
		ship(".")
		return nil
	}
	b.inputs.Tree(recipe.Tree{Dir: p.dir, Ignore: []string{"/node_modules"}}) // for entries that appear
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if entry.Name() != "node_modules" {
			ship(entry.Name())
		}
	}
	return err
}
