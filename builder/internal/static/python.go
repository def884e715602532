package static

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// pythonModule is what parse.py says of a file.
type pythonModule struct {
	Imports []pythonImport `json:",omitempty"`
	// Names are those that it binds, and Functions the ones that are plainly
	// functions. It is Open if it may have others.
	Names, Functions []string `json:",omitempty"`
	Open             bool     `json:",omitempty"`
	// Sets are the attributes that it gives to other objects, which may be modules.
	Sets []string `json:",omitempty"`
	// ChangesPath and AddsModules are set if it touches sys.path, or makes modules without files.
	ChangesPath, AddsModules bool `json:",omitempty"`
}

// pythonImport is "import Module", or "from Module import Names" with Level dots before it.
type pythonImport struct {
	Module string
	Level  int      `json:",omitempty"`
	Names  []string `json:",omitempty"`
	Line   int
	When   script.When `json:",omitempty"`
}

// python is a walk through Python.
type python struct {
	*walk
	handlers []handler
}

func (p *python) start() error {
	if p.target.Google {
		if f := p.tree.file(taskRoot + cmp.Or(p.target.SourceFile, "main.py")); f != nil {
			p.handlers = []handler{{f, p.target.Handler}}
			p.reach(f, script.AtLoad)
		}
	} else if own := p.startOnLambda(p.target.Handler, unlessProvided); !own {
		p.startOnLambda(p.target.Wrapped, possible)
	}
	return nil
}

// startOnLambda reaches a handler such as "src/app.get", and reports whether it is the function's own code.
func (p *python) startOnLambda(name string, ifMissing doubt) (own bool) {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return false
	}
	steps := strings.FieldsFunc(name[:dot], func(r rune) bool { return r == '.' || r == '/' })
	found := p.find(p.roots(), steps)
	if found.missing != "" {
		p.noteMissingHandler(name, strings.Join(steps, "/")+".py", ifMissing, func() *file { return p.find(p.roots(), steps).module })
	}
	for _, f := range found.files {
		p.reach(f, script.AtLoad)
	}
	if found.module == nil {
		return false
	}
	p.handlers = append(p.handlers, handler{found.module, name[dot+1:]})
	return !found.module.dependency
}

// roots lists the folders of sys.path that the package can fill.
func (p *python) roots() []string {
	more, _ := p.searchPath()
	site := fmt.Sprintf("%spython/lib/python3.%d/site-packages", layerRoot, p.target.version())
	return slices.Concat([]string{path.Clean(taskRoot)}, more, []string{site, layerRoot + "python"})
}

// search is the outcome of looking for a dotted name.
type search struct {
	// files are the source files that importing it runs. The last is module, if it has source.
	files  []*file
	module *file
	// dirs are where its submodules lie, if it is a package.
	dirs []string
	// missing is the part of the name up to the first step that does not exist.
	missing string
}

// find looks for a module in dirs, step by step.
func (p *python) find(dirs, steps []string) search {
	s := search{dirs: dirs}
	for i, step := range steps {
		if len(s.dirs) == 0 {
			return search{files: s.files} // a plain module may make submodules, as os makes os.path
		}
		module, inside, exists := p.findIn(s.dirs, step)
		if !exists {
			return search{files: s.files, missing: strings.Join(steps[:i+1], ".")}
		}
		if s.module, s.dirs = module, inside; module != nil {
			module.dependency = module.dependency || p.isInstalled(module)
			s.files = append(s.files, module)
		}
	}
	return s
}

// findIn looks for one step. Folders without an __init__.py together make one package.
func (p *python) findIn(dirs []string, name string) (source *file, inside []string, exists bool) {
	for _, dir := range dirs {
		stem := dir + "/" + name
		switch init := p.tree.file(stem + "/__init__.py"); {
		case init != nil:
			return init, []string{path.Dir(init.abs())}, true
		case p.isCompiled(stem + "/__init__"), p.isCompiled(stem):
			return nil, nil, true
		case p.tree.file(stem+".py") != nil:
			return p.tree.file(stem + ".py"), nil, true
		case p.tree.isDir(stem):
			inside = append(inside, stem)
		}
	}
	return nil, inside, len(inside) > 0
}

// isCompiled reports whether a module exists in a form that has no source to read.
func (p *python) isCompiled(stem string) bool {
	stem = p.tree.real(stem)
	return slices.ContainsFunc([]string{".so", ".abi3.so", ".cpython-3", ".pyc"}, func(ending string) bool {
		a, _, _ := p.tree.seek(stem + ending)
		return a != nil
	})
}

// isInstalled reports whether an installer's record claims the top-level package of a file.
func (p *python) isInstalled(f *file) bool {
	t := p.tree
	if t.installed == nil {
		t.installed = map[string]bool{}
		code := t.archives[taskRoot]
		for i := range code.Len() {
			name := code.Entry(i).Path
			if !strings.HasSuffix(name, ".dist-info/RECORD") {
				continue
			}
			for line := range bytes.Lines(t.content(t.entry(taskRoot + name))) {
				top := line[:max(0, bytes.IndexAny(line, "/,"))]
				t.installed[path.Join(path.Dir(path.Dir(name)), string(top))] = true
			}
		}
	}
	for name := f.Path; name != "."; name = path.Dir(name) {
		if t.installed[name] {
			return true
		}
	}
	return false
}

func (p *python) parse(f *file, source []byte) (*Facts, error) {
	return p.Pythons.parse(p.ctx, p.target.version(), source, !f.dependency)
}

