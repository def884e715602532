//go:build peers

package e2e_test

import "testing"

func TestOnMotoASharedLayerIsPublishedOnceAndAttached(t *testing.T) {
	m := newMoto(t)
	p := m.project(api("layers: {shared: {src: shared, prefix: nodejs}}\n" + m.config() + "    layers: [shared]\n"))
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
