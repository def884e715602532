package e2e_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// These tests hold the commands to one another: what push does, dev does too, and
// what push would do or refuse, status and doctor say.

func TestDevRunsTheCommandThatWritesItsFunctionsSource(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(files{
		"fnwatch.yaml": "watch: {debounce: 20ms}\ndefaults: {runtime: nodejs22.x, handler: index.handler, role: '" + role + "'}\nfunctions:\n" +
			"  producer: {src: api, build: {command: 'mkdir -p ../gen; cp index.js ../gen/', output: ../gen}}\n  consumer: {src: gen}\n",
		"api/index.js": handler("A"), "gen/index.js": handler("stale"),
	})
	s := p.dev("consumer")
	equal(t, "code", c.code("consumer"), files{"index.js": handler("A")})
	p.answer("B")
	s.result(ui.Updated)
	equal(t, "code", c.code("consumer"), files{"index.js": handler("B")})
	equal(t, "functions created", c.count("lambda:CreateFunction"), 1)
}

func TestASecondSaveDoesNotLoseTheFirstOnesResponse(t *testing.T) {
	content := api(lambdaConfig + "    invoke: event.json\n")
	content["event.json"] = "{}"
	t.Parallel()
	c, answer := newCloud(t), make(chan struct{})
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if !strings.HasSuffix(made.path, "/invocations") {
			return false
		}
		select {
		case <-answer:
			_, _ = w.Write([]byte(`"late"`))
		case <-r.Context().Done():
		}
		return true
	})
	p := c.project(content)
	s := p.dev()
	eventually(t, "the call has begun", func() bool { return c.count("lambda:Invoke") == 1 })
	p.answer("A")
	s.result(ui.Unchanged)
	close(answer)
	equal(t, "body", s.await("the response", func(e event) bool { return e.Event == "response" }).Body, `"late"`)
}

func TestStatusKnowsThatAPushWouldPrune(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig + "    release: {publish: true}\n"))
	for _, answer := range []string{"A", "B", "C"} {
		p.answer(answer)
		p.run(0, "push")
	}
	p.write("fnwatch.yaml", lambdaConfig+"    release: {publish: true, keep: 1}\n")
	foreseen := p.expect(ui.Pending, "status").Pruned
	equal(t, "pruned", p.expect(ui.Updated, "push").Pruned, foreseen)
	p.expect(ui.Unchanged, "status")
}

func TestDoctorRefusesWhatAPushWould(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(api(googleConfig(2) + "    release: {aliases: [qa]}\n"))
	contains(t, p.run(1, "doctor").String(), p.results(1, "push")[0].Error)
}

func TestAnUploadReportsItsProgressOnlyNowAndThen(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(api(googleConfig(2)))
	noise := make([]byte, 8<<20)
	_, _ = rand.Read(noise)
	p.write("api/noise.bin", string(noise))
	start := time.Now()
	s := p.dev()
	allowed := 3 + int(time.Since(start)/(100*time.Millisecond))
	if lines := strings.Count(s.output(), `"stage":"upload"`); lines == 0 || lines > allowed {
		t.Fatalf("the upload printed %d lines, and had time for %d", lines, allowed)
	}
}
