package builder_test

import (
	"os"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

var (
	nodeLambda = builder.Platform{Cloud: builder.AWS, Runtime: "nodejs22.x", Handler: "index.handler"}
	nodeGoogle = builder.Platform{Cloud: builder.GCP, Runtime: "nodejs22", Handler: "handler"}
)

// nodeMonorepo has a function that reaches shared code in every usual way.
func nodeMonorepo(t *testing.T) *repo {
	r := newRepo(t, texts{
		"package-lock.json":  "{}",
		"tsconfig.base.json": "\ufeff{\r\n// shared\r\n\"compilerOptions\": {\"paths\": {\"@lib/*\": [\"./override/*\", \"./libs/*\"]},},\r\n}",
		"api/tsconfig.json":  `{"extends": "../tsconfig.base"}`,
		"api/package.json":   `{"dependencies": {"dep": "^1"}}`,
		"api/index.ts": `import { alias } from "@lib/alias";
import { linked } from "@shop/linked";
import { near } from "./near";
import dep from "dep";
export const handler = async (): Promise<string> => [alias, linked, near, dep()].join(" ");`,
		"api/near.js":                   `export const near = "near-js";`,
		"api/unused.ts":                 "",
		"libs/alias.ts":                 `export const alias: string = "alias-1";`,
		"libs/other.ts":                 "",
		"packages/linked/package.json":  `{"main": "one.ts"}`,
		"packages/linked/one.ts":        `export const linked = "linked-1";`,
		"packages/linked/two.ts":        `export const linked = "linked-2";`,
		"node_modules/dep/package.json": `{"version": "1.0.0"}`,
		"node_modules/dep/index.js":     `module.exports = () => require("path").basename("/dep-1") + typeof __dirname;`,
	})
	r.link("node_modules/@shop/linked", "../../packages/linked")
	return r
}

func TestTypeScriptWithSourceMapsBuildsAlikeInTwoFolders(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"cjs", "esm"} {
		digests := map[string]bool{}
		for range 2 {
			r := nodeMonorepo(t)
			r.untouched()
			artifact := r.build(r.spec("api", builder.Node{Sourcemap: true, Format: format}, nodeLambda))
			bundle := map[string]string{"cjs": "index.js", "esm": "index.mjs"}[format]
			r.ships(artifact.Code, bundle, bundle+".map")
			r.holds(r.text(artifact, bundle+".map"), `"../libs/alias.ts"`)
			r.lacks(r.text(artifact, bundle)+r.text(artifact, bundle+".map"), "my shop", "my%20shop")
			r.warns(artifact)
			digests[artifact.Digest()] = true
		}
		if len(digests) != 1 {
			t.Errorf("%s: the digest depends on the folder", format)
		}
	}
}

func TestEveryChangeThatAltersABundleShips(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, content, want string }{
		"shared code":              {"libs/alias.ts", `export const alias = "alias-2";`, "alias-2"},
		"a workspace package":      {"packages/linked/one.ts", `export const linked = "edited";`, "edited"},
		"its package.json":         {"packages/linked/package.json", `{"main": "two.ts"}`, "linked-2"},
		"an installed package":     {"node_modules/dep/index.js", `module.exports = () => "dep-2";`, "dep-2"},
		"an extended tsconfig":     {"tsconfig.base.json", `{"compilerOptions": {"alwaysStrict": true, "paths": {"@lib/*": ["./libs/*"]}}}`, `"use strict"`},
		"a file that wins by type": {"api/near.ts", `export const near = "near-ts";`, "near-ts"},
		"a file that wins by path": {"override/alias.ts", `export const alias = "overridden";`, "overridden"},
		"a nearer package":         {"api/node_modules/dep/index.js", `module.exports = () => "nearer";`, "nearer"},
	} {
		t.Run(name, func(t *testing.T) {
			r := nodeMonorepo(t)
			spec := r.spec("api", builder.Node{}, nodeLambda)
			r.lacks(r.text(r.build(spec), "index.js"), c.want)
			r.save(c.file, c.content)
			r.holds(r.text(r.build(spec), "index.js"), c.want)
		})
	}
}

func TestABundleIsRebuiltOnlyForFilesThatItUses(t *testing.T) {
	t.Parallel()
	r := nodeMonorepo(t)
	spec := r.spec("api", builder.Node{}, nodeLambda)
	r.build(spec)
	r.ignores(spec, "api/unused.ts", "api/index.test.ts", "api/README.md", "libs/other.ts", "packages/linked/two.ts")
	r.holds(r.text(r.edit(spec, "libs/alias.ts", `export const alias = "saved";`), "index.js"), "saved")
	r.edit(spec, "package-lock.json", `{"lockfileVersion": 3}`)
}

