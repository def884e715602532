//go:build peers

package builder_test

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// callNode unpacks a function and returns what its handler does.
func (r *repo) callNode(artifact *builder.Artifact, bundle, event string) string {
	r.Helper()
	return r.output(r.unpack(artifact.Code), "node", "--enable-source-maps", "--input-type=module", "-e",
		`const m = await import("./`+bundle+`");
		console.log(await (m.handler ?? m.default.handler)(`+event+`).then(JSON.stringify, (e) => e.stack));`)
}

func TestBundlesRunInNode(t *testing.T) {
	t.Parallel()
	r := nodeMonorepo(t)
	for bundle, recipe := range map[string]builder.Node{"index.js": {}, "index.mjs": {Format: "esm", Minify: true}} {
		r.holds(r.callNode(r.build(r.spec("api", recipe, nodeLambda)), bundle, ""), "alias-1 linked-1 near-js dep-1string")
	}
}

func TestModuleGlobalsWorkInBothFormats(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"index.ts": `import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
const require = createRequire(import.meta.url);
const __filename = fileURLToPath(import.meta.url);
export const handler = async () => require("path").basename(__filename);`})
	for format, bundle := range map[string]string{"cjs": "index.js", "esm": "index.mjs"} {
		artifact := r.build(r.spec(".", builder.Node{Format: format}, nodeLambda))
		r.holds(r.callNode(artifact, bundle, ""), `"`+bundle+`"`)
		r.warns(artifact)
	}
}

func TestAStackTraceNamesTheTypeScriptLine(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"src/index.ts": "type T = 1;\n\nexport async function handler() {\n  throw new Error(\"no\");\n}\n"})
	artifact := r.build(r.spec(".", builder.Node{Sourcemap: true, Minify: true, Format: "esm"}, nodeLambda))
	r.holds(r.callNode(artifact, "index.mjs", ""), "index.ts:4:9")
}

func TestExternalPackagesFindTheirOwnVersions(t *testing.T) {
	t.Parallel()
	r := pnpmProject(t)
	r.holds(r.callNode(r.build(r.spec(".", builder.Node{External: []string{"a", "b"}}, nodeLambda)), "index.js", ""), "a1b2")
}

func TestNodeLoadsGooglesFormThroughItsPackageJSON(t *testing.T) {
	t.Parallel()
	r := nodeMonorepo(t)
	for _, format := range []string{"cjs", "esm"} {
		dir := r.unpack(r.build(r.spec("api", builder.Node{Format: format}, nodeGoogle)).Code)
		r.holds(r.output(dir, "node", "-e", `import("./" + require("./package.json").main).then((m) => m.handler()).then(console.log)`), "alias-1")
	}
}

// This compiles Go's runtime for a second processor, which takes a while.
func TestChangingTheArchitectureRebuildsAGoFunction(t *testing.T) {
	t.Parallel()
	r := goMonorepo(t)
	for architecture, want := range map[string]elf.Machine{"x86_64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		artifact := r.build(r.spec("cmd/c", builder.Go{}, builder.Platform{Architecture: architecture}))
		file, err := elf.NewFile(strings.NewReader(r.text(artifact, "bootstrap")))
		r.must(err)
		if file.Machine != want {
			t.Errorf("the binary for %s is for %s", architecture, file.Machine)
		}
	}
}

func TestWhatShipsBesideABundleWorksInNode(t *testing.T) {
	t.Parallel()
	for name, s := range shapes {
		if s.answer != "" {
			t.Run(name, func(t *testing.T) {
				r, artifact := s.build(t)
				same(t, strings.TrimSpace(r.callNode(artifact, "index.js", "")), `"`+s.answer+`"`)
			})
		}
	}
}

func TestATracerCanReplaceABundledHandler(t *testing.T) {
	t.Parallel()
	r := newRepo(t, traced)
	platform := builder.Platform{Handler: "node_modules/tracer/handler.handler", Wrapped: "app.handler"}
	for _, recipe := range []builder.Node{{}, {Minify: true, Sourcemap: true}} {
		r.holds(r.callNode(r.build(r.spec(".", recipe, platform)), "node_modules/tracer/handler.js", ""), `"traced app"`)
	}
}