func (p *python) follow(f *file, when script.When) {
	module := f.facts.Python
	if module == nil {
		return
	}
	p.hooked = p.hooked || module.ChangesPath
	if f.links == nil {
		f.links = make([]link, len(module.Imports))
		for i, in := range module.Imports {
			f.links[i] = p.link(f, in)
		}
	}
	for i, l := range f.links {
		for _, to := range l.to {
			p.reach(to, max(when, module.Imports[i].When))
		}
	}
}

// locate looks for the module that an import names.
func (p *python) locate(f *file, in pythonImport) search {
	steps := strings.FieldsFunc(in.Module, func(r rune) bool { return r == '.' })
	if in.Level == 0 {
		return p.find(p.roots(), steps)
	}
	dir := path.Join(f.abs(), strings.Repeat("../", in.Level))
	found := p.find([]string{dir}, steps)
	if len(steps) == 0 {
		found.module = p.tree.file(dir + "/__init__.py")
	}
	return found
}

func (p *python) link(f *file, in pythonImport) link {
	top, _, _ := strings.Cut(in.Module, ".")
	if in.Level == 0 && inStandardLibrary(top, p.target.version()) {
		return link{}
	}
	if above := path.Join(f.abs(), strings.Repeat("../", in.Level)) + "/"; in.Level > 0 && len(above) <= len(taskRoot) && !p.target.Google {
		return link{problem: "a relative import needs a package around the file, and the zip's root is none; import it by its full name", doubt: unlessHooked}
	}
	found := p.locate(f, in)
	l := link{to: found.files}
	for _, name := range in.Names {
		l.to = append(l.to, p.find(found.dirs, []string{name}).files...)
	}
	if found.missing == "" {
		return l
	}
	name := strings.Repeat(".", in.Level) + found.missing
	other := p.tree.inOtherCase(func() *file { return p.locate(f, in).module })
	// A layer or the cloud's install can add a package, but nothing to one that has an __init__.py.
	outside := in.Level == 0 && len(found.files) == 0
	if l.doubt = unlessHooked; outside {
		l.doubt = unlessProvided
	}
	switch {
	case outside && !p.target.Google && slices.Contains(inLambdasPython, top):
	case other != nil:
		if l.problem = wrongCase(name, other); outside && p.target.Google {
			l.doubt = possible
		}
	case outside && p.target.Google:
	case outside && removedIn(top) > 0:
		l.problem = fmt.Sprintf("%s left the standard library in Python 3.%d; use its replacement, or ship a package that provides it", top, removedIn(top))
	case outside:
		l.problem = name + ` is not in the package or the runtime; list it in requirements.txt with "build: python", or ship it`
	default:
		l.problem = name + " is not in the package; correct the import, or ship the file"
	}
	return l
}

func (p *python) finish() {
	var files []*file
	// makers are the top-level packages that make modules without files.
	makers, set := map[string]bool{}, map[string]bool{}
	for f := range p.reached {
		module := f.facts.Python
		if module == nil {
			continue
		}
		if files = append(files, f); module.AddsModules {
			makers[topName(f)] = true
			p.hooked = p.hooked || !f.dependency
		}
		for _, name := range module.Sets {
			set[name] = true
		}
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Or(cmp.Compare(a.mount, b.mount), cmp.Compare(a.index, b.index)) })
	lacks := func(f *file, name string) bool {
		if f == nil || f.facts == nil || f.facts.Python == nil {
			return false
		}
		return !f.facts.Python.Open && !set[name] && !strings.HasPrefix(name, "__") && !slices.Contains(f.facts.Python.Names, name)
	}
	for _, f := range files {
		for i, l := range f.links {
			in := f.facts.Python.Imports[i]
			top, _, _ := strings.Cut(in.Module, ".")
			when := max(p.reached[f], in.When)
			made := makers[top] || (f.dependency && makers[topName(f)])
			switch {
			case l.problem != "" && !made && (!p.hooked || !p.liesAnywhere(top)):
				p.note(f, in.Line, l.doubt, when, "%s", l.problem)
			case l.problem == "" && !f.dependency && len(in.Names) > 0 && (in.Level > 0 || len(l.to) > 0):
				found := p.locate(f, in)
				for _, name := range in.Names {
					if _, _, isModule := p.findIn(found.dirs, name); !isModule && lacks(found.module, name) {
						p.note(f, in.Line, unlessHooked, when, "%s does not define %s", found.module.Path, name)
					}
				}
			}
		}
	}
	for _, h := range p.handlers {
		if h.name != "" && lacks(h.file, h.name) {
			p.noteMissingExport(h.file, unlessHooked, "it does not define", h.name, h.facts.Python.Functions)
		}
	}
}

// liesAnywhere reports whether any folder of the code has a module, as one that is added to sys.path may.
func (p *python) liesAnywhere(name string) bool {
	code := p.tree.archives[taskRoot]
	for i := range code.Len() {
		if file := code.Entry(i).Path; strings.Contains(file, "/"+name+"/") || strings.Contains(file, "/"+name+".") {
			return true
		}
	}
	return false
}

// topName returns the top-level package or module that a file belongs to.
func topName(f *file) string {
	name := f.Path
	if f.mount == layerRoot {
		name = strings.TrimPrefix(name, "python/")
	}
	name, _, _ = strings.Cut(name, "/")
	return strings.TrimSuffix(name, ".py")
}