func TestAWarmBundleOfAModulePackageIsThatOfAColdBuild(t *testing.T) {
	t.Parallel()
	const dep = "node_modules/dep/"
	for name, edit := range map[string]texts{
		"nothing else":       {},
		"side effects":       {dep + "package.json": `{"type": "module"}`},
		"a list of them":     {dep + "package.json": `{"type": "module", "sideEffects": ["./lib/idle.js"]}`},
		"a nearer manifest":  {dep + "lib/package.json": `{}`},
		"a CommonJS import":  {dep + "lib/used.js": `import old from "../old.cjs"; export const used = old;`},
		"a built-in import":  {dep + "lib/used.js": `import os from "os"; export const used = os;`},
		"CommonJS in itself": {dep + "lib/idle.js": `module.exports = this;`, dep + "lib/package.json": `{"type": "module"}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, texts{
				"fn/index.js":        `export { used as handler } from "dep";`,
				dep + "package.json": `{"type": "module", "sideEffects": false}`,
				dep + "index.js":     `import "./lib/idle.js"; export * from "./lib/used.js";`,
				dep + "lib/used.js":  `export const used = () => import.meta.url;`,
				dep + "lib/idle.js":  `console.log("idle"); export {};`,
				dep + "old.cjs":      `exports.__esModule = true; exports.default = () => 1;`,
			})
			spec := r.spec("fn", builder.Node{Sourcemap: true}, nodeLambda)
			r.build(spec)
			r.save("fn/index.js", `import { used } from "dep"; export const handler = () => used();`)
			r.saveAll(edit)
			warm := r.text(r.build(spec), "index.js")
			cold := builder.New(t.TempDir())
			defer cold.Close()
			artifact, err := cold.Build(t.Context(), spec)
			r.must(err)
			same(t, warm, r.text(artifact, "index.js"))
		})
	}
}

func TestAnEditThatKeepsSizeAndTimeIsBundled(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/index.js": `exports.handler = () => "one";`})
	old, err := os.Stat(os.Args[0])
	r.must(err)
	backdate := func() { r.must(os.Chtimes(r.path("fn/index.js"), old.ModTime(), old.ModTime().AddDate(-1, 0, 0))) }
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	backdate()
	r.build(spec)
	r.save("fn/index.js", `exports.handler = () => "two";`)
	backdate()
	r.holds(r.text(r.build(spec), "index.js"), "two")
}

func TestANewFileThatAComputedImportCoversIsBundled(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"fn/index.js":       "exports.handler = (lang) => require(`./locale/${lang}.json`);",
		"fn/locale/en.json": `"hello"`,
	})
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	r.build(spec)
	r.holds(r.text(r.edit(spec, "fn/locale/fr.json", `"bonjour"`), "index.js"), "bonjour")
}

func TestASyntaxErrorShipsNothingUntilItIsMended(t *testing.T) {
	t.Parallel()
	r := nodeMonorepo(t)
	spec := r.spec("api", builder.Node{}, nodeLambda)
	r.build(spec)
	r.save("libs/alias.ts", "// one\nexport const alias = ;")
	r.fails(spec, `libs/alias.ts:2:22: Unexpected ";"`)
	r.restart()
	r.fails(spec, "libs/alias.ts:2:22")
	r.holds(r.text(r.edit(spec, "libs/alias.ts", `export const alias = "mended";`), "index.js"), "mended")
}

func TestCreatingAMissingImportMendsTheFirstBuild(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/index.ts": `export { handler } from "../libs/later.js";`})
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	r.fails(spec, `fn/index.ts:1:25: Could not resolve "../libs/later.js"`)
	r.holds(r.text(r.edit(spec, "libs/later.ts", `export const handler = () => "here";`), "index.js"), "here")
}

func TestEntryAndBundleNameFollowTheHandler(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		handler, entry, bundle string
		files                  texts
	}{
		{"app.routes.get", "", "app.js", texts{"app.ts": "right()", "app.js": "stale()"}},
		{"app.handler", "", "app.js", texts{"src/app.ts": "right()"}},
		{"dist/app.handler", "", "dist/app.js", texts{"src/app.ts": "right()", "dist/app.js": "stale()"}},
		{"app.handler", "", "app.mjs", texts{"app.ts": "await right()", "package.json": `{"type": "module"}`}},
		{"app.handler", "main.ts", "app.js", texts{"main.ts": "right()"}},
		{"", "src/main.mts", "main.mjs", texts{"src/main.mts": "right()"}},
		{"", "", "index.js", texts{"index.js": "right()"}},
	} {
		r := newRepo(t, c.files)
		var recipe builder.Node
		if c.entry != "" {
			recipe.Entry = r.path(c.entry)
		}
		artifact := r.build(r.spec(".", recipe, builder.Platform{Handler: c.handler}))
		r.ships(artifact.Code, c.bundle)
		r.holds(r.text(artifact, c.bundle), "right()")
	}
}

func TestAnOlderRuntimeGetsSyntaxThatItKnows(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"index.js": "exports.handler = (event) => event?.name;"})
	bundle := func(runtime string, recipe builder.Node) string {
		return r.text(r.build(r.spec(".", recipe, builder.Platform{Runtime: runtime})), "index.js")
	}
	r.holds(bundle("nodejs22.x", builder.Node{}), "event?.name")
	r.lacks(bundle("nodejs12.x", builder.Node{}), "?.")
	r.lacks(bundle("nodejs22.x", builder.Node{Target: "es2019"}), "?.")
	r.lacks(bundle("nodejs22.x", builder.Node{Minify: true}), "event")
}

func TestMistakesInANodeBuildSayHowToFixThem(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		files  texts
		recipe builder.Node
	}{
		`has no index.ts or index.js; set "handler"`: {texts{"app.ts": ""}, builder.Node{}},
		`"left-pad"; install the project's`:          {texts{"index.js": `require("left-pad")`}, builder.Node{}},
		`set "format: esm"`:                          {texts{"index.js": `await 1`}, builder.Node{}},
		`a native addon cannot be bundled`:           {texts{"index.js": `require("./a.node")`, "a.node": ""}, builder.Node{}},
		`target "node-22" is unknown`:                {texts{"index.js": ""}, builder.Node{Target: "node-22"}},
		`package.json:2: invalid character`:          {texts{"index.js": "", "package.json": "{\n,}"}, builder.Node{}},
		`external package sharp is not installed`: {
			texts{"index.js": `require("sharp")`, "package.json": `{"dependencies": {"sharp": "1"}}`}, builder.Node{External: []string{"sharp"}},
		},
	} {
		r := newRepo(t, c.files)
		r.fails(r.spec(".", c.recipe, nodeLambda), want)
	}
}

// pnpmProject has two external packages that need two versions of a third.
func pnpmProject(t *testing.T) *repo {
	const store = "node_modules/.pnpm/"
	r := newRepo(t, texts{
		"package.json":   `{"dependencies": {"a": "^1", "b": "^1"}}`,
		"pnpm-lock.yaml": "",
		"index.js":       `exports.handler = async () => require("a") + require("b/sub");`,

		store + "a@1/node_modules/a/package.json": `{"version": "1.2.0", "dependencies": {"c": "1"}, "optionalDependencies": {"fsevents": "2"}}`,
		store + "a@1/node_modules/a/index.js":     `module.exports = "a" + require("c");`,
		store + "b@1/node_modules/b/package.json": `{"version": "1.3.0", "dependencies": {"c": "2"}}`,
		store + "b@1/node_modules/b/sub.js":       `module.exports = "b" + require("c");`,
		store + "c@1/node_modules/c/index.js":     `module.exports = 1;`,
		store + "c@2/node_modules/c/index.js":     `module.exports = 2;`,
		store + "dev@1/node_modules/dev/index.js": "",
	})
	for _, name := range []string{"a", "b", "dev"} {
		r.link("node_modules/"+name, ".pnpm/"+name+"@1/node_modules/"+name)
	}
	r.link(store+"a@1/node_modules/c", "../../c@1/node_modules/c")
	r.link(store+"b@1/node_modules/c", "../../c@2/node_modules/c")
	return r
}

func TestExternalPackagesShipWithTheirDependencies(t *testing.T) {
	t.Parallel()
	r := pnpmProject(t)
	spec := r.spec(".", builder.Node{External: []string{"a", "b"}}, nodeLambda)
	whole := r.build(spec)
	packages := []string{"a/package.json", "a/index.js", "b/package.json", "b/sub.js", "b/node_modules/c/index.js", "c/index.js"}
	under := func(prefix string) (names []string) {
		for _, name := range packages {
			names = append(names, prefix+name)
		}
		return names
	}
	r.ships(whole.Code, append(under("node_modules/"), "index.js")...)

	npm := newRepo(t, texts{"package.json": `{"dependencies": {"a": "^1", "b": "^1"}}`, "index.js": `exports.handler = async () => require("a") + require("b/sub");`})
	for _, name := range under("node_modules/") {
		npm.save(name, r.text(whole, name))
	}
	npm.save("node_modules/b/node_modules/.bin/c", "")
	fromNPM := npm.build(npm.spec(".", builder.Node{External: []string{"*"}}, nodeLambda))
	if fromNPM.Digest() != whole.Digest() {
		t.Errorf("npm's layout and pnpm's ship differently: %+v", builder.Compare(whole.Code, fromNPM.Code))
	}
	npm.warns(fromNPM, "package.json has dependencies but no lockfile")

	spec.DependencyLayer = true
	split := r.build(spec)
	r.ships(split.Code, "index.js")
	r.ships(split.Layer, under("nodejs/node_modules/")...)
	edited := r.edit(spec, "index.js", `exports.handler = async () => require("b/sub");`)
	if edited.Layer.Digest() != split.Layer.Digest() || edited.Code.Digest() == split.Code.Digest() {
		t.Error("an edit to the handler should change the code and not the layer")
	}
}

func TestExternalPackagesThatCannotWorkAreWarnedOf(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"index.js":                                `require("native"); require("layered"); require("@aws-sdk/client-s3"); require("/opt/nodejs/x");`,
		"node_modules/native/package.json":        `{"os": ["darwin"], "cpu": ["arm64"]}`,
		"node_modules/@aws-sdk/client-s3/main.js": "",
	})
	artifact := r.build(r.spec(".", builder.Node{External: []string{"native", "layered", "@aws-sdk/*"}}, nodeLambda))
	r.ships(artifact.Code, "index.js", "node_modules/native/package.json")
	r.warns(artifact, "node_modules/native is not built for linux x64", "layered is not installed")
}

