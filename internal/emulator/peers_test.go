//go:build peers && unix

package emulator_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// run runs a real CLI with nothing but the environment that the server gives out.
func (c *cloud) run(tool string, args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), tool, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.t.TempDir()}
	for name, value := range c.server.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (c *cloud) aws(args ...string) string {
	c.t.Helper()
	return c.run("aws", append(args, "--region=eu-west-1")...)
}

func (c *cloud) awsInvoke(event string) string {
	c.t.Helper()
	payload := filepath.Join(c.t.TempDir(), "payload")
	must(0, os.WriteFile(payload, []byte(event), 0o600))
	out := c.aws("lambda", "invoke", "--function-name=api", "--payload=fileb://"+payload, payload)
	return out + string(must(os.ReadFile(payload)))
}

func TestTheAWSCLIGetsAnswersErrorsAndTimeouts(t *testing.T) {
	for name, function := range map[string]edit{
		"go": bootstrap(goCode("hello")),
		"node": running(types.RuntimeNodejs22x, files{"note": "hello", "index.js": `
exports.handler = async (event) => {
  while (event.Hang);
  if (event.Fail) throw new Error(event.Fail);
  return require("fs").readFileSync(event.Read, "utf8");
};`}.zip()),
		"python": running(types.RuntimePython312, files{"note": "hello", "index.py": `
def handler(event, context):
    while "Hang" in event: pass
    if "Fail" in event: raise ValueError(event["Fail"])
    return open(event["Read"]).read()
`}.zip()),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, emulator.Options{})
			c.create(function)
			contains(t, "an answer", c.awsInvoke(readNote), `"ExecutedVersion": "$LATEST"`, `"hello"`)
			contains(t, "an error", c.awsInvoke(`{"Fail": "no stock"}`), `"FunctionError": "Unhandled"`, "no stock")
			must(c.configure(change{Timeout: new(int32(1))}))
			contains(t, "a timeout", c.awsInvoke(`{"Hang": true}`), `"FunctionError": "Unhandled"`, "Sandbox.Timedout")
		})
	}
}

func TestTheAWSCLIDeploysThroughS3AndReadsTheLogs(t *testing.T) {
	t.Parallel()
	c := start(t, emulator.Options{})
	zip := filepath.Join(t.TempDir(), "api.zip")
	must(0, os.WriteFile(zip, goCode("hello"), 0o600))

	contains(t, "identity", c.aws("sts", "get-caller-identity"), `"Account": "000000000000"`)
	c.aws("s3", "cp", zip, "s3://artifacts/a b+c/api.zip")
	contains(t, "listing", c.aws("s3", "ls", "--recursive", "s3://artifacts"), "a b+c/api.zip")
	created := c.aws("lambda", "create-function", "--function-name=api", "--runtime=provided.al2023", "--handler=bootstrap",
		"--role="+role, "--code=S3Bucket=artifacts,S3Key=a b+c/api.zip")
	contains(t, "creation", created, hashOf(goCode("hello")), `"State": "Pending"`)
	c.call("api", `{"Print": "order placed"}`)
	contains(t, "logs", c.aws("logs", "filter-log-events", "--log-group-name=/aws/lambda/api"), "order placed")
}

func TestTheEnvironmentLetsGcloudIn(t *testing.T) {
	t.Parallel()
	contains(t, "listing", start(t, emulator.Options{}).run("gcloud", "functions", "list"), "Listed 0 items")
}

// inProject starts a cloud inside a project whose own Node files must not affect its functions.
func inProject(t *testing.T) *cloud {
	project := t.TempDir()
	for name, content := range (files{
		"package.json":                         `{"type": "module"}`,
		"node_modules/dep/index.js":            `exports.from = "project";`,
		"node_modules/aws-sdk/index.js":        "",
		"node_modules/forgotten/index.js":      `exports.from = "project";`,
		"node_modules/@aws-sdk/thing/index.js": `exports.from = require("forgotten").from;`,
	}) {
		path := filepath.Join(project, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(content), 0o600))
	}
	return start(t, emulator.Options{Dir: filepath.Join(project, ".fnwatch", "local"), Runner: runner.New(runner.Options{
		Dir: t.TempDir(), Local: func(runner.ID) (runner.Local, error) { return runner.Local{Source: filepath.Join(project, "fn")}, nil },
	})})
}

