package importer

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// firebase reads a firebase.json, and the source that it points to: Firebase lists
// its functions nowhere else.
type firebase struct {
	Draft
	root *yamlfile.Node
	home string
}

func isFirebase(path string, root *yamlfile.Node) bool {
	return strings.EqualFold(filepath.Ext(path), ".json") && root.Get("functions") != nil
}

// withoutComments turns Firebase's own files, which may hold comments, into plain JSON.
func withoutComments(path string, data []byte) []byte {
	if name := filepath.Base(path); strings.HasPrefix(name, "firebase.") || name == ".firebaserc" {
		return jsonc.ToJSON(data)
	}
	return data
}

func fromFirebase(root *yamlfile.Node, home string) Draft {
	b := firebase{root: root, home: home}
	aliases, _ := readTree(home, ".firebaserc") // its absence is noted
	if b.GCPProject = aliases.Get("projects", "default").String(); b.GCPProject == "" {
		b.notef(`.firebaserc names no default project; set "project" under "gcp" to deploy; --local does not need it`)
	}
	for _, codebase := range oneOrMany(root.Get("functions")) {
		stated := cmp.Or(codebase.Get("source").String(), "functions")
		if src := locate(stated, home); src == "" {
			b.notef("the functions in %s are left out, since there is no such folder", stated)
		} else {
			b.codebase(codebase, src)
		}
	}
	return b.Draft
}

// oneOrMany reads a section that is a map, or a list of maps.
func oneOrMany(n *yamlfile.Node) []*yamlfile.Node {
	if n.Is(yamlfile.Map) {
		return []*yamlfile.Node{n}
	}
	return n.Elements()
}

var (
	firebaseTrigger = lazy.Regexp(`^[^=]*=\s*(?:[\w$]+(?:\([^()]*\))?\s*\.\s*)*((?:on|before)[A-Z]\w*)\s*[(<]`)
	firebasePython  = lazy.Regexp(`(?ms)^@\w+_fn\.((?:on|before)_\w+)(.*?)^def (\w+)`)
	firebaseGroup   = lazy.Regexp(`^[^=]*=\s*require\(\s*['"](\..*?)['"]\s*\)(?:\.([\w$]+))?`)
	globalOptions   = lazy.Regexp(`(?s)(?:setGlobalOptions|set_global_options)\((.*?)\)`)
	// functionBody starts where a function's options end.
	functionBody   = lazy.Regexp(`=>|\bfunction\b`)
	regionOption   = lazy.Regexp(`\bregion\s*[:=(]\s*\[?\s*(?:['"]([a-z0-9-]+)['"])?`)
	timeoutOption  = lazy.Regexp(`\btimeout(?:Seconds|_sec)\s*[:=]\s*(\d+)`)
	majorVersion   = lazy.Regexp(`\d+`)
	calledOverHTTP = []string{"onRequest", "onCall", "onCallGenkit", "on_request", "on_call"}
)

// firebaseFunction is one function in a codebase's source.
type firebaseFunction struct {
	// entryPoint has a dot after the name of its group, if it is in one.
	entryPoint string
	trigger    string // such as onRequest
	options    string // the source text that holds them
}

// codebase adds the functions in the folder src.
func (b *firebase) codebase(section *yamlfile.Node, src string) {
	shared := Function{Cloud: builder.GCP, Src: src, CodeOnly: true, Runtime: section.Get("runtime").String()}
	var found []firebaseFunction
	entry := filepath.Join(src, "main.py")
	if exists(src, "package.json") {
		entry = b.node(&shared)
		found = b.exported(entry, "", map[string]bool{})
	} else {
		shared.Runtime = cmp.Or(shared.Runtime, "python312")
		for _, m := range firebasePython().FindAllStringSubmatch(readSource(entry), -1) {
			found = append(found, firebaseFunction{m[3], m[1], m[2]})
		}
	}
	if len(found) == 0 {
		b.notef("no function was found in %s; add each by its name, with its folder as \"src\"", entry)
	}

	// Firebase turns the .env files into settings, so the code does not read them.
	shared.Exclude = slices.DeleteFunc(append(texts(section.Get("ignore")), ".env*", ".secret.local"), func(glob string) bool { return glob == "node_modules" || glob == ".git" })
	shared.Local.EnvFile = cmp.Or(locate(".env.local", src), locate(".env."+b.GCPProject, src), locate(".env", src))
	project := cmp.Or(b.GCPProject, "demo-project")
	settings, _ := json.Marshal(map[string]string{"projectId": project}) // strings always encode
	shared.Local.set("GCLOUD_PROJECT", literal(project))
	shared.Local.set("FIREBASE_CONFIG", literal(string(settings)))

	defaults := globalOptions().FindString(readSource(entry))
	var events []string
	for _, found := range found {
		f := shared
		f.Key, f.Handler = strings.ReplaceAll(found.entryPoint, ".", "-"), found.entryPoint
		if prefix := section.Get("prefix").String(); prefix != "" {
			f.Key = prefix + "-" + f.Key
		}
		f.Name, f.Region = literal(f.Key), "us-central1"
		options := found.options + "\n" + defaults
		if m := regionOption().FindStringSubmatch(options); m != nil {
			if f.Region = literal(m[1]); f.Region == "" {
				b.notef(`%s: its region is computed; set "region" to deploy it`, f.Key)
			}
		}
		if m := timeoutOption().FindStringSubmatch(options); m != nil {
			f.Timeout = number(m[1])
		}
		if slices.Contains(calledOverHTTP, found.trigger) {
			b.setRoutes(&f, b.rewrites(f.Key))
		} else {
			events = append(events, f.Key)
		}
		b.Functions = append(b.Functions, f)
	}
	if len(events) > 0 {
		b.notef(`these handle events, and local runs do not know of what kind until you add a "trigger": %s`, few(events))
	}
}

