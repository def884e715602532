package node

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// manifest is a package.json.
type manifest struct {
	path string

	Version, Main, Type string
	OS, CPU             oneOrMore

	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
	// PeerDependenciesMeta may name optional peers that are listed nowhere else.
	PeerDependenciesMeta map[string]struct{}
}

// peers returns the packages that it expects the project to install, sorted.
func (m manifest) peers() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(m.PeerDependencies)), maps.Keys(m.PeerDependenciesMeta))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !filepath.IsLocal(name) })
}

// platformPackages returns its optional dependencies that hold its build for Lambda on a processor.
func (m manifest) platformPackages(cpu string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.OptionalDependencies)), func(name string) bool {
		return !strings.Contains(name, "linux") || !strings.Contains(name, cpu) || strings.Contains(name, "musl")
	})
}

// readManifest reads the package.json at path, which is "" if there is none.
func (b *build) readManifest(path string) (manifest, error) {
	m := manifest{path: path}
	if path == "" {
		return m, nil
	}
	text, err := recipe.ReadText(path)
	if err != nil {
		return m, err
	}
	// Old packages have fields of other types, which npm ignores too.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &m)); ok {
		line := 1 + strings.Count(string(text[:syntax.Offset]), "\n")
		return m, fmt.Errorf("%s:%d: %w", b.Show(path), line, syntax)
	}
	return m, nil
}

// wants returns the versions of a package that the manifest asks for, or "".
func (m manifest) wants(name string) string {
	return cmp.Or(m.Dependencies[name], m.OptionalDependencies[name], m.DevDependencies[name])
}

// findPackage looks for a package from dir as Node does, and returns its real
// folder, or "".
func (b *build) findPackage(dir, name string) string {
	for at := range recipe.Upward(dir) {
		if filepath.Base(at) == "node_modules" {
			continue
		}
		if root := filepath.Join(at, "node_modules", name); b.inputs.Probe(root) {
			b.inputs.File(filepath.Join(root, "package.json"))
			return recipe.Real(root)
		}
	}
	return ""
}

// external is a package that the bundle loads when it runs.
type external struct {
	name string
	dir  string // empty if it is not installed
}

// externals returns the packages that are left out of the bundle: those that it
// imports, and those that are listed by name, which it may load by other means.
func (b *build) externals(imports []request, project manifest) ([]external, error) {
	for _, pattern := range b.leftOut(b.layout) {
		if !strings.Contains(pattern, "*") && !slices.Contains(b.layout.unbundled, pattern) {
			imports = append(imports, request{b.src, pattern})
		}
	}
	if b.Google && project.wants(framework) != "" {
		imports = append(imports, request{b.src, framework})
	}
	var externals []external
	for _, imported := range imports {
		// esbuild also calls external what a dependency merely tries to load.
		name := script.PackageName(imported.specifier)
		if name == "" || !b.isExternal(imported.specifier) {
			continue
		}
		found := external{name, b.findPackage(imported.dir, name)}
		i := slices.IndexFunc(externals, func(e external) bool { return e.name == name })
		switch {
		case i < 0:
			externals = append(externals, found)
		case externals[i].dir == "":
			externals[i] = found
		case found.dir != "" && found.dir != externals[i].dir && b.version(found) != b.version(externals[i]):
			return nil, fmt.Errorf("external package %s is imported in versions %s and %s, and one bundle can load only one; install a single version, or bundle it by listing \"!%[1]s\" under \"external\"",
				name, b.version(externals[i]), b.version(found))
		}
	}
	// Their order decides what is hoisted, and must not follow the handler's imports.
	slices.SortFunc(externals, func(a, b external) int { return strings.Compare(a.name, b.name) })
	return externals, nil
}

func (b *build) isExternal(specifier string) bool {
	name := script.PackageName(specifier)
	if b.Google && name == framework {
		return true
	}
	return slices.ContainsFunc(b.leftOut(b.layout), func(pattern string) bool {
		if prefix, suffix, wild := strings.Cut(pattern, "*"); wild {
			return strings.HasPrefix(specifier, prefix) && strings.HasSuffix(specifier, suffix)
		}
		return script.PackageName(pattern) == name
	})
}

// version returns the version of an installed package, or "".
func (b *build) version(e external) string {
	if e.dir == "" {
		return ""
	}
	m, _ := b.readManifest(filepath.Join(e.dir, "package.json")) // a folder needs none to be loaded
	return m.Version
}
