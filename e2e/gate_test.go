package e2e_test

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// These tests stand in for the function, and so need no runtime. Those with the tag
// peers run real ones.

// answering makes every call of a function get the reply that is stored, as a throw if
// it starts with "throw".
func (c *cloud) answering(first string) *atomic.Value {
	reply := new(atomic.Value)
	reply.Store(first)
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if made.name != "lambda:Invoke" {
			return false
		}
		text := reply.Load().(string)
		if strings.HasPrefix(text, "throw") {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			w.Header().Set("X-Amz-Log-Result", "aXQgYnJva2UK") // "it broke"
			text = `{"errorType": "Error", "errorMessage": "` + text + `"}`
		}
		_, _ = w.Write([]byte(text))
		return true
	})
	return reply
}

const healthy = `{"statusCode": 200, "body": "{\"ok\": true, \"n\": 1}"}`

func TestAFailedCheckMovesNothingAndIsMadeAgainByTheNextPush(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	reply := c.answering(healthy)
	p := c.project(api(lambdaConfig + "    env: {TOKEN: hunter2hunter2}\n    release:\n      aliases: [live]\n      checks: [{http: GET /health, expect: {json: {ok: true}}}]\n"))
	equal(t, "passed", p.expect(ui.Created, "push").Checks[0].Passed, true)

	p.answer("B")
	equal(t, "steps", p.expect(ui.Pending, "diff").Steps, []string{"upload the code", "publish a version", "check GET /health", "move live to the new version"})
	reply.Store("throw hunter2hunter2")
	out := p.run(1, "push", "--tag", "v2").String()
	contains(t, out, "GET /health", "errorMessage", "it broke", "no alias or traffic has moved")
	lacks(t, out, "hunter2")
	reply.Store(`{"statusCode": 200, "body": "{\"ok\": \"true\"}"}`)
	contains(t, p.clone().expect(ui.Failed, "push").Error, `does not include {"ok":true}`)
	equal(t, "aliases", c.aliases("api"), map[string]string{"live": "1"})

	reply.Store(healthy)
	p.clone().expect(ui.Updated, "push")
	equal(t, "aliases", c.aliases("api"), map[string]string{"live": "2"})
	equal(t, "versions", len(c.versions("api")), 2)
	c.take()
	p.expect(ui.Unchanged, "push")
	equal(t, "calls", c.count("lambda:Invoke"), 0)
}

func TestWithNothingToHoldBackAFailedCheckPutsThePreviousPackageBack(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	reply := c.answering(healthy)
	p := c.project(api(lambdaConfig + "    release: {checks: [{event: order.json}]}\n"))
	contains(t, p.expect(ui.Failed, "push").Error, "order.json")
	c.wrote()
	p.write("order.json", "{}")
	p.expect(ui.Created, "push")

	p.answer("B")
	reply.Store("throw")
	for range 2 {
		failed := p.expect(ui.Failed, "push")
		contains(t, failed.Error+strings.Join(failed.Warnings, ""), "the previous package is back", "no alias or traffic to hold back")
		equal(t, "code", c.code("api"), source("A"))
	}
	p.answer("A")
	p.write("fnwatch.yaml", p.read("fnwatch.yaml")+"    memory: 256\n")
	for range 2 {
		contains(t, p.clone().expect(ui.Failed, "push").Error, "goes on serving")
	}
	p.answer("B")
	reply.Store(healthy)
	p.expect(ui.Updated, "push")
}

func TestOnlyAPushThatPassesItsChecksEndsARollback(t *testing.T) {
	t.Parallel()
	const release = "    release:\n"
	configs := map[string]string{"lambda with no record": lambdaConfig + "    record: never\n" + release}
	for _, on := range platforms {
		if configs[on.String()] = on.config() + release; on != onGen1 {
			configs[on.String()+" with an alias"] = on.config() + release + "      aliases: [live]\n"
		}
	}
	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			c.inject(answerChecks)
			p := c.project(api(config + "      checks: [{http: /}]\n"))
			p.expect(ui.Created, "push")
			p.answer("B")
			p.expect(ui.Updated, "push")
			p.expect(ui.Updated, "rollback", "api")

			passing := p.read("fnwatch.yaml")
			p.write("fnwatch.yaml", config+"      checks: [{http: /, expect: {contains: never}}]\n")
			p.answer("C")
			for range 2 {
				contains(t, p.expect(ui.Failed, "push").Error, "the check GET / failed")
			}
			p.write("fnwatch.yaml", passing)
			p.answer("B")
			p.expect(ui.Drifted, "push")
			if !strings.Contains(config, "record") {
				p.clone().expect(ui.Drifted, "push")
			}

			p.answer("C")
			p.expect(ui.Updated, "push")
			p.answer("B")
			p.expect(ui.Updated, "push")
		})
	}
}

