package builder

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
)

func (p *pass) inLayer(m mount) bool { return p.spec.DependencyLayer && m.layer != "" }

// splitDependencies gives node_modules at the package's root a mount of its
// own, so that it can be a layer and no link is left to cross into it.
func (p *pass) splitDependencies(m mount) []mount {
	const layer = "nodejs/" + nodeModules
	if !p.spec.DependencyLayer || m.layer != "" {
		return []mount{m}
	}
	if m.to == nodeModules {
		m.layer = layer
	}
	if m.to != "" {
		return []mount{m}
	}
	root := p.names.Resolve(m.from)
	modules := filepath.Join(root, nodeModules)
	target := p.names.Resolve(modules)
	if info, err := disk.Lstat(target); err != nil || info.Kind != disk.Dir || !disk.WithinAny([]string{root, p.spec.Workspace}, target) {
		return []mount{m}
	}
	deps := m
	deps.from, deps.to, deps.layer = filepath.Join(m.from, nodeModules), nodeModules, layer
	m.skip = []string{modules}
	return []mount{m, deps}
}

// LayerSaving returns the bytes of a's zip that [Spec.DependencyLayer] would have
// spared an upload that follows previous's. It is 0 if their dependencies differ.
func (a *Artifact) LayerSaving(previous *Artifact) (bytes int64) {
	same := func(a, b []pack.Member) bool { return alike(a, b, pack.Member.Same) }
	if !slices.EqualFunc(a.dependencies, previous.dependencies, same) {
		return 0
	}
	for _, members := range a.dependencies {
		for _, m := range members {
			bytes += m.ZipSize()
		}
	}
	return bytes
}

// dependenciesOf returns the members of each part that a dependency layer would take.
func dependenciesOf(parts []*part) (dependencies [][]pack.Member) {
	for _, part := range parts {
		switch {
		case part.layer != "", part.to == nodeModules:
			dependencies = append(dependencies, part.members)
		case part.to == "":
			from := func(name string) int {
				i, _ := slices.BinarySearchFunc(part.members, name, func(m pack.Member, name string) int { return strings.Compare(m.Name, name) })
				return i
			}
			const afterSlash = string('/' + 1)
			dependencies = append(dependencies, part.members[from(nodeModules+"/"):from(nodeModules+afterSlash)])
		}
	}
	return dependencies
}
