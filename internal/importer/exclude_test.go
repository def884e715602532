package importer

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// build builds the config's first function.
func build(t *testing.T, c *config.Config) *builder.Artifact {
	t.Helper()
	b := builder.New(t.TempDir())
	t.Cleanup(func() { b.Close() })
	artifact, err := b.Build(t.Context(), c.Functions[0].Build)
	if err != nil {
		t.Fatal(err)
	}
	return artifact
}

// shipped returns the names in the first function's package, with spaces between.
func shipped(t *testing.T, c *config.Config) string {
	t.Helper()
	var names []string
	for _, entry := range build(t, c).Code.Entries() {
		names = append(names, entry.Path)
	}
	return strings.Join(names, " ")
}

// tree makes a project of the files in a list with spaces between, and of more.
func tree(t *testing.T, names string, more map[string]string) string {
	files := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		files[name] = "x"
	}
	maps.Copy(files, more)
	return folder(t, files)
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestServerlessPatternsShipTheSameFiles(t *testing.T) {
	const files = ".env .git/HEAD api.js cfg/deep/a.json cfg/private.json cfg/public.json secrets.prod.yml src/.env src/a.js src/lib/b.js src/lib/b.md"
	for _, tc := range []struct{ service, function, want string }{
		{"package: {patterns: ['!**', api.js]}", "", "api.js"},
		{"package: {patterns: ['!./**', 'src/**']}", "", "src/a.js src/lib/b.js src/lib/b.md"},
		{"package: {patterns: ['!**/*', '**/*.js', '!src/*']}", "", "api.js src/lib/b.js"},
		{"package: {patterns: ['!**', src/lib/b.js, 'cfg/{public,deep/a}.json']}", "", "cfg/deep/a.json cfg/public.json src/lib/b.js"},
		{"package: {patterns: ['!secrets.*.yml', '!cfg/**', '!**.md', cfg/public.json]}", "", "api.js cfg/public.json src/a.js src/lib/b.js"},
		{"package: {patterns: ['!**', 'src/**', '!src/lib/**', '*/lib/*.md']}", "", "src/a.js src/lib/b.md"},
		{"package: {patterns: ['!*', '!cfg/**']}", "", "src/a.js src/lib/b.js src/lib/b.md"},
		{"package: {patterns: ['!**', api.js, '.*', '.*/**', '*.yaml']}", "", "api.js"},
		{"package: {include: [src/a.js], exclude: ['**', '!api.js']}", "", "api.js src/a.js"},
		{"custom: {dir: src}\npackage: {patterns: ['!**', '${self:custom.dir}/a.js']}", "", "src/a.js"},
		{"layers: {a: {path: ./cfg/}, b: {path: src}, c: {path: ../c}}", "", "api.js secrets.prod.yml"},
		{"package: {patterns: ['!**', api.js]}", "patterns: [src/a.js]", "api.js"},
		{"package: {patterns: ['!**', api.js]}", "individually: true, patterns: ['!**', src/a.js]", "api.js src/a.js"},
		{"package: {individually: true, patterns: [api.js]}", "exclude: ['**']", "api.js"},
	} {
		t.Run(tc.service+" "+tc.function, func(t *testing.T) {
			_, c := imported(t, tree(t, files, nil), "serverless.yml", fmt.Sprintf("service: a\n%s\nfunctions: {api: {package: {%s}}}", tc.service, tc.function))
			equal(t, tc.want, shipped(t, c))
		})
	}
}

func TestOnlyANeededPatternBringsFilesBackAndARiskyOneIsNoted(t *testing.T) {
	text, c := imported(t, shop(t), "serverless.yml", "service: a\npackage: {patterns: ['!cfg/**', 'src/**', 'cfg/*.json']}\nfunctions: {api: {handler: a.b}}")
	equal(t, []string{"/serverless.yml", "/cfg/**", "!/cfg/*.json"}, c.Functions[0].Build.Exclude)
	mentions(t, text, "!/cfg/*.json ships even if it looks like a secret")
}

func TestPatternThatCannotBeCarriedOverLeavesSourceBlank(t *testing.T) {
	for _, section := range []string{
		"${file(package.yml)}",
		"{patterns: '${file(patterns.yml)}'}",
		"{patterns: ['!secrets.${sls:stage}.yml']}",
		"{patterns: ['!cfg/!(public).json']}",
		"{patterns: ['../shared/**']}",
		"{patterns: ['!" + strings.Repeat("{a,b}", 40) + "']}",
		"{patterns: ['!a" + strings.Repeat("{a,b}", 7) + "', '!b" + strings.Repeat("{a,b}", 7) + "']}",
	} {
		text, _ := imported(t, shop(t), "serverless.yml", "service: a\npackage: "+section+"\nfunctions: {api: {handler: a.b}}")
		mentions(t, text, `src: ""`, "could not be carried over")
	}
}

