package static

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
	"github.com/fnwatch/fnwatch/internal/buildpack"
)

// node is a walk through JavaScript.
type node struct {
	*walk
	handlers []handler
}

// handler is a file with the name that the runtime asks it for.
type handler struct {
	*file
	name string
}

func (n *node) start() error {
	if n.target.Google {
		n.startOnGoogle()
		return nil
	}
	if own := n.startOnLambda(n.target.Handler, unlessProvided); !own {
		n.startOnLambda(n.target.Wrapped, possible)
	}
	return nil
}

// startOnLambda reaches a handler such as "src/app.get", and reports whether it is the function's own code.
func (n *node) startOnLambda(name string, ifMissing doubt) (own bool) {
	dir, base := path.Split(name)
	module, export, ok := strings.Cut(base, ".")
	if !ok {
		return false
	}
	find := func() *file {
		stem := dir + module
		if !path.IsAbs(stem) {
			stem = taskRoot + stem
		}
		return cmp.Or(n.withEnding(stem, ".js", ".mjs", ".cjs"), n.fileAt(stem, false),
			n.fileAt(taskRoot+"node_modules/"+dir+module, false), n.fileAt(layerRoot+"nodejs/"+dir+module, false),
			n.fileAt(layerRoot+"nodejs/node_modules/"+dir+module, false))
	}
	f := find()
	switch {
	case f != nil && (n.target.Runtime != "" || path.Ext(f.Path) != ""):
		export, _, _ = strings.Cut(export, ".")
		n.handlers = append(n.handlers, handler{f, export})
		n.reach(f, script.AtLoad)
		return !f.dependency
	case n.target.Runtime != "":
		n.noteMissingHandler(name, dir+module+".js", ifMissing, find)
	}
	return false
}

func (n *node) startOnGoogle() {
	root := cmp.Or(n.tree.manifest(path.Clean(taskRoot)), &manifest{})
	if root.file != nil {
		n.findings = append(n.findings, n.tree.installProblems(root)...)
	}
	// A script may write any file before the function starts.
	for name := range root.Scripts {
		n.hooked = n.hooked || slices.Contains(buildpack.Env{RunScripts: n.target.RunScripts}.Scripts(), name)
	}
	if n.hooked {
		return
	}
	f := n.withEnding(taskRoot, "index.js", "function.js")
	if root.Main != "" {
		f = n.fileAt(taskRoot+root.Main, false)
	}
	if f != nil { // the check of the buildpack's rules reports a missing entry
		name, _, _ := strings.Cut(n.target.Handler, ".")
		n.handlers = []handler{{f, name}}
		n.reach(f, script.AtLoad)
	}
}

func (n *node) parse(f *file, source []byte) (*Facts, error) {
	switch path.Ext(f.Path) {
	case ".json":
		source = script.WithoutMark(source)
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(source, new(json.RawMessage))); ok {
			return &Facts{Broken: &script.Problem{Line: 1 + bytes.Count(source[:syntax.Offset], []byte("\n")), Text: syntax.Error()}}, nil
		}
	case ".js", ".mjs", ".cjs":
		// The quick parser is lenient, so it has the last word only on installed code that it accepts.
		module, parsed := script.Skim(source)
		if !parsed || !f.dependency {
			if problem := script.SyntaxError(source); problem != nil {
				return &Facts{Broken: problem}, nil
			}
		}
		if parsed {
			return &Facts{Script: &module}, nil
		}
	}
	return &Facts{}, nil
}

// isESM reports whether Node reads a file as an ES module.
func (n *node) isESM(f *file) bool {
	if ext := path.Ext(f.Path); ext != ".js" {
		return ext == ".mjs"
	}
	scope := n.tree.scope(f)
	if scope != nil && scope.Type != "" {
		return scope.Type == "module"
	}
	// Node guesses from the syntax, but Lambda switches that off.
	return !n.strictAboutFormats() && f.facts != nil && f.facts.Script != nil && f.facts.Script.ESMLine > 0
}

// strictAboutFormats reports whether the runtime is known neither to detect ES modules nor to require them.
func (n *node) strictAboutFormats() bool {
	const lastStrictOnLambda, lastStrictOnGoogle = 24, 18
	version := n.target.version()
	if n.target.Google {
		return version > 0 && version <= lastStrictOnGoogle
	}
	return version <= lastStrictOnLambda
}

func (n *node) follow(f *file, when script.When) {
	module := f.facts.Script
	if module == nil {
		return
	}
	n.hooked = n.hooked || module.Hooks
	if !f.dependency || module.ESMLine > 0 {
		n.checkFormat(f, when)
	}
	if f.links == nil {
		f.links = make([]link, len(module.Imports))
		for i, in := range module.Imports {
			if in.When == script.AtLoad || (in.When == script.Later && !f.dependency) {
				f.links[i] = n.link(f, in)
			}
		}
	}
	for i, l := range f.links {
		in := &module.Imports[i]
		if l.problem != "" {
			n.note(f, in.Line, l.doubt, max(when, in.When), "%s", l.problem)
		}
		for _, to := range l.to {
			n.reach(to, max(when, in.When))
		}
		// Such a package is a hook, even where it is not here to be read.
		n.hooked = n.hooked || strings.HasSuffix(in.Specifier, "/register")
	}
}

