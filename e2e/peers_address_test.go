//go:build peers && unix

package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// address is a running dev --local.
type address struct {
	*session
	url string
}

func (p *project) serve(args ...string) address {
	p.t.Helper()
	s := p.start(append([]string{"dev", "--local", "--listen", "127.0.0.1:0"}, args...)...)
	return address{s, s.await("ready", func(e event) bool { return e.Event == "ready" }).URL}
}

func (a address) send(request, body string, header ...string) *http.Response {
	a.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(a.t.Context(), method, a.url+path, strings.NewReader(body))
	check(a.t, err)
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	reply, err := http.DefaultClient.Do(r)
	check(a.t, err)
	return reply
}

// ask returns a response as "STATUS body".
func (a address) ask(request, body string, header ...string) string {
	a.t.Helper()
	reply := a.send(request, body, header...)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	check(a.t, err)
	return fmt.Sprint(reply.StatusCode, " ", string(text))
}

// installNodePeers gives the project Express, serverless-http and Google's Functions Framework.
func (p *project) installNodePeers() {
	command, err := exec.LookPath("functions-framework")
	check(p.t, err)
	script, err := filepath.EvalSymlinks(command)
	check(p.t, err)
	modules, _, _ := strings.Cut(script, "@google-cloud")
	check(p.t, os.CopyFS(p.path("node_modules"), os.DirFS(modules)))
}

func TestARequestAfterASaveGetsTheNewCodeOrItsError(t *testing.T) {
	for cloud, tc := range map[string]struct{ keys, code string }{
		"Lambda": {"runtime: nodejs22.x, handler: index.handler", "let n: number = 0; export const handler = async () => `%s ${++n} ${process.env.WHO}`;"},
		"Google": {"provider: gcp, runtime: nodejs22, handler: api", "let n: number = 0; export const api = (_: any, res: any) => res.send(`%s ${++n} ${process.env.WHO}`);"},
	} {
		t.Run(cloud, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil, files{
				"fnwatch.yaml": "functions:\n  api: {src: api, build: node, local: {env_file: vars}, " + tc.keys + "}\n",
				"api/index.ts": fmt.Sprintf(tc.code, "first"), "api/package.json": "{}", "vars": "WHO=Ann",
			})
			a := p.serve("--replay")
			equal(t, "answers", []string{a.ask("GET /api", ""), a.ask("GET /api/again", "")}, []string{"200 first 1 Ann", "200 first 2 Ann"})
			p.write("api/index.ts", fmt.Sprintf(tc.code, "second"))
			a.await("the replay", func(e event) bool { return e.Event == "request" && e.ID == "3" && e.Path == "/api/again" })
			equal(t, "the instance that took the replay", a.ask("GET /api", ""), "200 second 2 Ann")

			for _, edit := range []string{"third", "fourth", "first"} {
				p.writeInPlace("api/index.ts", fmt.Sprintf(tc.code, edit))
				contains(t, a.ask("GET /api", ""), "200 "+edit)
			}
			p.write("api/index.ts", "export const = ;")
			contains(t, a.ask("GET /api", ""), "502 ", "index.ts:1")
			p.write("vars", "WHO=Bob")
			p.write("api/index.ts", fmt.Sprintf(tc.code, "mended"))
			contains(t, a.ask("GET /api", ""), "200 mended", "Bob")
			// That answer came straight from the build, and Ctrl-C would cancel its upload.
			a.await("the broken save", func(e event) bool { return e.Event == "result" && strings.Contains(e.Error, "index.ts:1") })
			a.result(ui.Updated)
			equal(t, "exit code", a.interrupt(), 130)

			lacks(t, p.run(0, "invoke", "api", "--local", "--http", "GET /").String(), "newer")
			p.write("api/index.ts", fmt.Sprintf(tc.code, "unpushed"))
			contains(t, p.run(0, "invoke", "api", "--local", "--http", "GET /").String(), "mended 1 Bob", "the source is newer")
		})
	}
}

const expressApp = `const express = require("express");
const app = express();
app.post("/orders/:id", express.json(), (req, res) => res.status(201).cookie("a", "1").cookie("b", "2").json([req.params.id, req.query.x, req.body, req.headers.cookie]));
app.post("/echo", express.raw({ type: "*/*" }), (req, res) => res.type("image/png").send(req.body));
exports.handler = require("serverless-http")(app, { binary: ["image/*"] });
`

