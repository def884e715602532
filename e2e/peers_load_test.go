//go:build peers

package e2e_test

import (
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func TestCheckLoadStopsWhatThrowsAsItLoads(t *testing.T) {
	const fails = "if (process.env.MODE !== 'local') throw new Error('no mode');\n"
	for name, tc := range map[string]struct{ keys, file, code, place string }{
		"Node":   {"runtime: nodejs22.x, handler: index.handler", "index.js", "exports.handler = () => process.exit(1);\n" + fails, "index.js:2"},
		"Python": {"runtime: python3.12, handler: app.handler", "app.py", "import os\nassert os.environ.get('MODE'), 'no mode'\ndef handler(e, c): exit(1)\n", `"app.py", line 2`},
		"Google": {"provider: gcp, runtime: nodejs22, handler: api", "index.js", "exports.api = () => process.exit(1);\n" + fails, "index.js:2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := "functions:\n  api: {src: api, check: load, " + tc.keys
			p := newProject(t, nil, files{"fnwatch.yaml": config + "}\n", "api/package.json": "{}", "api/" + tc.file: tc.code})
			contains(t, p.results(1, "push", "--local")[0].Error, "does not load", "no mode", tc.place)
			p.write("fnwatch.yaml", config+", local: {env: {MODE: local}}}\n")
			p.expect(ui.Created, "push", "--local")
		})
	}
}

func TestCheckLoadOnlyWarnsOfWhatTheCloudProvides(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"fnwatch.yaml": "functions:\n  api: {src: api, check: load, runtime: nodejs22.x, handler: index.handler}\n",
		"api/index.js": "require('@aws-sdk/client-s3');\nexports.handler = async () => 1;\n",
	})
	contains(t, p.run(0, "build").stderr, "the AWS SDK, which Lambda provides, is not installed")
}
