package e2e_test

import (
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

// These tests hold a package to what only the cloud knows of its function.

func TestUnderCodeOnlyTheDeployedHandlerIsTheOneToKeep(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"))
	p := c.project(files{"fnwatch.yaml": adopt + "    code_only: true\n    handler: src/get.handler\n", "api/src/get.js": handler("A")})
	c.take()
	contains(t, p.expect(ui.Drifted, "push").Reason, "index.js")
	c.wrote()
}

func TestNativeCodeIsHeldToTheDeployedArchitecture(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"), func(in *lambda.CreateFunctionInput) { in.Architectures = []types.Architecture{"arm64"} })
	p := c.project(api(adopt))
	p.write("api/fast.node", "\x7fELF"+string(make([]byte, 14))+"\x3e\x00")
	contains(t, p.run(0, "push").stderr, "fast.node is built for x86_64", "arm64")
}

func TestARollbackPastARenamedHandlerWarns(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"))
	p := c.project(files{"fnwatch.yaml": adopt + "    handler: main.handler\n", "api/main.js": handler("A")})
	p.expect(ui.Updated, "push")
	contains(t, p.run(0, "rollback", "api", "--dry-run").stderr, "the package has no main.js")
}

func TestTheSmallestGoogleConfigIsCheckedAgainstTheDeployedBuild(t *testing.T) {
	c, owner := released(t, googleConfig(2)+"    build_env: {GOOGLE_VENDOR_NPM_DEPENDENCIES: 'true'}\n")
	owner.expect(ui.Created, "push")
	p := c.project(api("gcp: {project: local, region: us-central1}\n" + adopt))
	c.take()
	p.write("api/package.json", `{"main": "lib/index.js"}`)
	check(t, os.Remove(p.path("api/index.js")))
	contains(t, p.expect(ui.Failed, "push").Error, "no lib/index.js")

	p.write("api/package.json", `{"dependencies": {"dep": "1"}}`)
	p.write("api/node_modules/dep/index.js", "1")
	p.answer("B")
	contains(t, p.expect(ui.Failed, "push").Error, "no node_modules", ".gcloudignore")
	c.wrote()
	owner.write("api/package.json", p.read("api/package.json"))
	contains(t, owner.expect(ui.Failed, "build").Error, "no node_modules")
	p.write("api/.gcloudignore", ".git\n")
	p.expect(ui.Updated, "push")
}

func TestDiffSaysWhenPushCouldNotCreateTheFunction(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(api(adopt))
	contains(t, p.run(0, "diff").stderr, "check the name", "runtime, handler, role")
}

func TestDeclaringAFileExecutableShipsTheModeThatItLacked(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", files{"index.js": handler("A"), "package.json": "{}\n", "tool": "#!/bin/sh\n"})
	p := c.project(api(adopt))
	p.write("api/tool", "#!/bin/sh\n")
	p.expect(ui.Unchanged, "push")
	p.write("fnwatch.yaml", adopt+"    executable: [tool]\n")
	equal(t, "changed files", p.expect(ui.Pending, "diff").Files.Changed, []string{"tool"})
	p.expect(ui.Updated, "push")
	p.expect(ui.Unchanged, "push")
	p.expect(ui.Updated, "rollback", "api")
	contains(t, p.expect(ui.Failed, "rollback", "api").Error, "no record")
}
