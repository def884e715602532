package builder_test

import (
	"os"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// shape is a project that a plain bundle gets wrong. The peers tests also call its handler.
type shape struct {
	files    texts
	external []string
	// note is part of a warning. With none, the build must be quiet.
	note, answer string
}

func calls(name string) string { return `exports.handler = async () => require("` + name + `")();` }

var shapes = map[string]shape{
	"a package that reads its own file": {note: "tok is kept out of the bundle, as it opens its own tok/tok.wasm", answer: "wasm", files: texts{
		"index.js": calls("tok"), "node_modules/tok/tok.wasm": "wasm",
		"node_modules/tok/index.js": `module.exports = () => require("fs").readFileSync(__dirname + "/tok.wasm", "utf8");`,
	}},
	"through a variable, in a dependency": {note: "tok is kept out", answer: "data", files: texts{
		"index.js": calls("a"), "node_modules/a/index.js": `module.exports = require("tok/lib/x");`, "node_modules/a/node_modules/tok/data/en": "data",
		"node_modules/a/node_modules/tok/lib/x.js": "const root = require('path').resolve(__dirname, '..'); module.exports = (n = 'en') => require('fs').readFileSync(`${root}/data/${n}`, 'utf8');",
	}},
	"a package that starts a worker": {note: "log is kept out", answer: "worked", files: texts{
		"index.js": calls("log"), "node_modules/log/worker.js": `require("worker_threads").parentPort.postMessage("worked");`,
		"node_modules/log/index.js": `const { Worker } = require("worker_threads"), path = require("path");
module.exports = () => new Promise((done) => new Worker(path.join(__dirname, "worker.js")).on("message", done));`,
	}},
	"a package that computes its files' names": {note: "loads its own files by computed names", answer: "pg", files: texts{
		"index.js": calls("db"), "node_modules/db/index.js": `module.exports = (d = "pg") => require("./dialects/" + d);`,
		"node_modules/db/dialects/pg.js": `module.exports = "pg";`,
	}},
	"a native package": {note: "img is kept out of the bundle, as it has native code", answer: "fallback", files: texts{
		"index.js": calls("img"), "node_modules/img/a.node": "",
		"node_modules/img/index.js": `module.exports = () => { try { require("./a.node") } catch { return "fallback" } };`,
	}},
	"a package that only mentions its folder": {answer: "string", files: texts{
		"index.js": calls("a"), "node_modules/a/index.js": `module.exports = () => typeof require("path").join(__dirname, "..", "other");`,
	}},
	"a peer that is only types": {answer: "plain", files: texts{
		"index.js": calls("db"), "node_modules/db/index.js": `module.exports = (d) => d ? require(d) : "plain";`,
		"node_modules/db/package.json": `{"peerDependencies": {"@types/node": "*"}}`, "node_modules/@types/node/index.d.ts": "",
	}},
	"a generated companion": {external: []string{"@prisma/client"}, answer: "generated", files: texts{
		"index.js": calls("@prisma/client"), "node_modules/@prisma/client/index.js": `module.exports = require(".prisma/client");`,
		"node_modules/.prisma/client/index.js": `module.exports = () => "generated";`,
	}},
	"an optional peer":  {external: []string{"orm"}, answer: "driver", files: ormWithPeer},
	"the same, unasked": {note: "may load pg by a computed name", answer: "driver", files: ormWithPeer},
	"a worker of the project's own": {note: `index.js:2 looks for worker.js beside itself, and the bundle does not bring it; add it to the list under "entry"`, files: texts{
		"index.js": "\nexports.handler = () => new Worker(`${__dirname}/worker.js`);", "worker.ts": "",
	}},
	"a computed name": {note: "index.js:1: in a bundle, a computed name finds a file only with its extension", files: texts{
		"index.js": `exports.handler = (name) => require("./jobs/" + name);`, "jobs/a.js": "",
	}},
	"a computed path": {note: `index.js:1 looks for jobs beside itself, and the bundle does not bring it; ship it with "include: {jobs: jobs}"`, files: computedPath},
	"decorators that need their types": {note: "index.ts has decorators, and esbuild cannot honour emitDecoratorMetadata", files: texts{
		"tsconfig.json": `{"compilerOptions": {"experimentalDecorators": true, "emitDecoratorMetadata": true}}`,
		"index.ts":      `const dec = () => {}; class A { @dec x: string }; export const handler = () => A;`,
	}},
	"the option with no decorator": {answer: "a@b", files: texts{
		"tsconfig.json": `{"compilerOptions": {"emitDecoratorMetadata": true}}`, "index.ts": "/** @public */\nexport const handler = async () => \"a@b\";",
	}},
}

var (
	ormWithPeer = texts{
		"index.js": `exports.handler = async () => require("orm")("pg");`, "node_modules/pg/index.js": `module.exports = "driver";`,
		"node_modules/orm/index.js": `module.exports = (d) => require(d);`, "node_modules/orm/package.json": `{"peerDependenciesMeta": {"pg": {"optional": true}}}`,
	}
	computedPath = texts{"index.js": `exports.handler = (name) => require(require("path").join(__dirname, "jobs", name));`, "jobs/a.js": ""}
)

func (s shape) build(t *testing.T) (*repo, *builder.Artifact) {
	r := newRepo(t, s.files)
	return r, r.build(r.spec(".", builder.Node{External: s.external}, nodeLambda))
}

func TestWhatBreaksInABundleShipsBesideItOrIsNamed(t *testing.T) {
	t.Parallel()
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			if r, artifact := s.build(t); s.note == "" {
				r.warns(artifact)
			} else {
				r.warns(artifact, s.note)
			}
		})
	}
}

