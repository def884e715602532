package static

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// This file follows Node's rules for where an import leads.

const framework = "@google-cloud/functions-framework"

// resolve works out where an import in f leads.
func (n *node) resolve(f *file, in script.Import) link {
	found, problem := n.lookUp(f, in.Specifier, in.ESM)
	if found != nil {
		return link{to: []*file{found}}
	}
	if problem == "" {
		return link{}
	}
	name := script.PackageName(in.Specifier)
	l := link{problem: problem, doubt: unlessHooked}
	mayBeInALayer := name != "" || strings.HasPrefix(in.Specifier, layerRoot) || f.mount == layerRoot
	if mayBeInALayer {
		l.doubt = unlessProvided
	}
	if other := n.tree.inOtherCase(func() *file {
		found, _ := n.lookUp(f, in.Specifier, in.ESM)
		return found
	}); other != nil {
		l.problem = wrongCase(in.Specifier, other)
	} else if found, _ := n.lookUp(f, in.Specifier, false); in.ESM && found != nil {
		l.problem = fmt.Sprintf("an ES module must name the whole file, and %s does not; write the path to %s", in.Specifier, found.Path)
	}
	if n.target.Google && name != "" {
		l.doubt = possible // another dependency may bring it
	}
	return l
}

// lookUp returns the file that an import leads to, or else why there is none.
// It returns neither for a module that the runtime or the cloud provides.
func (n *node) lookUp(from *file, specifier string, esm bool) (found *file, problem string) {
	missing := specifier + " is not in the package; correct the import, or ship the file"
	name := script.PackageName(specifier)
	switch {
	case esm && strings.ContainsAny(specifier, "?%"): // a URL's query or escape
		return nil, ""
	case script.IsRelative(specifier):
		found = n.fileAt(path.Dir(from.abs())+"/"+specifier, esm)
	case path.IsAbs(specifier) && inPackage(specifier) && !n.target.Google:
		found = n.fileAt(specifier, esm)
	case strings.HasPrefix(specifier, "#"):
		return n.inImports(from, specifier, esm)
	case name == "":
		return nil, ""
	default:
		return n.inPackages(from, name, specifier, esm)
	}
	if found == nil {
		return nil, missing
	}
	return found, ""
}

// fileAt returns the file that a path means. Only require guesses at endings.
func (n *node) fileAt(name string, esm bool) *file {
	if esm {
		return n.tree.file(name)
	}
	if last := name[strings.LastIndexByte(name, '/')+1:]; strings.Trim(last, ".") != "" {
		if f := n.withEnding(name, "", ".js", ".json", ".node"); f != nil {
			return f
		}
	}
	return n.mainOf(path.Clean(name))
}

func (n *node) mainOf(dir string) *file {
	if m := n.tree.manifest(dir); m != nil && m.Main != "" {
		if f := n.withEnding(path.Join(dir, m.Main), "", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node"); f != nil {
			return f
		}
	}
	return n.withEnding(dir, "/index.js", "/index.json", "/index.node")
}

func (n *node) withEnding(stem string, endings ...string) *file {
	for _, ending := range endings {
		if f := n.tree.file(stem + ending); f != nil {
			return f
		}
	}
	return nil
}

func conditions(esm bool) []string {
	if esm {
		return []string{"node", "node-addons", "import", "default"}
	}
	return []string{"node", "node-addons", "require", "default"}
}

func (n *node) inImports(from *file, specifier string, esm bool) (*file, string) {
	scope := n.tree.scope(from)
	if scope == nil {
		return nil, specifier + ` needs a package.json with "imports", and the package has none`
	}
	switch target, listed := mapPath(pathTable(scope.Imports), specifier, conditions(esm)); {
	case !listed:
		return nil, fmt.Sprintf(`%s is not under "imports" in %s`, specifier, scope.file.Path)
	case target == "", target[0] == '#':
		return nil, ""
	default:
		return n.lookUp(scope.file, target, esm || script.IsRelative(target))
	}
}

func (n *node) inPackages(from *file, name, specifier string, esm bool) (*file, string) {
	subpath := "." + specifier[len(name):]
	if own := n.tree.scope(from); own != nil && own.Name == name && own.hasExports() {
		return n.inExports(own, name, subpath, esm)
	}
	if n.target.Google { // which installs the dependencies itself
		if root := n.tree.manifest(path.Clean(taskRoot)); name == framework || root.lists(name) {
			return nil, ""
		}
	}
	for _, dir := range n.packageFolders(from) {
		root := dir + "/" + name
		if m := n.tree.manifest(root); m != nil && m.hasExports() {
			return n.inExports(m, name, subpath, esm)
		}
		if found := n.fileAt(dir+"/"+specifier, esm && subpath != "."); found != nil {
			return found, ""
		}
	}
	switch {
	case n.target.Google:
		return nil, name + " is not among the dependencies in package.json; add it there"
	case n.inRuntime(name):
		return nil, ""
	case name == "aws-sdk":
		return nil, "aws-sdk is not in the package, and Lambda has had only @aws-sdk/* since Node.js 18; use those, or ship it"
	}
	return nil, specifier + ` is not in the package or the runtime; install it in the function's folder, or bundle it with "build: node"`
}

func (m *manifest) lists(name string) bool {
	if m == nil {
		return false
	}
	_, needed := m.Dependencies[name]
	_, optional := m.OptionalDependencies[name]
	return needed || optional
}

// packageFolders lists where Node looks for a package, ending with Lambda's NODE_PATH.
func (n *node) packageFolders(from *file) (dirs []string) {
	for dir := path.Dir(from.abs()); inPackage(dir); dir = path.Dir(dir) {
		if path.Base(dir) != "node_modules" {
			dirs = append(dirs, dir+"/node_modules")
		}
	}
	more, _ := n.searchPath()
	if dirs = append(dirs, more...); n.target.Google {
		return dirs
	}
	return append(dirs, layerRoot+"nodejs/node_modules", path.Clean(taskRoot))
}

func (n *node) inExports(m *manifest, name, subpath string, esm bool) (*file, string) {
	target, listed := mapPath(m.exports(), subpath, conditions(esm))
	if !listed {
		return nil, fmt.Sprintf(`%s does not offer %s under "exports"; import a path that it does offer`, name, subpath)
	}
	if target == "" {
		if forImport, _ := mapPath(m.exports(), subpath, conditions(true)); forImport != "" && !strings.Contains(string(m.Exports), "module-sync") {
			return nil, name + ` can be loaded only with import; use that, in a .mjs file or with "format: esm"`
		}
		return nil, "" // a condition that is unknown here may match
	}
	if found := n.tree.file(path.Join(m.dir(), target)); found != nil {
		return found, ""
	}
	return nil, fmt.Sprintf("%s leads to %s, which is not in the package; ship all of it", name, path.Join(path.Dir(m.file.Path), target))
}

// inRuntime reports whether Lambda's Node.js image may have a package.
func (n *node) inRuntime(name string) bool {
	const lastWithSDK2 = 16
	if name == "aws-sdk" {
		return n.target.version() <= lastWithSDK2
	}
	scope, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"@aws-sdk", "@aws", "@aws-crypto", "@smithy"}, scope)
}
