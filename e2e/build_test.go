package e2e_test

import (
	"os"
	"strings"
	"testing"
	"time"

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

func TestALinkPointedElsewhereRebuildsTheBundle(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(lambdaConfig+"    build: node\n"))
	p.write("api/index.js", `exports.handler = require("./config");`)
	for _, stage := range []string{"dev", "prod"} {
		p.write("api/"+stage+"/index.js", `module.exports = require("./values");`)
		p.write("api/"+stage+"/values.js", `module.exports = "for `+stage+`";`)
	}
	for _, stage := range []string{"dev", "prod"} {
		check(t, os.RemoveAll(p.path("api/config")))
		check(t, os.Symlink(stage, p.path("api/config")))
		contains(t, p.built()["index.js"], "for "+stage)
	}
}

func TestAFunctionBuiltFromAnothersOutputFollowsInOneRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt+"    build: {command: 'mkdir dist; cp index.js dist', output: dist}\n  after: {src: api/dist}\n"))
	for _, answer := range []string{"A", "B"} {
		p.answer(answer)
		equal(t, "code", p.built("after")["index.js"], handler(answer))
	}
}

func TestAnEditUndoneDuringABuildDoesNotStayInTheCache(t *testing.T) {
	t.Parallel()
	const once = `mkdir dist; if [ -e ../stash ]; then cp ../stash index.js; cp index.js dist; cp ../saved index.js; rm ../stash; else cp index.js dist; fi`
	content := api(adopt + "    inputs: [api/index.js]\n    build: {command: '" + once + "', output: dist}\n")
	content["stash"], content["saved"] = handler("stashed"), handler("A")
	p := newProject(t, nil, content)
	check(t, os.Chtimes(p.path("api/index.js"), time.Time{}, time.Now().Add(-time.Hour)))
	p.built()
	equal(t, "code", p.built()["index.js"], handler("A"))
}

func TestAnInstallRunsAgainOnceItsFolderIsDeleted(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt+"    inputs: [api/package.json]\n    build: {command: 'mkdir -p node_modules; echo x > node_modules/a.js'}\n"))
	p.built()
	check(t, os.RemoveAll(p.path("api/node_modules")))
	equal(t, "the dependency", p.built()["node_modules/a.js"], "x\n")
}

func TestAFileThatACommandOverwritesIsKept(t *testing.T) {
	t.Parallel()
	content := api(adopt + "    build: {command: 'mkdir app; echo new > app/package.json', output: app}\n")
	content["api/app/package.json"] = "by hand"
	p := newProject(t, nil, content)
	contains(t, strings.Join(p.expect(ui.Built, "build").Warnings, ""), "replaced package.json")
	equal(t, "the old content", p.read(".fnwatch/replaced/app/package.json"), "by hand")
}

func TestAWorkspacePackagesSecretsAreHeldBackAndABundledKeyIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"fnwatch.yaml":         lambdaConfig + "    build: {type: node, external: [db]}\n",
		"api/index.js":         `exports.handler = [require("db"), require("./key.json")];`,
		"api/key.json":         `{"type": "service_account", "private_key": "k"}`,
		"libs/db/package.json": `{"name": "db"}`, "libs/db/index.js": "//", "libs/db/.env-prod": "A=1",
	})
	check(t, os.Mkdir(p.path("api/node_modules"), 0o755))
	check(t, os.Symlink("../../libs/db", p.path("api/node_modules/db")))
	built := p.expect(ui.Built, "build", "--list")
	equal(t, "shipped", built.Shipped, []string{"index.js", "node_modules/db/index.js", "node_modules/db/package.json"})
	contains(t, strings.Join(built.Warnings, "\n"), ".env-prod", "key.json")
}

func TestPnpmsRecordOfTheMachineDoesNotShip(t *testing.T) {
	t.Parallel()
	content := api(adopt)
	for _, name := range []string{".modules.yaml", ".pnpm-workspace-state-v1.json", ".bin/semver", ".pnpm/a@1/node_modules/.bin/semver"} {
		content["api/node_modules/"+name] = "/home/somebody"
	}
	equal(t, "files", newProject(t, nil, content).built(), source("A"))
}

func TestNeitherAPatchNorAFailedCommandPrintsAPassword(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(api(lambdaConfig))
	p.write("api/index.js", "connect('postgres://bob:marker@db/shop')\n"+handler("A"))
	patch := p.run(0, "diff", "--patch").String()
	contains(t, patch, "postgres://bob:****@db/shop")
	lacks(t, patch, "marker")

	p.env["TOKEN"] = "marker-token"
	p.write("fnwatch.yaml", lambdaConfig+"    env: {TOKEN: '${TOKEN}', SERVICE: project/api}\n    build: {command: 'echo project/api refused $TOKEN; exit 3'}\n")
	failure := p.run(1, "build").String()
	contains(t, failure, "project/api refused ****")
	lacks(t, failure, "marker")
}
