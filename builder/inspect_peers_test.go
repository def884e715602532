//go:build peers

package builder_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestTheStaticCheckOfPython(t *testing.T) {
	t.Parallel()
	const ok = "\ndef handler(event, context): pass\n"
	google := builder.Target{Platform: builder.Platform{Cloud: builder.GCP, Runtime: "python39", Handler: "handler"}}
	for name, c := range map[string]inspection{
		"a syntax error":        {files: texts{"app.py": "\ndef handler(:"}, fails: "app.py:2: syntax error"},
		"one the parser passes": {files: texts{"app.py": "return 1" + ok}, fails: "app.py:1: syntax error: 'return' outside function"},
		"one in a submodule":    {files: texts{"app.py": "from a import b" + ok, "a/b.py": "from . import c", "a/c.py": "def ("}, fails: "a/c.py:1: syntax"},
		"nothing is run":        {files: texts{"app.py": "\ufeffimport json\r\nraise SystemExit(1)" + ok, "ast.py": "raise SystemExit(1)"}},
		"a missing module":      {files: texts{"app.py": "import os.path, boto3, cgi\nimport requests" + ok}, fails: "app.py:2: requests is not in the package or the runtime"},
		"a missing submodule":   {files: texts{"app.py": "import a.b" + ok, "a/__init__.py": ""}, target: builder.Target{Layers: true}, fails: "a.b is not"},
		"a dependency's own":    {files: texts{"app.py": "import a" + ok, "a/__init__.py": "import b", "A-1.dist-info/RECORD": "a/__init__.py,,"}, fails: "a/__init__.py:1: b is not"},
		"letter case":           {files: texts{"app.py": "import Util" + ok, "util.py": ""}, fails: "but util.py is"},
		"a layer may have it":   {files: texts{"app.py": "import requests" + ok}, target: builder.Target{Layers: true}},
		"try and conditions":    {files: texts{"app.py": "try: import a\nexcept ImportError: pass\nif False: import b" + ok}},
		"a later call":          {files: texts{"app.py": "def handler(e, c):\n  import a"}, warns: "app.py:2: a is not"},
		"sys.path":              {files: texts{"app.py": "import sys\nsys.path.insert(0, 'vendor')\nimport a" + ok, "vendor/a.py": ""}},
		"PYTHONPATH":            {files: texts{"app.py": "import a" + ok, "vendor/a.py": ""}, target: builder.Target{Env: map[string]string{"PYTHONPATH": "vendor"}}},
		"modules without files": {files: texts{"app.py": "import a.moves.b, c.d" + ok, "a.py": "", "c/__init__.py": "", "c/d.cpython-39-x86_64-linux-gnu.so": ""}},
		"a relative import":     {files: texts{"app.py": "from . import a" + ok, "a.py": ""}, fails: "a relative import needs a package"},
		"a missing handler":     {files: texts{"app.py": "def lambda_handler(e, c): pass"}, fails: "does not define handler, which the handler names (it has lambda_handler)"},
		"an imported handler":   {files: texts{"app.py": "from a import *", "a.py": ok}},
		"a missing name":        {files: texts{"app.py": "from a import b, c" + ok, "a.py": "if 1:\n  b = 1"}, fails: "app.py:1: a.py does not define c"},
		"Google installs":       {files: texts{"main.py": "import flask" + ok}, target: google},
		"Google's syntax error": {files: texts{"main.py": "import a" + ok, "a.py": "def ("}, target: google, fails: "a.py:1: syntax"},
	} {
		t.Run(name, func(t *testing.T) { c.run(t, builder.Platform{Runtime: "python3.9", Handler: "app.handler"}) })
	}
}

// Each package of the npm tree, the indirect ones too, is imported in each way that Node itself accepts.
func TestTheStaticCheckPassesRealPackagesBundledAndUnbundled(t *testing.T) {
	t.Parallel()
	tree := os.Getenv("FNWATCH_NPM_TREE")
	r := newRepo(t, nil)
	r.must(os.CopyFS(r.path("fn/node_modules"), os.DirFS(filepath.Join(tree, "node_modules"))))
	var loadable map[string]string
	r.must(json.Unmarshal([]byte(r.output(r.path("fn"), "node", "--no-warnings", "-e", `
		const fs = require("fs"), code = { "index.js": "", "index.mjs": "" };
		const names = fs.readdirSync("node_modules").filter((n) => n[0] != ".").flatMap((n) => n[0] == "@" ? fs.readdirSync("node_modules/" + n).map((m) => n + "/" + m) : n);
		(async () => {
			for (const name of names) {
				try { if (!require("util").types.isModuleNamespaceObject(require(name))) code["index.js"] += 'require("' + name + '");\n' } catch {}
				try { await import(name); code["index.mjs"] += 'import "' + name + '";\n' } catch {}
			}
			console.log(JSON.stringify(code));
		})()`)), &loadable))
	handlers := map[string]string{"index.js": "exports.handler = () => 1;", "index.mjs": "export const handler = () => 1;"}
	for _, file := range slices.Sorted(maps.Keys(handlers)) {
		r.holds(loadable[file], `"express"`, `"zod"`)
		r.save("fn/"+file, loadable[file]+handlers[file])
		for _, recipe := range []builder.Recipe{nil, builder.Node{}} {
			spec := r.spec("fn", recipe, nodeLambda)
			if warnings, err := r.builder.Inspect(r.Context(), r.build(spec), spec, builder.Target{Platform: nodeLambda}); err != nil || len(warnings) > 0 {
				t.Errorf("%s with the recipe %T: %v %q", file, recipe, err, warnings)
			}
		}
		r.must(os.Remove(r.path("fn/" + file)))
	}
}
