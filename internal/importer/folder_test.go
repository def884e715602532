package importer

import (
	"strings"
	"testing"
)

func TestHandlersAreFoundInAFolder(t *testing.T) {
	const python = "def lambda_handler(event, context):\n    pass\n"
	dir := folder(t, map[string]string{
		".env":                             "TOKEN=MARKER",
		"services/orders/app.py":           "\ufeff" + strings.ReplaceAll(python, "\n", "\r\n"),
		"services/orders/requirements.txt": "",
		"services/orders/test_app.py":      python,
		"services/web/package.json":        "{}",
		"services/web/src/index.ts":        "export const handler: Handler = async () => 1",
		"services/web/dist/index.js":       "exports.handler = 1",
		"node_modules/a/index.js":          "exports.handler = 1",
		"jobs/daily.mjs":                   "export async function handler() {}",
		"jobs/weekly.js":                   "module.exports = { handler }",
		"jobs/util.js":                     "const handler = 1",
		"cmd/orders/main.go":               "import \"github.com/aws/aws-lambda-go/lambda\"\nfunc main() { lambda.Start(h) }",
		"gem/app.rb":                       "def handler(event:, context:)\nend",
		"thumbs/main.py":                   "import functions_framework\n@functions_framework.http\ndef make(request):\n",
		"hooks/index.js":                   "const f = require('@google-cloud/functions-framework')\nf.http('pay', h)\nf.cloudEvent(\"audit\", h)",
		"2fa/fn.go":                        "import \"github.com/GoogleCloudPlatform/functions-framework-go/functions\"\nfunc init() { functions.HTTP(\"Check\", h) }",
	})
	d, err := FromFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := written(t, d, dir)
	golden(t, "folder", text)
}

func TestFolderWithNoHandlerLeavesSourceToFillIn(t *testing.T) {
	dir := folder(t, map[string]string{"src/util.py": "x = 1"})
	d, err := FromFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := written(t, d, dir); !strings.Contains(text, `src: ""`) {
		t.Errorf("got:\n%s", text)
	}
}

func TestFolderThatAnotherToolOwnsIsCodeOnly(t *testing.T) {
	dir := folder(t, map[string]string{"index.js": "exports.handler = 1", "serverless.yml": ""})
	d, err := FromFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	text, c := written(t, d, dir)
	if f := c.Functions[0]; !f.Deploy.CodeOnly || f.Build.Src != dir || !strings.Contains(text, "--from serverless.yml") {
		t.Errorf("got:\n%s", text)
	}
}
