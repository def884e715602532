package builder_test

import (
	"path"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestEachBundlingOptionTakesEffect(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"index.ts": `import q from "./q.sql"; import y from "./c.yaml"; import old from "old"; import lib from "lib"; import p from "@p";
export const handler = () => [q, y, old, lib, p, EDITION];`,
		"q.sql": "select 1", "c.yaml": "yaml: as text", "shim.js": `export default "shimmed"`, "p.ts": `export default "by path"`,
		"tsconfig.json": "{}", "build.json": `{"compilerOptions": {"paths": {"@p": ["./p.ts"]}}}`,
		"node_modules/lib/package.json": `{"exports": {"edge": "./edge.js", "default": "./index.js"}}`,
		"node_modules/lib/edge.js":      `export default "on the edge"`,
	})
	spec := r.spec(".", builder.Node{
		Loader: map[string]string{".yaml": "text"}, Define: map[string]string{"EDITION": `"pro"`}, Conditions: []string{"edge"},
		Alias: map[string]string{"old": "./shim"}, Banner: "// first", TSConfig: r.path("build.json"),
	}, nodeLambda)
	artifact := r.build(spec)
	r.warns(artifact)
	r.holds(r.text(artifact, "index.js"), "// first\n", "select 1", "yaml: as text", "shimmed", "on the edge", "by path", `"pro"`)
	r.holds(r.text(r.edit(spec, "q.sql", "select 2"), "index.js"), "select 2")
	r.holds(r.text(r.edit(spec, "shim.ts", `export default "typed shim"`), "index.js"), "typed shim")
	r.lacks(r.text(r.edit(spec, "build.json", `{"compilerOptions": {"paths": {"@p": ["./shim.ts"]}}}`), "index.js"), "by path")

	r.fails(r.spec(".", builder.Node{}, nodeLambda), `c.yaml; say how to import it under "loader"`)
	r.fails(r.spec(".", builder.Node{TSConfig: r.path("no.json")}, nodeLambda), `no.json does not exist; correct "tsconfig"`)
}

func TestADefineThatLostItsQuotesIsPointedOut(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"index.js": "exports.handler = () => STAGE;"})
	r.warns(r.build(r.spec(".", builder.Node{Define: map[string]string{"STAGE": "prod"}}, nodeLambda)), "replaces STAGE with a variable")
}

func TestAnImportedImageShipsBesideTheBundle(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"src/app.ts": `import logo from "../art/logo.png"; export const handler = () => logo;`, "art/logo.png": "\x89PNG\xff"})
	artifact := r.build(r.spec(".", builder.Node{}, builder.Platform{Handler: "dist/app.handler"}))
	image := artifact.Code.Entries()[1].Path
	if !strings.HasPrefix(image, "dist/logo-") || r.text(artifact, image) != "\x89PNG\xff" {
		t.Errorf("the image ships as %s, with %q", image, r.text(artifact, image))
	}
	r.holds(r.text(artifact, "dist/app.js"), `"./`+path.Base(image)+`"`)
}

func TestSeveralEntriesKeepTheirPlacesAroundTheHandler(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"src/index.ts": "handles()", "src/jobs/worker.ts": "works()", "tools/seed.ts": "seeds()"})
	recipe := builder.Node{Entry: r.path("src/jobs/worker.ts"), MoreEntries: []string{r.path("src/index.ts"), r.path("tools/seed.ts")}}
	artifact := r.build(r.spec(".", recipe, nodeLambda))
	r.ships(artifact.Code, "index.js", "jobs/worker.js", "tools/seed.js")
	r.holds(r.text(artifact, "index.js"), "handles()")
}

func TestATSConfigsCustomConditionsReachAWorkspacePackagesSource(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"fn/index.ts": `export { handler } from "lib";`, "fn/tsconfig.json": `{"compilerOptions": {"customConditions": ["source"]}}`,
		"lib/package.json": `{"exports": {".": {"source": "./src/index.ts", "default": "./dist/index.js"}}}`,
		"lib/src/index.ts": `export const handler = () => "one";`, "lib/dist/index.js": `export const handler = () => "one";`,
	})
	r.link("node_modules/lib", "../lib")
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	r.build(spec)
	r.holds(r.text(r.edit(spec, "lib/src/index.ts", `export const handler = () => "two";`), "index.js"), "two")
}
