//go:build peers

package e2e_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestProjectsInTheShapeOfEachToolsTemplateAnswerWithNoEdit(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{
		"sam-node": "/hello", "sam-typescript": "/hello", "sam-python": "/hello", "sam-go": "/hello", "sam-layer": "/hello",
		"serverless-esbuild": "/hello", "serverless-python": "/hello", "cdk": "/hello",
		// These state no routes, so each is served under its function's key.
		"terraform-aws-lambda": "/hello", "firebase": "/hello", "google-node": "/google-node", "google-go": "/google-go",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil, nil)
			p.dir = p.path(name) // a plain init names a function after its folder
			p.copyIn(".", filepath.Join("testdata/projects", name))
			if name == "firebase" {
				check(t, os.Symlink(peerSetting(t, "FNWATCH_FIREBASE_MODULES"), p.path("functions/node_modules")))
			}
			p.run(0, "init")

			equal(t, "reply", fetchText(t, p.localAddress()+path+"/Ada"), "200 OK: hello Ada by GET")
		})
	}
}

func TestARequestAfterASaveToALayerGetsTheNewCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, nil)
	p.copyIn(".", "testdata/projects/sam-layer")
	p.run(0, "init")
	url := p.localAddress() + "/hello/Ada"
	equal(t, "reply", fetchText(t, url), "200 OK: hello Ada by GET")

	p.substitute("shared/greetings.py", " by ", " via ")
	eventually(t, "the new reply", func() bool { return fetchText(t, url) == "200 OK: hello Ada via GET" })
}

// localAddress starts dev --local, and returns the address that it serves.
func (p *project) localAddress() string {
	p.t.Helper()
	return p.start("dev", "--local", "--listen", "127.0.0.1:0").await("ready", func(e event) bool { return e.Event == "ready" }).URL
}

func fetchText(t *testing.T, url string) string {
	t.Helper()
	reply, err := http.Get(url)
	check(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(t, err)
	return reply.Status + ": " + string(body)
}
