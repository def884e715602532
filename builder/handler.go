package builder

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// handler is where a runtime looks for a function's code.
type handler struct {
	files    []string // any one will do; the first is the usual
	neededBy string
	// typed is the TypeScript that would have to be compiled first.
	typed string
	// inJars is set if it may be inside a jar, where we do not look.
	inJars bool
}

// handlerOf applies Lambda's rules. With no runtime it allows for them all.
func handlerOf(runtime, name string) handler {
	if strings.HasPrefix(runtime, "provided") {
		return handler{files: []string{bootstrap}, neededBy: "the runtime " + runtime}
	}
	h := handler{neededBy: "the handler " + name}
	if name == "" {
		return h
	}
	is := func(family string) bool { return runtime == "" || strings.HasPrefix(runtime, family) }
	add := func(stem string, endings ...string) {
		for _, ending := range endings {
			h.files = append(h.files, place(stem+ending))
		}
	}
	dir, base := path.Split(name)
	module, _, _ := strings.Cut(base, ".")
	class, _, _ := strings.Cut(name, "::")
	if is("nodejs") {
		add(dir+module, ".js", ".mjs", ".cjs", "", "/index.js")
		h.typed = place(dir + module + ".ts")
		add(path.Join(nodeModules, dir, module), ".js", "/package.json")
	}
	if is("python") {
		add(strings.ReplaceAll(strings.TrimSuffix(name, path.Ext(name)), ".", "/"), ".py", "/__init__.py", ".pyc", ".so")
	}
	if is("ruby") {
		add(dir+module, ".rb")
	}
	if is("java") {
		add(strings.ReplaceAll(class, ".", "/"), ".class")
		h.inJars = true
	}
	if is("dotnet") {
		add(class, ".dll", "")
	}
	if is("go") {
		add(name, "")
	}
	if runtime == "" {
		add(bootstrap, "")
	}
	return h
}

// in returns the file of a that holds the handler, or "".
func (h handler) in(a *Artifact) string {
	for _, file := range h.files {
		inLayer := a.Layer != nil && (a.Layer.has("python/"+file) || a.Layer.has("nodejs/"+file))
		if a.Code.has(file) || inLayer {
			return file
		}
	}
	if i := slices.IndexFunc(a.Code.entries, func(e Entry) bool { return h.inJars && strings.HasSuffix(e.Path, ".jar") }); i >= 0 {
		return a.Code.entries[i].Path
	}
	return ""
}

// Losses names, in short phrases, what replacing deployed with next would drop
// that a first push must not: the file of the deployed runtime and handler, a
// held-back file, or all installed dependencies with no recipe to replace them.
// spec's platform is the one that the function will have afterwards.
func Losses(deployed, next *Artifact, spec Spec, runtime, handler string) []string {
	var losses []string
	google := spec.Platform.Cloud == GCP

	was := handlerOf(runtime, handler)
	will := handlerOf(cmp.Or(spec.Platform.Runtime, runtime), cmp.Or(spec.Platform.Handler, handler))
	if google {
		was, will = googleEntry(runtime), googleEntry(runtime)
	}
	// Moving the handler is no loss, if the config says where to.
	if file := was.in(deployed); file != "" && was.in(next) == "" && will.in(next) == "" {
		losses = append(losses, "the handler's file "+file)
	}

	for _, name := range deployed.Code.secrets() {
		if !next.Code.has(name) {
			losses = append(losses, "the held-back file "+name)
		}
	}

	// Google installs dependencies itself, and every recipe but Python's may compile them in.
	_, installs := spec.Recipe.(Python)
	compiles := spec.Recipe != nil && !installs
	hidden := google || compiles
	if where := dependenciesIn(deployed); where != "" && !hidden && dependenciesIn(next) == "" {
		losses = append(losses, "all installed dependencies ("+where+")")
	}
	return losses
}

// dependenciesIn says where a package has installed dependencies, or "".
func dependenciesIn(a *Artifact) string {
	for _, e := range a.Code.entries {
		switch dir := path.Dir(e.Path); {
		case hasFolder(e.Path, nodeModules+"/") && !strings.HasPrefix(path.Base(e.Path), "."):
			return nodeModules
		case strings.HasSuffix(dir, ".dist-info"), strings.HasSuffix(dir, ".egg-info"):
			return "Python packages"
		case strings.HasPrefix(e.Path, "vendor/bundle/"), e.Path == "vendor/autoload.php":
			return "vendor"
		case dir == "lib" && strings.HasSuffix(e.Path, ".jar"):
			return "lib/*.jar"
		}
	}
	if a.Layer != nil {
		return "the dependency layer"
	}
	return ""
}

// NamedLosses is [Losses] for the files that a function's variables name: the
// handler that a tracer calls, a wrapper script, or a module that Node preloads.
func NamedLosses(deployed, next *Artifact, runtime string, env map[string]string) []string {
	var losses []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		wrapped := handlerOf(runtime, WrappedHandler(map[string]string{name: env[name]}))
		if file := wrapped.in(deployed); file != "" && file != bootstrap && wrapped.in(next) == "" {
			losses = append(losses, file+", which "+name+" names")
			continue
		}
		for word := range strings.FieldsFuncSeq(env[name], func(r rune) bool { return strings.ContainsRune(` =:,"'`, r) }) {
			// A bare word could be anything, unless the variable is known to hold a path.
			isPath := name == execWrapper || strings.Contains(word, "/") || path.Ext(word) != ""
			if file := place(strings.TrimPrefix(word, taskRoot)); isPath && deployed.Code.has(file) && !next.Code.has(file) {
				losses = append(losses, file+", which "+name+" names")
			}
		}
	}
	return losses
}
