package e2e_test

import (
	"bufio"
	"encoding/json"
	"os"
	"runtime"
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

func TestTheExampleTakesTheConfigsName(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{"demo/README": ""})
	contains(t, p.run(0, "init", "--example", "-c", "demo/my.yaml").String(), "wrote demo/my.yaml", "-c demo/my.yaml", "edit demo/hello/index.mjs")
	p.run(0, "build", "-c", "demo/my.yaml")
}

func TestInitIgnoresNoFlagAndNamesTheMissingOne(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(source("A"))
	for _, name := range []string{"AWS_REGION", "AWS_DEFAULT_REGION", "GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"} {
		p.env[name] = ""
	}
	for args, flag := range map[string]string{
		"--from-aws a1":                      "--region",
		"--from-gcp a1":                      "--region",
		"--from-gcp a1 --region us-central1": "--project",
		"--from-aws a1 --project shop":       "--project",
		"--from-gcp a1 --profile dev":        "--profile",
		"--example --region eu-west-1":       "--region",
		"--project shop":                     "--project",
	} {
		stderr := p.run(2, strings.Fields("init "+args)...).stderr
		contains(t, stderr, flag)
		lacks(t, stderr, "fnwatch.yaml")
	}
	p.run(0, "init", "--region", "eu-west-1")
	contains(t, p.read("fnwatch.yaml"), "region: eu-west-1")
}

func TestADownloadedSecretIsPrivateAndNoted(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("orders", files{"index.js": handler("A"), ".env": "TOKEN=marker-value", "tls/a.pem": "-----BEGIN PRIVATE KEY-----\n"})
	p := c.project(nil)
	out := p.run(0, "init", "--from-aws", "orders", "--download").String()
	contains(t, out, "version control", ".env", "tls/a.pem")
	lacks(t, out, "marker-value")
	for _, name := range []string{"orders/.env", "orders/tls/a.pem"} {
		info, err := os.Stat(p.path(name))
		check(t, err)
		if runtime.GOOS != "windows" {
			equal(t, name+"'s mode", info.Mode().Perm(), 0o600)
		}
	}
}

func TestInitSaysWhenAGoogleFunctionNamesItsSourceFile(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.project(files{
		"fnwatch.yaml":         "gcp: {project: local, region: us-central1}\n" + adopt + "    runtime: python312\n    handler: hello\n    build_env: {GOOGLE_FUNCTION_SOURCE: marker.py}\n",
		"api/marker.py":        "def hello(request): return 'A'\n",
		"api/requirements.txt": "",
	}).run(0, "push")
	p := c.project(nil)
	out := p.run(0, "init", "--from-gcp", "api", "--region", "us-central1", "--download").String()
	contains(t, out, "no main.py", "GOOGLE_FUNCTION_SOURCE")
	lacks(t, out+p.read("fnwatch.yaml"), "marker")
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

func TestAStacksNameIsNeededOnlyToReachAWS(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"template.yaml": "Resources: {Api: {Type: 'AWS::Serverless::Function', Properties: {CodeUri: fn, Runtime: nodejs22.x, Handler: index.handler}}}",
		"fn/index.js":   handler("one"),
	})
	p.run(0, "init")
	p.run(0, "build")
	p.run(0, "push", "--local")
	contains(t, p.run(2, "push").stderr, "needs the variable STACK_NAME")
}
