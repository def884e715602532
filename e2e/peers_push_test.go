//go:build peers

package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// holdsBuild expects the function to hold the zip that fnwatch build makes, and returns that build.
func (m *moto) holdsBuild(p *project, function string) ui.Result {
	m.t.Helper()
	built := p.expect(ui.Built, "build")
	equal(m.t, "CodeSha256", m.function(function).CodeSha256, built.ZipSHA256)
	return built
}

// adoptAndSave takes over a function that the CLI created, and checks that only a
// real edit is written. It returns the build of that edit.
func adoptAndSave(m *moto, p *project) ui.Result {
	m.t.Helper()
	m.create("api", source("theirs"))
	s := p.start("dev")
	contains(m.t, strings.Join(s.result(ui.Updated).Warnings, "\n"), "adopting")
	s.await("ready", func(e event) bool { return e.Event == "ready" })
	m.wrote("UpdateFunctionCode")

	p.write("api/index.js", p.read("api/index.js")+"exports.edited = true;\n")
	s.result(ui.Updated)
	m.wrote("UpdateFunctionCode")
	built := m.holdsBuild(p, "api")

	p.touchFile("api/index.js")
	s.result(ui.Unchanged)
	s.interrupt()
	p.expect(ui.Unchanged, "push")
	p.clone().expect(ui.Unchanged, "push")
	m.wrote()
	return built
}

func TestOnMotoThreeLinesAdoptAFunctionAndOnlyAnEditIsWritten(t *testing.T) {
	m := newMoto(t)
	adoptAndSave(m, m.project(api(adopt)))
}

func (m *moto) npmProject(config string) *project {
	p := m.project(files{"fnwatch.yaml": config})
	p.copyIn("api", peerSetting(m.t, "FNWATCH_NPM_TREE"))
	return p
}

func TestOnMotoARealNpmTreeShipsOnlyOnAnEditAndLoadsInNode(t *testing.T) {
	m := newMoto(t)
	built := adoptAndSave(m, m.npmProject(adopt))

	elsewhere := m.project(nil)
	elsewhere.peer("unzip", "-q", built.Zip)
	equal(t, "the handler's answer",
		elsewhere.peer("node", "-e", `const m = require("./index.js"); m.handler().then((r) => console.log(m.edited, ...r.loaded))`),
		"true @aws-sdk/client-dynamodb @aws-sdk/client-s3 date-fns express lodash rxjs zod")
}

func TestOnMotoAnEditBesideADependencyLayerUploadsUnderOnePercent(t *testing.T) {
	m := newMoto(t)
	p := m.npmProject(m.config())
	full := p.expect(ui.Built, "build").ZipSize
	p.write("fnwatch.yaml", m.config()+"    dependency_layer: true\n")
	p.expect(ui.Created, "push")
	m.wrote("PublishLayerVersion", "CreateFunction")

	p.substitute("api/index.js", "return { loaded", "return { edited: true, loaded")
	p.expect(ui.Updated, "push")
	sent := m.wrote("UpdateFunctionCode")
	share := 100 * float64(sent) / float64(full)
	t.Logf("the edit sent %d bytes, %.3f%% of the full zip's %d", sent, share, full)
	if share >= 1 {
		t.Error("want under 1%")
	}

	built := m.holdsBuild(p, "api")
	layer, err := os.ReadFile(built.LayerZip)
	check(t, err)
	equal(t, "the layer's CodeSha256", decoded[string](t, m.aws("lambda", "get-layer-version",
		"--layer-name", "fnwatch-api-dependencies", "--version-number", "1", "--query", "Content.CodeSha256")), codeSHA256(layer))

	twin := p.clone()
	twin.expect(ui.Unchanged, "push")
	m.wrote()

	// Once it is detached, only its description can lead back to the layer.
	attached := m.function("api").Layers
	m.lambda("update-function-configuration", "api", "--layers", "[]")
	check(t, os.RemoveAll(twin.path(".fnwatch")))
	twin.expect(ui.Updated, "push")
	m.wrote("UpdateFunctionConfiguration")
	equal(t, "layers", m.function("api").Layers, attached)
}

func TestOnMotoAZipIsWatchedByContentAndNoVersionPilesUp(t *testing.T) {
	m := newMoto(t)
	created := m.create("api", source("A"))
	p := m.project(files{"fnwatch.yaml": "functions: {api: {src: api.zip}}"})
	for _, answer := range []string{"B", "C"} {
		p.write("api.zip", string(zipOf(t, source(answer))))
		equal(t, "id", p.expect(ui.Updated, "push").ID, created.FunctionArn)
		m.wrote("UpdateFunctionCode")
	}
	equal(t, "CodeSha256", m.function("api").CodeSha256, codeSHA256([]byte(p.read("api.zip"))))
	p.clone().expect(ui.Unchanged, "push")
	m.wrote()
	equal(t, "versions", m.versions("api"), nil)
}

