//go:build peers

package e2e_test

import (
	"fmt"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func TestLocalHandlersAnswerFailAndLog(t *testing.T) {
	t.Parallel()
	const google = `require("@google-cloud/functions-framework").http("greet", (request, response) => {
  console.log("greeting", request.body.name);
  if (!request.body.name) throw new Error("nobody came");
  response.json({ message: process.env.GREETING + ", " + request.body.name });
});`
	for name, fn := range map[string]struct{ keys, file, code string }{
		"Node": {"runtime: nodejs22.x, handler: index.handler", "index.mjs", `export async function handler(event) {
  console.log("greeting", event.name);
  if (!event.name) throw new Error("nobody came");
  return { message: process.env.GREETING + ", " + event.name };
}`},
		"Python": {"runtime: python3.12, handler: app.handler", "app.py", `import os
def handler(event, context):
    print("greeting", event.get("name"))
    if "name" not in event:
        raise ValueError("nobody came")
    return {"message": os.environ["GREETING"] + ", " + event["name"]}
`},
		"Google generation 1": {"provider: gcp, generation: 1, runtime: nodejs22, handler: greet", "index.js", google},
		"Google generation 2": {"provider: gcp, generation: 2, runtime: nodejs22, handler: greet", "index.js", google},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil, files{
				"fnwatch.yaml":     fmt.Sprintf("functions: {api: {src: api, timeout: 60, env: {GREETING: Grüß dich}, %s}}", fn.keys),
				"api/package.json": "{}",
				"api/" + fn.file:   fn.code,
			})
			p.expect(ui.Created, "push", "--local")
			answer := p.run(0, "invoke", "api", "--local", "--data", `{"name": "Zoë"}`).stdout
			equal(t, "answer", decoded[map[string]string](t, answer), map[string]string{"message": "Grüß dich, Zoë"})
			p.run(1, "invoke", "api", "--local", "--data", "{}")
			contains(t, p.run(0, "logs", "api", "--local").stdout, "greeting Zoë", "nobody came")
		})
	}
}

func TestEachFunctionOfTheMonorepoExampleAnswersLocally(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, nil)
	p.copyIn(".", "../examples/monorepo")
	p.run(0, "push", "--local")
	for function, want := range map[string][]string{
		"quote":    {"total", "$30.50"},
		"receipt":  {"lines", "2 x ", "$24.00"},
		"shipping": {"grams", "800", "380"},
	} {
		contains(t, p.run(0, "invoke", function, "--local", "--data", "@events/cart.json").stdout, want...)
	}
}
