package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func (p *project) built(args ...string) files {
	p.t.Helper()
	zip, err := os.ReadFile(p.expect(ui.Built, append([]string{"build"}, args...)...).Zip)
	check(p.t, err)
	return unzip(p.t, zip)
}

func TestACompilerThatWritesOnlyWhatChangedShipsNoPartialPackage(t *testing.T) {
	t.Parallel()
	const incremental = `mkdir dist; for f in index.js util.js; do if ! cmp -s $f ../seen/$f; then cp $f dist/; cp $f ../seen/; fi; done`
	content := api(adopt + "    build: {command: '" + incremental + "', output: dist}\n")
	content["api/util.js"], content["seen/.keep"] = "//", ""
	p := newProject(t, nil, content)
	equal(t, "files", len(p.built()), 2)

	p.answer("B")
	contains(t, p.expect(ui.Failed, "build").Error, "only part of", "util.js")
	equal(t, "the output on disk", p.read("api/dist/util.js")+p.read("api/dist/index.js"), "//"+handler("B"))
}

func TestACommandBuildsAgainForAnotherStageOrVariable(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt+"    inputs: [api]\n    build: {command: 'mkdir -p dist; echo $(printenv STAGE) $API > dist/index.js', output: dist}\n"))
	for _, want := range []string{"dev one", "prod one", "prod two"} {
		stage, value, _ := strings.Cut(want, " ")
		p.env["API"] = value
		equal(t, "output", p.built("--stage", stage)["index.js"], want+"\n")
	}
}

func TestAPathThatWouldMisleadIsRefused(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		adopt + "    inputs: ['api/*.js']\n":    "not globs",
		"functions: {api: {src: api/index.js}}": "a folder, a .zip or a .jar",
	} {
		contains(t, newProject(t, nil, api(config)).expect(ui.Failed, "build").Error, want)
	}
}

func TestAProjectAtItsOwnRootShipsWhatWasMeantThroughALink(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"fnwatch.yaml": "functions: {api: {src: ., exclude: [./test], include: {../conf.json: config/}}}",
		"index.js":     "//", "test/a.js": "//", "../conf.json": "{}",
		"fnwatch.prod.yaml": "env: secret", "terraform.tfvars": "password = 1",
	})
	check(t, os.Symlink("project", p.path("../link")))
	equal(t, "files", p.built("-c", "../link/fnwatch.yaml"), files{"index.js": "//", "config/conf.json": "{}"})
}