func TestOnMotoAOneWordEditKeepsTagsPermissionsAndEventSources(t *testing.T) {
	m := newMoto(t)
	m.serveDownloads()
	want := m.create("api", source("A"), "--tags", "owner=platform", "--memory-size", "512")
	m.lambda("add-permission", "api", "--statement-id", "uploads", "--action", "lambda:InvokeFunction", "--principal", "s3.amazonaws.com")
	m.aws("sqs", "create-queue", "--queue-name", "orders")
	queue := "arn:aws:sqs:us-east-1:" + m.account + ":orders"
	m.lambda("create-event-source-mapping", "api", "--event-source-arn", queue)

	p := m.project(api(adopt))
	p.answer("B")
	contains(t, p.run(0, "diff", "--patch").stdout, "-"+handler("A")+"+"+handler("B"))
	p.expect(ui.Updated, "push")
	m.wrote("UpdateFunctionCode")

	after := decoded[struct {
		Configuration cliFunction
		Tags          map[string]string
	}](t, m.lambda("get-function", "api"))
	want.CodeSha256 = p.expect(ui.Built, "build").ZipSHA256
	equal(t, "configuration", after.Configuration, want)
	equal(t, "tags", after.Tags, map[string]string{"owner": "platform"})
	contains(t, m.lambda("get-policy", "api"), "s3.amazonaws.com")
	contains(t, m.lambda("list-event-source-mappings", "api"), queue)
}

// moto never reports dead-letter or file-system settings, so those are left to the emulator's tests.
func TestOnMotoAVPCInAnyOrderOrNoneIsNoChange(t *testing.T) {
	m := newMoto(t)
	config := m.config() + "    release: {publish: true}\n    memory: 512MB\n    timeout: 30s\n    tracing: active\n    vpc: "
	p := m.project(api(config + "{subnets: [subnet-2, subnet-1], security_groups: [sg-2, sg-1]}"))
	p.expect(ui.Created, "push")
	m.lambda("update-function-configuration", "api", "--vpc-config", "SubnetIds=subnet-1,subnet-2,SecurityGroupIds=sg-1,sg-2")
	m.takeWrites()
	p.expect(ui.Unchanged, "push")
	p.clone().expect(ui.Unchanged, "push")
	m.wrote()

	p.write("fnwatch.yaml", config+"{}")
	p.expect(ui.Updated, "push")
	m.wrote("UpdateFunctionConfiguration", "PublishVersion")
	p.expect(ui.Unchanged, "push")
	m.wrote()
	got := m.function("api")
	equal(t, "memory, timeout and subnets", []int{got.MemorySize, got.Timeout, len(got.VpcConfig.SubnetIDs)}, []int{512, 30, 0})
}

func TestOnMotoEnvironmentValuesAreMergedAndNeverShown(t *testing.T) {
	m := newMoto(t)
	m.create("api", source("A"), "--environment", "Variables={KEPT=marker-kept,CHANGED=marker-old,GONE=marker-gone}")
	p := m.project(api(adopt + "    env: {CHANGED: '${TOKEN}', GONE: null}\n"))
	p.env["TOKEN"] = "marker-new"
	var said strings.Builder
	for _, command := range []string{"diff --patch", "diff --json", "push", "push --json", "status", "status --json"} {
		fmt.Fprint(&said, p.run(0, strings.Fields(command+" -v")...))
	}
	contains(t, said.String(), "env.CHANGED", "env.GONE")
	equal(t, "env", m.function("api").Environment.Variables, map[string]string{"KEPT": "marker-kept", "CHANGED": "marker-new"})

	importer := m.project(nil)
	fmt.Fprint(&said, importer.run(0, "init", "--from-aws", "api", "-v"))
	lacks(t, said.String()+p.read(".fnwatch/state.db")+importer.read("fnwatch.yaml"), "marker-")
}

func TestOnMotoAStacksFunctionIsFoundByItsLogicalIDAndGetsCodeOnly(t *testing.T) {
	m := newMoto(t)
	m.console.write("template.yaml", `Resources:
  Orders:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: nodejs22.x
      Handler: index.handler
      MemorySize: 256
      Role: `+m.role+`
      Code: {ZipFile: "exports.handler = async () => 1"}
`)
	m.aws("cloudformation", "create-stack", "--stack-name", "shop", "--template-body", "file://template.yaml")
	name := decoded[string](t, m.aws("cloudformation", "describe-stack-resource",
		"--stack-name", "shop", "--logical-resource-id", "Orders", "--query", "StackResourceDetail.PhysicalResourceId"))

	p := m.project(api(adopt + "    stack: shop\n    logical_id: Orders\n    memory: 512\n"))
	pushed := p.expect(ui.Updated, "push")
	equal(t, "name", pushed.Name, name)
	contains(t, strings.Join(pushed.Warnings, "\n"), "memory differs")
	m.holdsBuild(p, name)
	p.clone().expect(ui.Unchanged, "push")

	p.substitute("fnwatch.yaml", "stack: shop", "stack: shpo")
	contains(t, p.try("push").String(), "shpo")
	m.wrote("UpdateFunctionCode")
}
