package e2e_test

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

func TestTheExampleWorksInAnEmptyFolderAndIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"PATH": ""}, nil)
	contains(t, p.run(2, "push").stderr, "fnwatch init")
	p.run(0, "init", "--example")
	p.run(0, "push", "--local")
	p.run(0, "diff", "--local", "--exit-code")
	p.run(0, "doctor", "--local")
	contains(t, p.run(2, "init").stderr, "already exists")
}

func TestInitAdoptsADeployedFunctionWithItsCode(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("orders", source("A"), func(in *lambda.CreateFunctionInput) {
		in.Environment = &types.Environment{Variables: map[string]string{"TOKEN": "marker-value"}}
		in.Layers = []string{c.publishLayer("shared")}
	})
	c.project(api(googleConfig(2))).run(0, "push")
	c.take()

	for _, args := range [][]string{{"--from-aws", "orders"}, {"--from-gcp", "api", "--region", "us-central1"}} {
		p := c.project(nil)
		contains(t, p.run(1, append([]string{"init", "missing"}, args...)...).stderr, "no function missing")
		out := p.run(0, append([]string{"init", "--download"}, args...)...).String()
		equal(t, "code", p.read(args[1]+"/index.js"), handler("A"))
		lacks(t, out+p.read("fnwatch.yaml"), "marker-value")
		contains(t, p.read("fnwatch.yaml"), "code_only: true")
		equal(t, "the layer is mentioned", strings.Contains(out, "layer:shared"), args[1] == "orders")
		p.expect(ui.Unchanged, "push")
	}
	c.wrote()
}

func TestTheEmulatorCommandServesWhatLocalDeployed(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt))
	p.run(0, "push", "--local")
	emulator := p.command(t.Context(), "emulator", "--json")
	stdout, err := emulator.StdoutPipe()
	check(t, err)
	check(t, emulator.Start())
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	check(t, err)
	var doc struct{ Env map[string]string }
	check(t, json.Unmarshal(line, &doc))

	newProject(t, doc.Env, api(adopt)).expect(ui.Unchanged, "push")
	check(t, emulator.Process.Signal(os.Interrupt))
	_ = emulator.Wait()
	equal(t, "exit code", emulator.ProcessState.ExitCode(), 130)
}

func TestDoctorNamesWhatIsWrong(t *testing.T) {
	c, p := released(t, adopt+"  tool: {src: tool, build: go, runtime: provided.al2023}\n")
	c.create("api", source("A"), func(in *lambda.CreateFunctionInput) { in.Handler = new("main.handler") })
	p.write("tool/main.go", "package main\n")
	p.env["PATH"] = ""
	contains(t, p.run(1, "doctor").stdout, account, "main.handler", "install")
	c.wrote()
}

func TestBuildForTerraformPrintsAFlatMapOfStrings(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt))
	var got map[string]string
	check(t, json.Unmarshal([]byte(p.run(0, "build", "api", "--terraform").stdout), &got))
	built := p.expect(ui.Built, "build", "--verify")
	equal(t, "md5's length", len(got["md5"]), 32)
	delete(got, "md5")
	equal(t, "map", got, map[string]string{"path": p.path(".fnwatch/terraform/api.zip"), "base64sha256": built.ZipSHA256, "digest": built.Digest, "object": "fnwatch/api/" + built.Digest + ".zip"})
	check(t, json.Unmarshal([]byte(p.run(0, "build", "api", "--terraform", "--stage", "prod").stdout), &got))
	equal(t, "a stage's path", got["path"], p.path(".fnwatch/terraform/prod/api.zip"))
}

func TestCompletionKnowsFunctionsAndStages(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api("stages: {prod: {}}\n"+adopt+"  billing: {src: '${UNSET}'}\n"))
	equal(t, "functions", p.run(0, "__complete", "push", "api", "").stdout, "billing\n:4\n")
	equal(t, "stages", p.run(0, "__complete", "push", "--stage", "").stdout, "prod\n:4\n")
	contains(t, p.run(0, "completion", "bash").stdout, "fnwatch")
}