func (n *node) checkFormat(f *file, when script.When) {
	if scope := n.tree.scope(f); scope != nil && scope.invalid && path.Ext(f.Path) == ".js" {
		n.note(scope.file, 0, unlessHooked, when, "this is not valid JSON, so Node loads no file that it governs")
	} else if line := f.facts.Script.ESMLine; line > 0 && !n.isESM(f) {
		n.note(f, line, unlessHooked, when,
			`this is an ES module's syntax, but Node reads the file as CommonJS; name it .mjs, or ship a package.json with "type": "module"`)
	}
}

// link resolves an import, and holds what it finds to the runtime.
func (n *node) link(f *file, in script.Import) link {
	l := n.resolve(f, in)
	if len(l.to) == 0 {
		return l
	}
	to := l.to[0]
	if path.Ext(to.Path) == ".node" {
		if misfit := n.tree.archives[to.mount].Misfit(to.index); misfit != "" {
			return link{problem: misfit + "; install it for the function's platform", doubt: certain}
		}
		return link{}
	}
	if !in.ESM && n.strictAboutFormats() && n.isESM(to) {
		l.problem, l.doubt = in.Specifier+` is an ES module, which require cannot load here; use import, in a .mjs file or with "format: esm"`, unlessHooked
		if n.target.Offline {
			l.doubt = possible // NODE_OPTIONS in the cloud may allow it
		}
	}
	return l
}

func (n *node) finish() {
	for _, h := range n.handlers {
		if h.facts.Script != nil && h.name != "" {
			n.checkHandler(h)
		}
	}
	var importers []*file
	for f := range n.reached {
		if !f.dependency && f.facts.Script != nil {
			importers = append(importers, f)
		}
	}
	slices.SortFunc(importers, func(a, b *file) int { return cmp.Compare(a.index, b.index) })
	for _, f := range importers {
		n.checkImportedNames(f)
	}
}

func (n *node) checkImportedNames(f *file) {
	for i, l := range f.links {
		in := f.facts.Script.Imports[i]
		for _, name := range in.Names {
			if len(l.to) > 0 && n.isESM(l.to[0]) && n.lacks(l.to[0], name, nil) {
				n.note(f, in.Line, unlessHooked, n.reached[f], "%s does not export %s", in.Specifier, name)
			}
		}
	}
}

// lacks reports whether an ES module is sure not to export name, itself or through "export *".
func (n *node) lacks(f *file, name string, through []*file) bool {
	if f.facts == nil || f.facts.Script == nil || !n.isESM(f) {
		return false
	}
	module := f.facts.Script
	if module.Declared.Open || slices.Contains(module.Declared.Names, name) {
		return false
	}
	for _, specifier := range module.Declared.From {
		i := slices.IndexFunc(module.Imports, func(in script.Import) bool { return in.Specifier == specifier })
		if i < 0 || i >= len(f.links) || len(f.links[i].to) == 0 {
			return false
		}
		if next := f.links[i].to[0]; !slices.Contains(through, next) && !n.lacks(next, name, append(through, f)) {
			return false
		}
	}
	return true
}

func (n *node) checkHandler(h handler) {
	module := h.facts.Script
	if bundle := n.bundleAt(n.bundles, h.file); bundle != nil {
		module = &bundle.Module // the bundler's wrapping hides the names
	}
	exports, lacks := module.Assigned, module.Assigned.Lacks(h.name) && h.name != "default"
	switch esm := n.isESM(h.file); {
	case esm && module.ESMLine == 0 && !module.Assigned.Lacks(h.name):
		n.note(h.file, 0, unlessHooked, script.AtLoad,
			`this is CommonJS, but Node reads it as an ES module; use export, or remove "type": "module" from the package.json that ships`)
		return
	case esm && module == h.facts.Script:
		exports, lacks = module.Declared, n.lacks(h.file, h.name, nil)
	case esm:
		exports, lacks = module.Declared, module.Declared.Lacks(h.name)
	case module.ESMLine > 0:
		return // checkFormat has reported it
	}
	d := unlessHooked
	if module.ExportsObject {
		d = possible // some runtimes look inside the default export
	}
	if n.target.Google {
		registered, usesPackages := n.registrations()
		if slices.Contains(registered, h.name) || (usesPackages && len(registered) == 0 && len(exports.Names) == 0) {
			return
		}
		if exports.Names = slices.Concat(exports.Names, registered); n.importsFramework() {
			d = possible // it may register a computed name
		}
	}
	if lacks {
		n.noteMissingExport(h.file, d, "it does not export", h.name, exports.Names)
	}
}

// registrations returns the functions that the code gives to Google's framework,
// and whether it uses packages, which could give it more.
func (n *node) registrations() (names []string, usesPackages bool) {
	for f := range n.reached {
		if module := f.facts.Script; module != nil {
			names = append(names, module.Registered...)
			usesPackages = usesPackages || slices.ContainsFunc(module.Imports, func(in script.Import) bool { return script.PackageName(in.Specifier) != "" })
		}
	}
	return names, usesPackages
}

func (n *node) importsFramework() bool {
	for f := range n.reached {
		if module := f.facts.Script; module != nil && slices.ContainsFunc(module.Imports, func(in script.Import) bool { return in.Specifier == framework }) {
			return true
		}
	}
	return false
}
