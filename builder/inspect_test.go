package builder_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// inspection is a package in fn/, and what the static check should say of it.
type inspection struct {
	files  texts
	recipe builder.Recipe
	target builder.Target
	// fails and warns are parts of the error and of the warnings. With neither, the check must be silent.
	fails, warns string
}

func (c inspection) run(t *testing.T, platform builder.Platform) {
	r := newRepo(t, nil)
	for name, content := range c.files {
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			r.link("fn/"+name, target)
		} else {
			r.save("fn/"+name, content)
		}
	}
	if c.target.Platform == (builder.Platform{}) {
		c.target.Platform = platform
	}
	spec := r.spec("fn", c.recipe, c.target.Platform)
	warnings, err := r.builder.Inspect(r.Context(), r.build(spec), spec, c.target)
	if (err != nil) != (c.fails != "") || (len(warnings) > 0) != (c.warns != "") {
		t.Fatalf("got the error %v and the warnings %q, want %q and %q", err, warnings, c.fails, c.warns)
	}
	r.holds(fmt.Sprint(err), c.fails)
	r.holds(strings.Join(warnings, "\n"), c.warns)
}

func TestTheStaticCheckOfNode(t *testing.T) {
	t.Parallel()
	const ok, esm, isModule = "\nexports.handler = async () => 1;", "\nexport const handler = async () => 1;", `{"type": "module"}`
	const machO = "\xcf\xfa\xed\xfe"
	withEnv := func(name, value string) builder.Target { return builder.Target{Env: map[string]string{name: value}} }
	google := builder.Target{Platform: nodeGoogle}
	for name, c := range map[string]inspection{
		"a syntax error":         {files: texts{"index.js": "\nexports.handler = (;"}, fails: `index.js:2: syntax error: Unexpected ";"`},
		"one in a dependency":    {files: texts{"index.js": `require("a")` + ok, "node_modules/a/index.js": "\n\nif ("}, fails: "node_modules/a/index.js:3: syntax"},
		"one in JSON":            {files: texts{"index.js": `require("./a")` + ok, "a.json": "{\n,}"}, fails: "a.json:2: syntax"},
		"one that is not loaded": {files: texts{"index.js": ok, "other.js": "if ("}},
		"one that loads later":   {files: texts{"index.js": `exports.handler = () => require("./a")`, "a.js": "if ("}, warns: "a.js:1: syntax"},
		"a script's liberties":   {files: texts{"index.js": "\ufeff#!/usr/bin/env node\r\nif (process.env.X) return;\r\nwith (Math) 010;" + ok}},

		"a missing file":        {files: texts{"index.js": "// ./a\nconst { a } = require('./a');" + ok}, fails: "index.js:2: ./a is not in the package"},
		"a missing package":     {files: texts{"index.js": `require("left")` + ok}, fails: "index.js:1: left is not in the package or the runtime"},
		"a dependency's own":    {files: texts{"index.js": `require("a")` + ok, "node_modules/a/index.js": `require("b")`}, fails: "node_modules/a/index.js:1: b is not"},
		"letter case":           {files: texts{"index.js": `require("./Lib/util")` + ok, "lib/util.js": ""}, fails: "but lib/util.js is; make the letter case match"},
		"the handler's case":    {files: texts{"Index.js": ok}, fails: "but Index.js is"},
		"no handler's file":     {files: texts{"app.js": ok}, fails: "the package has no index.js"},
		"a layer may have it":   {files: texts{"index.js": `require("left"); require("/opt/x")` + ok}, target: builder.Target{Layers: true}},
		"but not an own file":   {files: texts{"index.js": `require("./a")` + ok}, target: builder.Target{Layers: true}, fails: "./a is not"},
		"unknown layers":        {files: texts{"index.js": `require("left")` + ok}, target: builder.Target{Offline: true}, warns: "unless a layer has it"},
		"try and conditions":    {files: texts{"index.js": `try { require("a") } catch {}; if (x) require("b"); x && require("c"); x ? require("d") : 0` + ok}},
		"a later call":          {files: texts{"index.js": `exports.handler = () => require("left")`}, warns: "left is not"},
		"a shadowed require":    {files: texts{"index.js": `function require() {}; require("left")` + ok}},
		"the runtime's own":     {files: texts{"index.js": `require("node:test"); require("fs/promises"); require("@aws-sdk/client-s3")` + ok}},
		"the old SDK":           {files: texts{"index.js": `require("aws-sdk")` + ok}, fails: "only @aws-sdk/* since"},
		"the root is searched":  {files: texts{"index.js": `require("lib/a")` + ok, "lib/a.js": ""}},
		"NODE_PATH":             {files: texts{"index.js": `require("a")` + ok, "deps/a.js": ""}, target: withEnv("NODE_PATH", "/var/task/deps")},
		"a preloaded hook":      {files: texts{"index.js": `require("@/a")` + ok}, target: withEnv("NODE_OPTIONS", "-r ./hook.js"), warns: "@/a is not"},
		"a hook in the code":    {files: texts{"index.js": `require("./hook"); require("~/a")` + ok, "hook.js": `require("module")._resolveFilename = f`}, warns: "~/a is not"},
		"a Mac's addon":         {files: texts{"index.js": `require("img")` + ok, "node_modules/img/index.js": `require("./img.node")`, "node_modules/img/img.node": machO}, fails: "node_modules/img/img.node is built for macOS"},
		"an unexported subpath": {files: texts{"index.js": `require("a/b")` + ok, "node_modules/a/package.json": `{"exports": "./b.js"}`, "node_modules/a/b.js": ""}, fails: `a does not offer ./b`},
		"exports and imports": {files: texts{
			"index.js": `require("a/x/b"); require("#c")` + ok, "c.js": "", "package.json": `{"imports": {"#c": {"node": "./c.js"}}}`,
			"node_modules/a/package.json": `{"exports": {"./*": null, "./x/*": {"import": "./no.mjs", "default": ["./lib/*.js"]}}}`, "node_modules/a/lib/b.js": "",
		}},
		"pnpm's links": {files: texts{
			"index.js": `require("a")` + ok, "node_modules/a": "-> .pnpm/a/node_modules/a",
			"node_modules/.pnpm/a/node_modules/a/index.js": `require("b"); require("c")`, "node_modules/.pnpm/a/node_modules/b/index.js": "",
		}, fails: ".pnpm/a/node_modules/a/index.js:1: c is not"},

		"a missing export":       {files: texts{"index.js": "function handler() {}\nmodule.exports = { hander: handler, get() {} };"}, fails: "index.js: it does not export handler, which the handler names (it has get, hander)"},
		"a replaced variable":    {files: texts{"index.js": "exports = { handler() {} };"}, fails: "does not export handler"},
		"exports out of sight":   {files: texts{"index.js": `Object.assign(exports, require("./a"))`, "a.js": ""}},
		"a spread":               {files: texts{"index.js": `module.exports = { ...require("./a") }`, "a.js": ""}},
		"tsc's exports":          {files: texts{"index.js": `Object.defineProperty(exports, "handler", { get: () => 1 });`}},
		"only a default":         {files: texts{"index.mjs": "export default async () => 1"}, fails: "(it has default)"},
		"export star":            {files: texts{"index.mjs": `export * from "./a.mjs"`, "a.mjs": "export const { a: [handler] } = x;"}},
		"a star without it":      {files: texts{"index.mjs": `export * from "./a.mjs"`, "a.mjs": `export * from "./index.mjs"`}, fails: "does not export handler"},
		"a missing named import": {files: texts{"index.mjs": `import { a, b as c } from "./a.mjs"` + esm, "a.mjs": "let x; export { x as a }"}, fails: "index.mjs:1: ./a.mjs does not export b"},

		"ESM without type":   {files: texts{"index.js": esm}, fails: `index.js:2: this is an ES module's syntax`},
		"CommonJS with type": {files: texts{"index.js": ok, "package.json": isModule}, fails: `remove "type": "module"`},
		"no ending in ESM":   {files: texts{"index.js": `import "./a"` + esm, "a.js": "", "package.json": isModule}, fails: "write the path to a.js"},
		"require of ESM":     {files: texts{"index.js": `require("a")` + ok, "node_modules/a/package.json": isModule, "node_modules/a/index.js": ""}, fails: "a is an ES module"},

		"a wrapped handler": {files: texts{"app.js": "if ("}, fails: "app.js:1: syntax", target: builder.Target{
			Platform: builder.Platform{Runtime: "nodejs22.x", Handler: "/opt/nodejs/tracer.handler"}, Layers: true, Env: map[string]string{"DD_LAMBDA_HANDLER": "app.handler"},
		}},

		"a bundle":               {recipe: builder.Node{}, files: texts{"index.ts": `export * from "./a"`, "a.ts": "export const handler = (a: number) => a"}},
		"a bundle's default":     {recipe: builder.Node{}, files: texts{"index.ts": "export default async () => 1"}, fails: "does not export handler"},
		"an ES bundle's default": {recipe: builder.Node{Format: "esm"}, files: texts{"index.ts": "export default async () => 1"}, fails: "does not export handler"},
		"a bundle's external":    {recipe: builder.Node{External: []string{"left"}}, files: texts{"index.ts": `import "left"` + esm}, fails: "left is not"},
		"a guarded external":     {recipe: builder.Node{External: []string{"left"}}, files: texts{"index.js": `try { require("left") } catch {}` + ok}},
		"a banner's own require": {recipe: builder.Node{Format: "esm", Banner: `import { createRequire } from "module"; const require = createRequire(import.meta.url);`}, files: texts{"index.ts": esm}},
		"a broken banner":        {recipe: builder.Node{Banner: "if ("}, files: texts{"index.ts": esm}, fails: "syntax error"},

		"Google installs":       {target: google, files: texts{"index.js": `require("a")` + ok, "package.json": `{"dependencies": {"a": "1"}}`}},
		"or may":                {target: google, files: texts{"index.js": `require("a")` + ok, "package.json": "{}"}, warns: "a is not among the dependencies"},
		"Google's syntax error": {target: google, files: texts{"app.js": "if (", "package.json": `{"main": "app.js"}`}, fails: "app.js:1: syntax"},
		"Google's build script": {target: google, files: texts{"index.js": `require("./dist/a")`, "package.json": `{"scripts": {"gcp-build": "tsc"}}`}},
		"a registered function": {target: google, files: texts{"index.js": `require("@google-cloud/functions-framework").http("handler", f)`, "package.json": "{}"}},
		"another name":          {target: google, files: texts{"index.js": `require("@google-cloud/functions-framework").http("hi", f)`, "package.json": "{}"}, warns: "(it has hi)"},
		"a local dependency":    {target: google, files: texts{"index.js": ok, "package.json": `{"dependencies": {"shared": "file:../shared"}}`}, fails: "shared is a local package"},
		"a workspace's":         {target: google, files: texts{"index.js": ok, "package.json": `{"dependencies": {"shared": "workspace:*"}}`}, fails: "shared is a local package"},
		"one that ships":        {target: google, files: texts{"index.js": ok, "lib/index.js": "", "package.json": `{"dependencies": {"shared": "file:lib"}}`}},
		"a lock that is behind": {target: google, fails: "package-lock.json: left is missing", files: texts{
			"index.js": ok, "package.json": `{"dependencies": {"a": "1", "left": "1"}}`, "package-lock.json": `{"packages": {"": {}, "node_modules/a": {}}}`,
		}},
		"Google's export": {target: google, files: texts{"index.js": "exports.hi = f", "package.json": "{}"}, fails: "does not export handler"},
	} {
		t.Run(name, func(t *testing.T) { c.run(t, nodeLambda) })
	}
}