func TestAnExpressAppRunsUnchangedAndGoogleGetsOnlyDeclaredPackages(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{"app/index.js": expressApp, "fnwatch.yaml": `functions:
  v2: {src: app, build: node, runtime: nodejs22.x, handler: index.handler, local: {routes: $default}}
  v1: {src: app, build: node, runtime: nodejs22.x, handler: index.handler, local: {payload: v1}}
  hi: {src: hi, provider: gcp, runtime: nodejs22, handler: hi}
`,
		"hi/package.json": `{"dependencies": {"express": "*"}}`,
		"hi/index.js":     `exports.hi = (req, res) => { try { res.send(typeof require(req.query.name)); } catch (e) { res.send(e.code); } };`,
	})
	p.installNodePeers()
	a := p.serve()
	for _, prefix := range []string{"", "/v1"} {
		const order = "/orders/7?x=1&x=2"
		equal(t, "order", a.ask("POST "+prefix+order, `{"n":1}`, "Content-Type", "application/json", "Cookie", "c=3; d=4"), `201 ["7",["1","2"],{"n":1},"c=3; d=4"]`)
		reply := a.send("POST "+prefix+order, "")
		reply.Body.Close()
		equal(t, "cookies", reply.Header["Set-Cookie"], []string{"a=1; Path=/", "b=2; Path=/"})
		equal(t, "bytes", a.ask("POST "+prefix+"/echo", "\x89\xff\x00", "Content-Type", "image/png"), "200 \x89\xff\x00")
		contains(t, a.ask("GET "+prefix+"/nothing", ""), "404 ", "Cannot GET /nothing")
	}
	equal(t, "a declared package", a.ask("GET /hi?name=express", ""), "200 function")
	equal(t, "another", a.ask("GET /hi?name=serverless-http", ""), "200 MODULE_NOT_FOUND")
}

func TestAStreamArrivesAsItIsWritten(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, files{"fnwatch.yaml": "functions: {api: {src: api, runtime: nodejs22.x, timeout: 100}}", "api/index.js": `
exports.handler = awslambda.streamifyResponse(async (event, stream) => {
  stream = awslambda.HttpResponseStream.from(stream, { statusCode: 202 });
  stream.write("one\n");
  while (!require("fs").existsSync(event.body)) await new Promise((done) => setTimeout(done, 5));
  stream.end("two\n");
});`})
	reply := p.serve().send("POST /api", p.path("go-on"), "Content-Type", "text/plain")
	defer reply.Body.Close()
	lines := bufio.NewReader(reply.Body)
	first, err := lines.ReadString('\n')
	check(t, err)
	p.write("go-on", "")
	rest, err := io.ReadAll(lines)
	check(t, err)
	equal(t, "stream", fmt.Sprint(reply.StatusCode, " ", first, string(rest)), "202 one\ntwo\n")
}

func TestADebuggersPortSurvivesSavesAndTracesNameTheSource(t *testing.T) {
	t.Parallel()
	const code = "type Unused = 1;\n\nexport const handler = async () => {\n  await new Promise((done) => setTimeout(done, %d));\n  throw new Error(%q);\n};\n"
	p := newProject(t, nil, files{
		"fnwatch.yaml": "functions: {api: {src: api, build: node, runtime: nodejs22.x, handler: index.handler, timeout: 1}}",
		"api/index.ts": fmt.Sprintf(code, 0, "early"),
	})
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	a := p.serve("--inspect", fmt.Sprint("api:", free.Addr().(*net.TCPAddr).Port))
	debugger := address{a.session, "http://" + free.Addr().String()}
	eventually(t, "the debugger's port is open before any request", func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})

	p.write("api/index.ts", fmt.Sprintf(code, 1200, "past the timeout"))
	equal(t, "answer", a.ask("GET /api", ""), `500 {"message":"Internal Server Error"}`)
	request := a.await("the request", func(e event) bool { return e.Event == "request" })
	contains(t, strings.Join(request.Logs, "\n"), "past the timeout", p.path("api/index.ts")+":5:")
	contains(t, debugger.ask("GET /json/list", ""), "webSocketDebuggerUrl")
}

func TestTheEmulatorServesWhatIsReleasedAndInvokeWrapsEvents(t *testing.T) {
	t.Parallel()
	const code = "def handler(event, context): return event['Records'][0]['body'] if 'Records' in event else %q"
	p := newProject(t, nil, files{
		"fnwatch.yaml": "local: {listen: 0}\nfunctions: {api: {src: api, runtime: python3.12, handler: app.handler, release: {aliases: live}}}",
		"api/app.py":   fmt.Sprintf(code, "one"),
	})
	s := p.start("emulator")
	var url string
	eventually(t, "the emulator names its address", func() bool {
		_, rest, _ := strings.Cut(s.output(), "its functions at ")
		url, _, _ = strings.Cut(rest, ";")
		return url != ""
	})
	a := address{s, url}
	contains(t, a.ask("GET /api", ""), "502 ", "not found")
	p.expect(ui.Created, "push", "--local")
	p.write("api/app.py", fmt.Sprintf(code, "two"))
	p.expect(ui.Updated, "push", "--local")
	equal(t, "after a push", a.ask("GET /api", ""), "200 two")
	p.run(0, "rollback", "api", "--local")
	equal(t, "after a rollback", a.ask("GET /api", ""), "200 one")

	equal(t, "a message", p.run(0, "invoke", "api", "--local", "--event", "sqs", "--data", "plain text").stdout, "\"plain text\"\n")
	contains(t, p.run(0, "invoke", "api", "--event", "sns", "--print").stdout, `"EventSource":"aws:sns"`)
	contains(t, p.run(2, "invoke", "api", "--event", "pubsub").stderr, "use one of http, dynamodb")
}