func TestAPackageImportedForItsTypesDoesNotShip(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"index.ts":                      `import { A } from "types"; import { B } from "aws-lambda"; export const handler = (a: A, b: B) => 1;`,
		"node_modules/types/index.d.ts": "export type A = 1;",
	})
	artifact := r.build(r.spec(".", builder.Node{External: []string{"*"}}, nodeLambda))
	r.ships(artifact.Code, "index.js")
	r.warns(artifact)
}

func TestGoogleGetsABundleThatItDoesNotBuildAgain(t *testing.T) {
	t.Parallel()
	r := pnpmProject(t)
	r.saveAll(texts{
		"package.json": `{"main": "lib/app.js", "scripts": {"build": "tsc", "gcp-build": "tsc"},
			"dependencies": {"a": "^1", "b": "^1", "@google-cloud/functions-framework": "^3"}}`,
		"src/app.ts": `import { http } from "@google-cloud/functions-framework";
import a from "a"; import b from "b/sub"; http("handler", () => a + b);`,
		"node_modules/@google-cloud/functions-framework/package.json": `{"version": "3.4.5"}`,
	})
	artifact := r.build(r.spec(".", builder.Node{External: []string{"a"}}, nodeGoogle))
	r.ships(artifact.Code, "index.js", "package.json")
	r.holds(r.text(artifact, "index.js"), `require("@google-cloud/functions-framework")`)
	r.holds(r.text(artifact, "package.json"), `"main": "index.js"`, `"a": "1.2.0"`, `"@google-cloud/functions-framework": "3.4.5"`)
	r.lacks(r.text(artifact, "package.json"), "scripts", `"b"`)
	r.warns(artifact)

	artifact = r.build(r.spec(".", builder.Node{Format: "esm"}, nodeGoogle))
	r.holds(r.text(artifact, "package.json"), `"type": "module"`)
}

func TestGoogleCannotInstallAWorkspacePackage(t *testing.T) {
	t.Parallel()
	r := nodeMonorepo(t)
	r.fails(r.spec("api", builder.Node{External: []string{"@shop/*"}}, nodeGoogle), "@shop/linked is a local package")
}

func TestJavaScriptThatHidesItsTypeScriptIsPointedOut(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"fn/tsconfig.json": `{"compilerOptions": {"paths": {"@/*": ["./*"]}}}`,
		"fn/index.ts":      `export * from "./u.js"; export * from "@/v.mjs"; export const handler = 1;`,
		"fn/u.js":          "export const u = 1;", "fn/v.mjs": "export const v = 1;", "fn/u.d.ts": "",
	})
	spec := r.spec("fn", builder.Node{}, nodeLambda)
	r.warns(r.build(spec))
	r.warns(r.edit(spec, "fn/u.ts", ""), "fn/u.js is bundled in place of fn/u.ts")
	r.warns(r.edit(spec, "fn/v.mts", ""), "fn/v.mjs is bundled in place of fn/v.mts")
}
