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
	d, err := FromFolder(dir, Place{})
	if err != nil {
		t.Fatal(err)
	}
	text, _ := written(t, d, dir)
	golden(t, "folder", text)
}

func TestFolderWithNoHandlerLeavesSourceToFillIn(t *testing.T) {
	dir := folder(t, map[string]string{"src/util.py": "x = 1"})
	d, err := FromFolder(dir, Place{})
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := written(t, d, dir); !strings.Contains(text, `src: ""`) {
		t.Errorf("got:\n%s", text)
	}
}

func TestFolderThatAnotherToolOwnsIsCodeOnly(t *testing.T) {
	dir := folder(t, map[string]string{"index.js": "exports.handler = 1", "serverless.yml": ""})
	d, err := FromFolder(dir, Place{})
	if err != nil {
		t.Fatal(err)
	}
	text, c := written(t, d, dir)
	if f := c.Functions[0]; !f.Deploy.CodeOnly || f.Build.Src != dir || !strings.Contains(text, "--from serverless.yml") {
		t.Errorf("got:\n%s", text)
	}
}

func TestPythonHandlerKeepsItsPackageAndDependencies(t *testing.T) {
	for _, tc := range []struct{ handler, beside, want string }{
		{"app/api/main.py", "app/__init__.py app/api/__init__.py requirements.txt", "my-sh-p:\n    src: .\n    build: python\n    runtime: python3.12\n    handler: app.api.main.handler"},
		{"hello/app.py", "__init__.py hello/__init__.py hello/requirements.txt", "hello:\n    src: hello\n    build: python\n    runtime: python3.12\n    handler: app.handler"},
		{"orders/src/app.py", "orders/requirements.txt", "orders:\n    src: orders/src\n    build:\n      type: python\n      requirements: ../requirements.txt"},
		{"src/a/main.py", "src/__init__.py src/a/__init__.py", "a:\n    src: src/a\n"},
		{"lambda/hello.py", "cdk.json requirements.txt", "src: lambda\n    runtime:"},
		{"fn/hello.py", "pyproject.toml poetry.lock", "src: fn\n    runtime:"},
	} {
		mentions(t, guessed(t, tree(t, tc.beside, map[string]string{tc.handler: "from app import db\ndef handler(event, context): pass"}), Place{}), tc.want)
	}
}

const eventHandler = "import functions_framework\n@functions_framework.cloud_event\ndef on_upload(event):\n"

func TestEventHandlerIsNotCreatedAsHTTP(t *testing.T) {
	for name, code := range map[string]string{
		"main.py":  eventHandler,
		"index.js": "require('@google-cloud/functions-framework').cloudEvent('a', h)",
		"fn.go":    `import "functions-framework-go/functions"; func init() { functions.CloudEvent("A", h) }`,
	} {
		mentions(t, guessed(t, folder(t, map[string]string{name: code}), Place{}), `trigger: {topic: ""}`, "it handles events")
	}
}

func TestToolWithRemoteStateOwnsTheFunctions(t *testing.T) {
	for _, owner := range []string{"main.tf", "infra/lambda.tf", "cdk.json", "serverless.ts"} {
		text := guessed(t, tree(t, owner, map[string]string{"main.py": eventHandler}), Place{})
		mentions(t, text, owner+" is here", "handler: on_upload\n    code_only: true")
	}
}

func TestAHandlerMayBeCalledServerless(t *testing.T) {
	mentions(t, guessed(t, folder(t, map[string]string{"serverless.js": "exports.handler = 1"}), Place{}), "handler: serverless.handler")
}

func TestPlaceIsWrittenOrAskedFor(t *testing.T) {
	aws, google := map[string]string{"index.js": "exports.handler = 1"}, map[string]string{"main.py": eventHandler}
	mentions(t, guessed(t, folder(t, aws), Place{Region: "eu-west-1", Profile: "dev"}), "aws:\n  region: eu-west-1\n  profile: dev\n")
	mentions(t, guessed(t, folder(t, google), Place{Region: "us-east1", Project: "shop"}), "gcp:\n  project: shop\n  region: us-east1\n")
	mentions(t, guessed(t, folder(t, google), Place{}), "gcp:\n  # project", `set "region" and "project" under "gcp"`)
}

func guessed(t *testing.T, dir string, at Place) string {
	t.Helper()
	d, err := FromFolder(dir, at)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := written(t, d, dir)
	return text
}

func TestHandlersThatLieDeepAreTypedOrShareAFile(t *testing.T) {
	text := guessed(t, folder(t, map[string]string{
		"a/b/c/d/e/deep/index.mjs":         "export const handler = 1",
		"api/package.json":                 "{}",
		"api/src/users.ts":                 "import type {Handler} from 'aws-lambda'\nexport const list: Handler<In, Out> = wrap(f)\nexport const add = (e: APIGatewayProxyEventV2) => 1\nexport const size = 1",
		"api/src/handlers/pay/index.js":    "async function pay(event) {}\nconst format = (text) => text\nmodule.exports = {format, run: pay}",
		"api/src/handlers/ship/index.js":   "exports.handler = async (event) => 1\nexports.parse = async (event) => 1",
		"api/src/utils.js":                 "exports.user = async (event) => 1",
		"api/dist/users.js":                "exports.handler = 1",
		"jobs/tasks.py":                    "def daily(event: dict[str, Any], context: Ctx) -> None: pass\ndef weekly(\n    event,\n    _context,\n): pass\ndef _own(event, context): pass",
		"jobs/log.py":                      "handler = logging.StreamHandler()",
		"java/src/main/java/shop/Tax.java": "import com.amazonaws.services.lambda.runtime.*;\nclass Tax implements RequestHandler<A, B> {}",
		"google/package.json":              `{"dependencies": {"@google-cloud/functions-framework": "3"}}`,
		"google/index.js":                  "exports.greet = (req, res) => res.send()",
		"uses/up/index.js":                 "const db = require('../db')\nexports.handler = 1",
	}), Place{})
	golden(t, "search", text)
}

func TestPlainInitReadsTheFileOfTheToolThatOwnsTheFunctions(t *testing.T) {
	dir := folder(t, map[string]string{"a.js": "", "serverless.yml": "service: shop\nfunctions: {api: {handler: a.b}}"})
	mentions(t, guessed(t, dir, Place{Region: "eu-west-1"}), "aws:\n  region: eu-west-1\n\n", "-api\"\n    src: .\n", "--from serverless.yml")
}
