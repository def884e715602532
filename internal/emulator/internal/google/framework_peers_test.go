//go:build peers

package google_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
)

func TestNodeRevisionsAnswerByTagAndWeight(t *testing.T) {
	c := newCloud(t)
	names := c.revisions(
		`require("@google-cloud/functions-framework").http("api", (req, res) => res.send("one " + req.socket.server.address().address))`,
		`exports.api = (req, res) => { console.log("from", process.env.K_REVISION); res.send("two") }`)
	c.finishRun(c.route("", pin(names[1], 0, "next"), pin(names[0], 100, "")))

	_, body := c.send(http.MethodGet, c.gen2().Url, nil)
	equal(t, "main address", body, "one 127.0.0.1")
	_, body = c.send(http.MethodGet, c.service().TrafficStatuses[0].Uri, nil)
	equal(t, "tag's address", body, "two")
	equal(t, "logs", c.logs(`resource.labels.service_name="api" logName:"stdout" labels."goog-managed-by"="cloudfunctions"`, ""), []string{"from " + names[1]})
}

func TestNodeModuleReceivesACloudEvent(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen2(zipOf("package.json", `{"type": "module"}`, "index.js",
		`import { cloudEvent } from "@google-cloud/functions-framework"; cloudEvent("api", (event) => console.log("got", event.data.n))`))
	fn.EventTrigger = &v2.EventTrigger{EventType: "google.cloud.pubsub.topic.v1.messagePublished"}
	c.finishV2(c.createGen2(fn))
	status, _ := c.send(http.MethodPost, c.gen2().ServiceConfig.Uri, []byte(`{"n": 7}`),
		"Content-Type", "application/json", "Ce-Id", "1", "Ce-Specversion", "1.0", "Ce-Type", fn.EventTrigger.EventType, "Ce-Source", "//test")
	equal(t, "status", status, http.StatusNoContent)
	equal(t, "logs", c.logs(`logName:"stdout"`, ""), []string{"got 7"})
}

func TestNodeBackgroundFunctionIsCalledAndItsErrorsAreReported(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen1(nodeZip(`exports.api = async (data, context) => { if (data.fail) throw new Error("boom"); return context.resource }`))
	fn.HttpsTrigger, fn.EventTrigger = nil, &v1.EventTrigger{EventType: "google.pubsub.topic.publish", Resource: "orders"}
	c.finishV1(c.createGen1(fn))
	contains(t, c.call("{}").Result, "projects/demo/topics/orders")
	equal(t, "error", c.call(`{"fail": true}`).Error, "Internal Server Error")
	equal(t, "entries that give the cause", len(c.logs(`textPayload:"Error: boom"`, "")), 1)

	c.upload(nodeZip(`require("left-pad-missing")`))
	c.finishV1(c.patchGen1("sourceArchiveUrl", fn))
	contains(t, c.call("{}").Error, "left-pad-missing")
}

// Python's framework is stood in for here, so this checks only how it is started.
func TestPythonFrameworkInTheSourceIsToldToListenOnLoopback(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen2(zipOf("main.py", "", "requirements.txt", "", "functions_framework/__main__.py", `
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(" ".join(sys.argv[1:] + [os.environ["FUNCTION_TARGET"]]).encode())
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
`))
	fn.BuildConfig.Runtime = "python312"
	c.finishV2(c.createGen2(fn))
	_, body := c.send(http.MethodGet, c.gen2().Url, nil)
	equal(t, "arguments and target", body, "--host 127.0.0.1 api")
}

func TestClosingKillsARunningFunction(t *testing.T) {
	c := newCloud(t)
	started, gone := make(chan struct{}), make(chan struct{})
	witness := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
		close(gone)
	}))
	defer witness.Close()
	c.revisions(`exports.api = () => fetch("` + witness.URL + `")`)
	answer := make(chan string, 1)
	go func() {
		_, body := c.send(http.MethodGet, c.gen2().Url, nil)
		answer <- body
	}()
	select {
	case <-started:
	case body := <-answer:
		t.Fatalf("the function did not run: %s", body)
	}
	c.server.Close()
	<-gone
	contains(t, <-answer, "ended without answering")
}
