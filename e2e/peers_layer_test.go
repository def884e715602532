//go:build peers

package e2e_test

import "testing"

func TestNodeLoadsALocalLayerByNameAndByItsPlaceInLambda(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"fnwatch.yaml": `
layers: {typed: {src: typed, build: node}, packages: {src: packages, prefix: nodejs}}
defaults: {src: api, runtime: nodejs22.x, timeout: 60, layers: [typed, packages]}
functions: {old: {handler: old.handler}, new: {handler: new.handler}}`,
		"typed/index.ts":                     "export const one: number = 1",
		"packages/node_modules/two/index.js": "module.exports = 2",
		"api/old.js":                         `exports.handler = async () => require("/opt/nodejs/index").one + require("two")`,
		"api/new.mjs":                        `import { one } from "/opt/nodejs/index.js"; import two from "two"; export const handler = async () => one + two`,
	})
	lacks(t, p.run(0, "push", "--local").String(), "warning")
	for _, function := range []string{"old", "new"} {
		equal(t, function, decoded[int](t, p.run(0, "invoke", function, "--local").stdout), 3)
	}
}

func TestOnMotoASharedLayerIsPublishedOnceAndAttached(t *testing.T) {
	m := newMoto(t)
	p := m.project(api("defaults: {record: never}\nlayers: {shared: {src: shared, prefix: nodejs}}\n" + m.config() + "    layers: [shared]\n"))
	p.write(sharedFile, "1")
	p.run(0, "push")
	m.wrote("PublishLayerVersion", "CreateFunction")

	p.write(sharedFile, "2")
	p.run(0, "push")
	m.wrote("PublishLayerVersion", "UpdateFunctionConfiguration")
	p.run(0, "build", "--out", "dist")
	attached := decoded[string](t, m.aws("lambda", "get-function", "--function-name", "api", "--query", "Configuration.Layers[0].Arn"))
	contains(t, attached, ":layer:shared:2")
	equal(t, "the layer's CodeSha256", decoded[string](t, m.aws("lambda", "get-layer-version",
		"--layer-name", "shared", "--version-number", "2", "--query", "Content.CodeSha256")), codeSHA256([]byte(p.read("dist/shared.zip"))))

	p.clone().run(0, "push")
	m.wrote()
}