func TestHandlersRunAsOnLambda(t *testing.T) {
	const node, python = types.RuntimeNodejs22x, types.RuntimePython312
	layer := files{"nodejs/node_modules/dep/index.js": `exports.from = "layer";`, "python/dep.py": `source = "layer"`}.zip()
	for name, tc := range map[string]struct {
		runtime         types.Runtime
		handler         string
		files           files
		inAnswer, inLog string
	}{
		"CommonJS": {node, "index.handler", files{"index.js": `exports.handler = async (e, c) => { console.warn("é", e); return [e.n, c.functionName, c.getRemainingTimeInMillis() > 0]; };`},
			`[1,"api",true]`, "\tWARN\té { n: 1 }"},
		"a callback, which waits for the event loop": {node, "index.handler", files{"index.js": `exports.handler = (e, c, done) => { done(null, "early"); setTimeout(() => console.log("late"), 20); };`},
			`"early"`, "late"},
		"a callback with an error": {node, "index.handler", files{"index.js": `exports.handler = (e, c, done) => done(new RangeError("no"));`},
			`Unhandled: {"errorType":"RangeError"`, "Invoke Error"},
		"a callback before the promise": {node, "index.handler", files{"index.js": `exports.handler = async (e, c, done) => { done(null, "callback"); return "promise"; };`}, `"callback"`, ""},
		"a module that does not say so": {node, "index.handler", files{"index.js": `export const handler = async () => 1;`}, "Runtime.UserCodeSyntaxError", ""},
		"the old AWS SDK":               {node, "index.handler", files{"index.js": `require("aws-sdk");`}, "Runtime.ImportModuleError", "aws-sdk"},
		"a worker thread": {node, "index.handler", files{"w.js": `require("dep"); require("@aws-sdk/thing"); require("forgotten");`, "index.js": `
const { Worker } = require("worker_threads");
exports.handler = () => new Promise((_, fail) => new Worker(__dirname + "/w.js").on("error", fail));`}, "Cannot find module 'forgotten'", ""},
		"a stream":             {node, "index.handler", files{"index.js": `exports.handler = awslambda.streamifyResponse(async (e, out) => { out.write("a"); out.end("b"); });`}, "ab", ""},
		"a stream that fails":  {node, "index.handler", files{"index.js": `exports.handler = awslambda.streamifyResponse(async (e, out) => { out.write("a"); throw new Error("midway"); });`}, `Unhandled: {"errorType":"Error","errorMessage":"midway"`, ""},
		"no answer":            {node, "index.handler", files{"index.js": `exports.handler = () => {};`}, "null", ""},
		"a nested export":      {node, "src/app.routes.get", files{"src/app.cjs": `exports.routes = { get: async () => "got" };`}, `"got"`, ""},
		"top-level await":      {node, "index.handler", files{"index.mjs": `const n = await 2; export const handler = async () => [n, typeof require];`}, `[2,"undefined"]`, ""},
		"a package of modules": {node, "index.handler", files{"package.json": `{"type": "module"}`, "index.js": `import os from "os"; export const handler = async () => os.EOL;`}, `"\n"`, ""},
		"a required layer":     {node, "index.handler", files{"index.js": `exports.handler = async () => [require("dep").from, require("@aws-sdk/thing").from];`}, `["layer","project"]`, ""},
		"an imported layer": {node, "index.handler", files{"index.mjs": `import dep from "dep"; import sdk from "@aws-sdk/thing"; export const handler = async () => [dep.from, sdk.from];`},
			`["layer","project"]`, ""},
		"a require left out of the zip": {node, "index.handler", files{"index.js": `require("forgotten");`}, "Runtime.ImportModuleError", "forgotten"},
		"an import left out of the zip": {node, "index.handler", files{"index.mjs": `import "forgotten";`}, "Runtime.ImportModuleError", "forgotten"},
		"a syntax error":                {node, "index.handler", files{"index.js": `}`}, "Runtime.UserCodeSyntaxError", ""},
		"a missing export":              {node, "index.handler", files{"index.js": `;`}, "Runtime.HandlerNotFound", ""},
		"a throw from a timer": {node, "index.handler", files{"index.js": `exports.handler = () => { setTimeout(() => { throw new Error("late"); }); };`},
			`Unhandled: {"errorType":"Error","errorMessage":"late"`, ""},

		"Python": {python, "pkg/app.main", files{"http.py": "", "pkg/app.py": "import dep, logging, decimal\ndef main(e, c):\n logging.warning('é')\n return [e['n'], c.function_name, dep.source, decimal.Decimal('1.5')]"},
			`[1, "api", "layer", 1.5]`, "[WARNING]"},
		"Python returning bytes":            {python, "app.main", files{"app.py": "def main(e, c): return b'raw'"}, "raw", ""},
		"Python importing from the machine": {python, "app.main", files{"app.py": "import pip"}, "Runtime.ImportModuleError", "pip"},
		"Python raising":                    {python, "app.main", files{"app.py": "def main(e, c): return e['x']"}, `"errorType": "KeyError"`, "app.py"},
		"Python missing a module":           {python, "app.main", files{"app.py": "import forgotten"}, "Runtime.ImportModuleError", "forgotten"},
		"Python missing its handler":        {python, "app.main", files{"app.py": "pass"}, "Runtime.HandlerNotFound", ""},
		"Python answering with no JSON":     {python, "app.main", files{"app.py": "def main(e, c): return {1}"}, "Runtime.MarshalError", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := inProject(t)
			c.create(running(tc.runtime, tc.files.zip()), func(in *lambda.CreateFunctionInput) {
				in.Handler, in.Layers = &tc.handler, []string{*c.publishLayer("deps", layer).LayerVersionArn}
			})
			answer, log := c.call("api", `{"n": 1}`)
			contains(t, "answer", answer, tc.inAnswer)
			contains(t, "log", log, tc.inLog)
		})
	}
}