func canaryConfig(keys string) string {
	return lambdaConfig + "    release: {aliases: [live], canary: {steps: [10, 50], " + keys + "}}\n"
}

func TestACanaryGoesUpInStepsAndBackOnABreach(t *testing.T) {
	c, p := released(t, canaryConfig("hold: 0s, alarms: [errors]"))
	check(t, c.SetAlarm("us-east-1", "errors", false))
	p.expect(ui.Created, "push")
	p.answer("B")
	done := p.expect(ui.Updated, "push")
	equal(t, "steps", done.Canary, []ui.CanaryStep{{Version: "2", Percent: 10, Passed: true}, {Version: "2", Percent: 50, Passed: true}})
	contains(t, strings.Join(done.Warnings, ""), "saw no calls")

	p.answer("C")
	check(t, c.SetAlarm("us-east-1", "errors", true))
	contains(t, p.expect(ui.Failed, "push").Error, "the alarm errors went off", "all traffic is back")
	equal(t, "aliases", c.aliases("api"), map[string]string{"live": "2"})
	p.write("fnwatch.yaml", canaryConfig("hold: 0s, min_calls: 5"))
	contains(t, p.clone().expect(ui.Failed, "push").Error, "saw 0 calls")
	equal(t, "rolled back", p.expect(ui.Updated, "rollback", "api").Reason, "live goes from 2 to 1")
}

func TestACanaryGoesBackOnCtrlCAndIsResumedAfterAKill(t *testing.T) {
	for name, base := range map[string]string{"Lambda": lambdaConfig, "Google": googleConfig(2)} {
		t.Run(name, func(t *testing.T) {
			config := func(hold string) string {
				return base + "    release: {aliases: [live], canary: {steps: [10, 50], hold: " + hold + "}}\n"
			}
			split := map[string]string{"Lambda": "live", "Google": "traffic"}[name]
			_, p := released(t, config("1h"))
			first := p.expect(ui.Created, "push").Version
			targets := func() []ui.Target { return p.results(0, "status")[0].Aliases[split].Targets }
			p.answer("B")
			begin := func() *session {
				s := &session{t: t, command: p.command(t.Context(), "push", "--verbose")}
				s.command.Stdout, s.command.Stderr = s, s
				check(t, s.command.Start())
				eventually(t, "the canary is being watched", func() bool { return strings.Contains(s.output(), "canary") })
				return s
			}

			s := begin()
			check(t, s.command.Process.Signal(os.Interrupt))
			_ = s.command.Wait()
			equal(t, "exit code", s.command.ProcessState.ExitCode(), 130)
			equal(t, "after Ctrl-C", targets(), []ui.Target{{Version: first, Percent: 100}})

			s = begin()
			check(t, s.command.Process.Kill())
			_ = s.command.Wait()
			contains(t, s.output(), "10% for 1h")
			contains(t, p.expect(ui.Pending, "rollback", "api", "--dry-run").Reason, split+" goes from", "at 10% to "+first)
			equal(t, "shares after a kill", len(targets()), 2)
			p.write("fnwatch.yaml", config("0s"))
			resumed := p.clone().expect(ui.Updated, "push")
			equal(t, "steps", len(resumed.Canary), 2)
			equal(t, "in the end", targets(), []ui.Target{{Version: resumed.Version, Percent: 100}})

			p.run(0, "alias", "set", "api", split, first, "--weight", "10")
			p.write("fnwatch.yaml", strings.Replace(config("0s"), "[live]", "["+split+"]", 1))
			p.answer("C")
			contains(t, p.expect(ui.Drifted, "push").Reason, "has a canary")
		})
	}
}
