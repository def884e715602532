package e2e_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

func TestCodeThatCannotLoadIsNeverUploaded(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig + "    release: {aliases: [live]}\n"))
	p.expect(ui.Created, "push")
	c.take()
	for want, code := range map[string]string{
		"index.js:2: syntax error":               "\nexports.handler = (;",
		"index.js:1: left is not in the package": `require("left");` + handler("B"),
		"does not export handler":                "exports.hander = () => 1;",
	} {
		p.write("api/index.js", code)
		contains(t, p.expect(ui.Failed, "push").Error, want)
	}
	c.wrote()
	equal(t, "live", c.aliases("api")["live"], "1")

	p.write("api/index.js", "if (")
	contains(t, p.expect(ui.Failed, "build").Error, "index.js:1: syntax error")
	p.write("fnwatch.yaml", lambdaConfig+"    check: none\n")
	p.expect(ui.Updated, "push")

	// What the cloud holds, or has held, is not held up.
	p.write("fnwatch.yaml", lambdaConfig+"    memory: 256\n")
	p.expect(ui.Updated, "push")
	p.answer("C")
	p.expect(ui.Updated, "push")
	p.run(0, "rollback", "api")
	equal(t, "the code", c.code("api")["index.js"], "if (")
}

func TestALayerThatOnlyTheCloudKnowsMayHoldAnImport(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"), func(in *lambda.CreateFunctionInput) {
		in.Layers = []string{"arn:aws:lambda:us-east-1:464622532012:layer:tracer:1"}
	})
	p := c.project(api(adopt))
	p.write("api/index.js", `require("tracer");`+handler("A"))
	if warnings := strings.Join(p.expect(ui.Updated, "push").Warnings, "\n"); strings.Contains(warnings, "tracer") {
		t.Errorf("a healthy function was warned: %s", warnings)
	}
}

func TestAFirstPushKeepsTheFilesThatTheCloudsVariablesName(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", files{"app.js": handler("theirs"), "wrap.sh": "#!/bin/sh\n"}, func(in *lambda.CreateFunctionInput) {
		in.Handler = new("/opt/nodejs/tracer.handler")
		in.Environment = &types.Environment{Variables: map[string]string{"DD_LAMBDA_HANDLER": "app.handler", "AWS_LAMBDA_EXEC_WRAPPER": "/var/task/wrap.sh"}}
	})
	p := c.project(files{"fnwatch.yaml": adopt + "    code_only: true\n    build: {type: node, entry: main.ts}\n", "api/main.ts": "export const handler = 1;"})
	c.take()
	contains(t, p.expect(ui.Drifted, "push").Reason, "app.js, which DD_LAMBDA_HANDLER names", "wrap.sh")
	c.wrote()
}

func TestTheConfigsVariableNamesTheHandlerToBundle(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{
		"fnwatch.yaml": adopt + "    handler: /opt/nodejs/tracer.handler\n    env: {DD_LAMBDA_HANDLER: app.handler}\n    build: node\n",
		"api/app.ts":   `export const handler = () => "traced";`,
	})
	contains(t, p.built()["app.js"], "traced")
}

// The first release shipped npm's record, as the "!" rule does here.
func TestAFileThatNoLongerShipsCostsOneDeployAndIsNoDrift(t *testing.T) {
	t.Parallel()
	const asBefore, record = "    exclude: ['!.package-lock.json']\n", "node_modules/.package-lock.json"
	for _, adopted := range []bool{false, true} {
		c, deployed := newCloud(t), source("A")
		if deployed[record] = "{}"; adopted {
			c.create("api", deployed)
		}
		p := c.project(api(lambdaConfig + asBefore))
		p.write("api/"+record, "{}")
		p.run(0, "push")
		p.write("fnwatch.yaml", lambdaConfig)
		p.run(0, "push")
		p.expect(ui.Unchanged, "push")
	}
}