const pythonService = "service: a\nprovider: {name: aws, runtime: python3.12}\nplugins: [serverless-python-requirements, serverless-wsgi]\n"

func TestPatternsOfAPythonModuleStartAtTheService(t *testing.T) {
	dir := tree(t, "fn/app.py fn/dump.sql fn/tests/a.py", nil)
	_, c := imported(t, dir, "serverless.yml", pythonService+"package: {patterns: ['!fn/dump.sql', '!*/tests/**', '!app.py']}\nfunctions: {api: {module: fn}}")
	equal(t, "app.py", shipped(t, c))
}

func TestPatternsSparePythonDependencies(t *testing.T) {
	if !slices.ContainsFunc([]string{"uv", "pip", "pip3"}, func(name string) bool { _, err := exec.LookPath(name); return err == nil }) {
		t.Skip("neither uv nor pip is installed")
	}
	wheel := zipOf(t,
		zipEntry{name: "dep.py", text: "x = 1", mode: 0o644},
		zipEntry{name: "dep-1.dist-info/METADATA", text: "Metadata-Version: 2.1\nName: dep\nVersion: 1\n", mode: 0o644},
		zipEntry{name: "dep-1.dist-info/WHEEL", text: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", mode: 0o644},
		zipEntry{name: "dep-1.dist-info/RECORD", text: "dep.py,,\n", mode: 0o644},
	)
	dir := tree(t, "app.py dump.sql private/a.py", map[string]string{
		"reqs/prod.txt": "--no-index\n./dep-1-py3-none-any.whl\n", "reqs/dep-1-py3-none-any.whl": wheel,
	})
	text, c := imported(t, dir, "serverless.yml", pythonService+
		"custom: {pythonRequirements: {fileName: reqs/prod.txt}}\npackage: {patterns: ['!**', app.py]}\nfunctions: {api: {handler: app.handler}}")
	mentions(t, text, "what is in its folder today")
	names := slices.DeleteFunc(strings.Fields(shipped(t, c)), func(name string) bool { return strings.Contains(name, ".dist-info/") })
	equal(t, []string{"app.py", "dep.py"}, names)
}

func TestServerlessPythonPlugins(t *testing.T) {
	for _, tc := range []struct{ files, options, handler, want string }{
		{"app.py", "fileName: reqs/prod.txt", "app.handler", "requirements: reqs/prod.txt"},
		{"app.py", "layer: true", "app.handler", "src: .\n    exclude"},
		{"app.py", "", "wsgi_handler.handler", "serverless-wsgi adds its handler"},
	} {
		text, _ := imported(t, tree(t, tc.files, nil), "serverless.yml",
			fmt.Sprintf("%scustom: {pythonRequirements: {%s}}\nfunctions: {api: {handler: %s}}", pythonService, tc.options, tc.handler))
		mentions(t, text, tc.want)
	}
}

func TestSAMNodeFunctionShipsWhatNPMPacks(t *testing.T) {
	const files = "fn/env.json fn/index.js fn/lib/a.js fn/lib/a.test.js fn/node_modules/d/env.json"
	for _, tc := range []struct {
		more map[string]string
		want string
	}{
		{map[string]string{".npmignore": "# local\r\n*.json\r\n", ".gitignore": "lib"}, "index.js lib/a.js lib/a.test.js"},
		{map[string]string{".gitignore": "node_modules/\nenv.json\nlib"}, "index.js"},
		{map[string]string{".gitignore": "*.js\nenv.json", "package.json": `{"main": "index.js"}`}, "index.js"},
		{map[string]string{"package.json": `{"main": "./index.js", "files": ["lib/", "!**/*.test.js"]}`}, "index.js lib/a.js"},
	} {
		dir := tree(t, files, map[string]string{"fn/package.json": "{}"})
		for name, text := range tc.more {
			put(t, filepath.Join(dir, "fn", name), text)
		}
		text, c := imported(t, dir, "template.yaml", "Resources: {F: {Type: 'AWS::Serverless::Function', Properties: {CodeUri: fn, Runtime: nodejs22.x}}}")
		equal(t, tc.want+" node_modules/d/env.json package.json", shipped(t, c))
		mentions(t, text, "SAM packs it with npm")
	}
}
