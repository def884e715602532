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
)

// maxNesting stops the one case that folders cannot express: a cycle through
// two versions of the same packages.
const maxNesting = 32

// placed is a package in the node_modules that ships.
type placed struct {
	dir    string // on disk
	to     string // in the zip
	parent *placed
	nested map[string]*placed
}

// add nests a package under p.
func (p *placed) add(name, dir string) *placed {
	child := &placed{dir: dir, to: path.Join(p.to, "node_modules", name), parent: p, nested: map[string]*placed{}}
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
		switch {
		case strings.HasPrefix(e.name, "@aws-sdk/") && !needed: // the runtime has it
		case e.dir != "":
			queue = append(queue, root.add(e.name, e.dir))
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
	b.checkPlatform(m)

	all := map[string]string{}
	for _, dependencies := range []map[string]string{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
		maps.Copy(all, dependencies)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !filepath.IsLocal(name) {
			continue
		}
		_, needed := m.Dependencies[name]
		_, optional := m.OptionalDependencies[name]
		dir := b.findPackage(p.dir, name)
		switch seen := p.sees(name); {
		case dir == "" && needed && !optional:
			return nil, fmt.Errorf("%s needs %s, which is not installed; install the project's dependencies again", b.Show(p.dir), name)
		case dir == "":
		case seen == nil:
			added = append(added, root.add(name, dir))
		case seen.dir != dir:
			added = append(added, p.add(name, dir))
		}
	}
	return added, nil
}

// checkPlatform warns of a native package that was installed for this machine.
func (b *build) checkPlatform(m manifest) {
	cpu := "x64"
	if b.ARM() {
		cpu = "arm64"
	}
	if !allows(m.OS, "linux") || !allows(m.CPU, cpu) {
		b.warn("%s is not built for linux %s; install the function's own with: npm install --os=linux --cpu=%[2]s",
			b.Show(filepath.Dir(m.path)), cpu)
	}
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
		to := path.Join(p.to, name)
		b.result.Outputs = append(b.result.Outputs,
			recipe.Output{From: filepath.Join(p.dir, name), To: to, Layer: "nodejs/" + to, Kind: recipe.Source})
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