func TestTheStaticCheckFollowsEachSaveAndRestart(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/index.js": `require("a"); exports.handler = 1;`, "fn/node_modules/a/index.js": "", "fn/node_modules/a/other.js": "if ("})
	spec := r.spec("fn", nil, nodeLambda)
	spec.DependencyLayer = true
	for _, save := range []struct{ file, content, fails string }{
		{"fn/index.js", `require("a"); require("./b"); exports.handler = 1;`, "./b is not"},
		{"fn/b.js", "", ""},
		{"fn/b.js", "\nif (", "b.js:2"},
		{"fn/b.js", "", ""},
		{"fn/node_modules/a/package.json", `{}`, ""},
		{"fn/node_modules/a/package.json", `{"main": "other"}`, "nodejs/node_modules/a/other.js:1"},
	} {
		r.build(spec)
		artifact := r.edit(spec, save.file, save.content)
		for range 2 {
			_, err := r.builder.Inspect(r.Context(), artifact, spec, builder.Target{Platform: nodeLambda})
			if (err != nil) != (save.fails != "") {
				t.Fatalf("after saving %q in %s: got %v, want %q", save.content, save.file, err, save.fails)
			}
			r.holds(fmt.Sprint(err), save.fails)
		}
	}
	r.restart()
	_, err := r.builder.Inspect(r.Context(), r.build(spec), spec, builder.Target{Platform: nodeLambda})
	r.holds(fmt.Sprint(err), "other.js:1")
}

func TestPythonThatNoInterpreterKnowsIsSaidToBeUnchecked(t *testing.T) {
	t.Parallel()
	inspection{files: texts{"app.py": "def ("}, warns: "not checked, as there is no Python 3.99 or newer"}.run(t, builder.Platform{Runtime: "python3.99", Handler: "app.handler"})
}