// node sets the runtime and recipe of a codebase in JavaScript or TypeScript, and returns its entry file.
func (b *firebase) node(f *Function) string {
	m := readManifest(f.Src)
	f.Runtime = cmp.Or(f.Runtime, "nodejs"+cmp.Or(majorVersion().FindString(m.Engines.Node), "22"))
	const framework = "@google-cloud/functions-framework"
	if !exists(f.Src, "node_modules", framework) {
		b.notef("%s: local runs need Google's Functions Framework; in that folder, run `npm install --save-dev %s`", filepath.Base(f.Src), framework)
	}
	main := cmp.Or(m.Main, "index.js")
	_, compiled, _ := strings.Cut(filepath.ToSlash(filepath.Clean(main)), "/")
	for _, name := range []string{"src/" + trimExtension(compiled) + ".ts", "src/" + stem(main) + ".ts"} {
		if exists(f.Src, name) {
			f.Recipe = builder.Node{Entry: name, Sourcemap: true, External: []string{"*"}}
			b.notef(`%s: "build: node" compiles its TypeScript in place of the predeploy script, and checks no types`, filepath.Base(f.Src))
			return filepath.Join(f.Src, name)
		}
	}
	return moduleFile(f.Src, main)
}

// exported returns the functions that a file exports, with group before each name.
func (b *firebase) exported(file, group string, open map[string]bool) []firebaseFunction {
	if open[file] {
		return nil
	}
	open[file] = true
	defer delete(open, file)
	inModule := func(module, group string) []firebaseFunction {
		return b.exported(moduleFile(filepath.Dir(file), module), group, open)
	}

	var found []firebaseFunction
	for _, e := range nodeExports(readSource(file)) {
		before := len(found)
		required := firebaseGroup().FindStringSubmatch(e.text)
		if required != nil && required[2] != "" {
			e.from, e.text = required[1], required[2]
		}
		switch m := firebaseTrigger().FindStringSubmatch(e.text); {
		case e.name == "*":
			found = append(found, inModule(e.from, group)...)
		case e.from != "":
			for _, f := range inModule(e.from, "") {
				if f.entryPoint == e.text {
					found = append(found, firebaseFunction{group + e.name, f.trigger, f.options})
				}
			}
		case required != nil:
			found = append(found, inModule(required[1], group+e.name+".")...)
		case m != nil:
			found = append(found, firebaseFunction{group + e.name, m[1], functionBody().Split(e.text, 2)[0]})
		}
		if isEntry := len(open) == 1; isEntry && len(found) == before {
			b.notef("%s: passed over, since its export does not show a trigger; add it if it is a function", cmp.Or(strings.Trim(e.name, "*"), e.from))
		}
	}
	return found
}

// moduleFile returns the source file that a relative import from dir means.
func moduleFile(dir, module string) string {
	base := filepath.Join(dir, strings.TrimSuffix(module, ".js"))
	for _, suffix := range []string{".ts", ".js", "", "/index.ts", "/index.js"} {
		if isFile(base + suffix) {
			return filepath.Clean(base + suffix)
		}
	}
	return filepath.Join(dir, module)
}

// rewrites returns the routes by which Firebase Hosting calls the named function.
func (b *firebase) rewrites(name string) []endpoint {
	var routes []endpoint
	for _, site := range oneOrMany(b.root.Get("hosting")) {
		for _, rewrite := range site.Get("rewrites").Elements() {
			if cmp.Or(rewrite.Get("function", "functionId"), rewrite.Get("function")).String() != name {
				continue
			}
			source := cmp.Or(rewrite.Get("source").String(), unknownPath)
			if strings.Trim(source, "/") == "**" {
				source = "$default"
			}
			routes = append(routes, endpoint{path: strings.Replace(source, "/**", "/{path+}", 1)})
		}
	}
	return routes
}