func TestWhatIsKeptOutOfABundleDoesNotDependOnEarlierBuilds(t *testing.T) {
	t.Parallel()
	r, first := shapes["a package that reads its own file"].build(t)
	spec := r.spec(".", builder.Node{}, nodeLambda)
	r.ships(r.edit(spec, "index.js", calls("tok")+"1").Code, "index.js", "node_modules/tok/index.js", "node_modules/tok/tok.wasm")
	r.save("node_modules/tok/plain.js", "")
	r.ships(r.edit(spec, "index.js", calls("tok/plain")).Code, "index.js")
	r.must(os.Remove(r.path("node_modules/tok/plain.js")))
	same(t, r.edit(spec, "index.js", calls("tok")).Digest(), first.Digest())
	r.ships(r.build(r.spec(".", builder.Node{External: []string{"!tok"}}, nodeLambda)).Code, "index.js")
	r.warns(r.build(r.spec(".", builder.Node{External: []string{"tok"}}, nodeLambda)))
	r.ships(r.edit(spec, "node_modules/tok/index.js", "").Code, "index.js")
}

func TestIncludingASoughtFolderEndsTheWarning(t *testing.T) {
	t.Parallel()
	r := newRepo(t, computedPath)
	spec := r.spec(".", builder.Node{}, nodeLambda)
	spec.Include = []builder.Include{{From: r.path("jobs"), To: "jobs"}}
	r.warns(r.build(spec))
}

func TestAnExternalNeedsItsBuildForLambda(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"index.js": calls("img"), "package.json": `{"dependencies": {"img": "1"}}`, "package-lock.json": "{}",
		"node_modules/img/index.js":     `module.exports = require("img-" + process.platform + "-" + process.arch);`,
		"node_modules/img/package.json": `{"optionalDependencies": {"img-linux-x64": "1", "img-linuxmusl-x64": "1", "img-darwin-arm64": "1"}}`,
	})
	r.fails(r.spec(".", builder.Node{External: []string{"img"}}, nodeLambda), "needs img-linux-x64 on Lambda")
	r.fails(r.spec(".", builder.Node{}, nodeLambda), "needs img-linux-x64 on Lambda")
	r.save("node_modules/img-linux-x64/index.js", "")
	r.holds(r.text(r.build(r.spec(".", builder.Node{}, nodeLambda)), "node_modules/img-linux-x64/index.js"))
}

// traced is a function whose handler a tracer wraps.
var traced = texts{
	"app.ts": `export const handler = async () => "app";`, "main.ts": `export const handler = async () => "main";`,
	"wrap.js": "exports.handler = 1;",
	"node_modules/tracer/handler.js": `const app = require(process.cwd() + "/app.js"), inner = app.handler;
Object.defineProperty(app, "handler", { value: async () => "traced " + await inner() });
exports.handler = app.handler;`,
}

func TestTheBundleIsTheHandlerThatATracerCalls(t *testing.T) {
	t.Parallel()
	r := newRepo(t, traced)
	for _, c := range []struct {
		handler, entry string
		ships          []string
	}{
		{"/opt/nodejs/tracer.handler", "", []string{"app.js"}},
		{"/opt/nodejs/tracer.handler", "main.ts", []string{"app.js"}},
		{"layers-wrapper.handler", "", []string{"app.js"}},
		{"node_modules/tracer/handler.handler", "app.ts", []string{"app.js", "node_modules/tracer/handler.js"}},
		{"wrap.handler", "", []string{"app.js", "wrap.js"}},
	} {
		var recipe builder.Node
		if c.entry != "" {
			recipe.Entry = r.path(c.entry)
		}
		spec := r.spec(".", recipe, builder.Platform{Handler: c.handler, Wrapped: builder.WrappedHandler(map[string]string{"DD_LAMBDA_HANDLER": "app.handler"})})
		spec.DependencyLayer = true
		r.ships(r.build(spec).Code, c.ships...)
	}
	r.fails(r.spec(".", builder.Node{}, builder.Platform{Handler: "/opt/nodejs/tracer.handler"}), "the variable that names the real handler")
}

func TestAWorkspacePackageThatIsOlderThanItsSourceIsNamed(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"fn/index.ts": `export { handler } from "lib";`, "lib/package.json": `{"main": "dist/index.js"}`,
		"lib/src/index.ts": "export const handler = 1;", "lib/dist/index.js": "export const handler = 1;",
	})
	r.link("node_modules/lib", "../lib")
	age := func(name string, by time.Duration) {
		r.must(os.Chtimes(r.path(name), time.Time{}, time.Now().Add(-by)))
	}
	age("lib/src/index.ts", 2*time.Hour)
	age("lib/dist/index.js", time.Hour)
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	r.warns(r.build(spec))
	r.warns(r.edit(spec, "lib/src/index.ts", "export const handler = 1; // the same"), "lib/dist is older than its source")
	age("lib/dist/index.js", 0)
	r.warns(r.build(spec))
}
