//go:build peers

package e2e_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/fnwatch/fnwatch/ui"
)

// The table "What stops a broken release" in docs/releases.md, with functions that run.
func TestNoKindOfBrokenReleaseReachesLive(t *testing.T) {
	t.Parallel()
	const (
		checks = "    release: {aliases: [live], checks: [{http: /health, expect: {contains: ok}}]}\n"
		// armBinary is the start of an ELF file for arm64.
		armBinary = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00\x01\x00\x00\x00"
	)
	canary := func(keys string) string {
		return "    release: {aliases: [live], canary: {steps: [50], " + keys + "}}\n"
	}
	for name, on := range map[string]struct{ config, exports string }{
		"Lambda": {lambdaConfig, "exports.handler = answer;"},
		"Google": {googleConfig(2), "exports.handler = (request, response) => answer().then(text => response.send(text), () => response.sendStatus(500));"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code := func(top, body string) string {
				return top + "\nconst answer = async () => { " + body + "; return 'ok'; };\n" + on.exports
			}
			c := newCloud(t)
			p := c.project(api(on.config + "    timeout: 60\n" + checks))
			p.write("api/util.js", "")
			p.write("api/index.js", code("", ""))
			good := p.expect(ui.Created, "push")
			check(t, c.SetAlarm("us-east-1", "slow", true))
			c.fetch(http.MethodPost, c.URL()+"/v3/projects/local/alertPolicies", `{"displayName": "slow", "conditions": [{"conditionThreshold":
				{"filter": "metric.type=\"run.googleapis.com/request_count\"", "comparison": "COMPARISON_GT", "thresholdValue": 1}}]}`)

			for _, broken := range []struct {
				kind, code, keys, says string
			}{
				{"a syntax error", code("const = ;", ""), checks, "index.js:1"},
				{"a missing module", code("require('./gone');", ""), checks, "./gone"},
				{"the wrong letter case", code("require('./Util');", ""), checks, "./Util"},
				{"a missing export", strings.Replace(code("", ""), "exports.handler", "exports.handle", 1), checks, "handler"},
				{"a throw at load, found here", code("JSON.parse('at load');", ""), "    check: load\n    release: {aliases: [live]}\n", "at load"},
				{"a throw at load, found there", code("JSON.parse('again');", ""), checks, ""},
				{"a throw on call", code("", "throw new Error('on call')"), checks, "the check GET /health failed"},
				{"a wrong reply", code("", "return 'no'"), checks, `does not contain "ok"`},
				{"a missing variable", code("", "process.env.TABLE.length"), checks, "the check GET /health failed"},
				{"errors in one call of five", code("let n = 0;", "if (++n % 5 == 0) throw new Error('now and then')"), canary("hold: 1h"), "max_error_rate"},
				{"an alarm", code("// slow", ""), canary("hold: 1h, alarms: [slow]"), "the alarm slow went off"},
				{"a timeout", code("", "await new Promise(resolve => setTimeout(resolve, 60000))"), checks + "    timeout: 1\n", "the check GET /health failed"},
			} {
				if !strings.Contains(broken.keys, "timeout") {
					broken.keys += "    timeout: 60\n"
				}
				p.write("fnwatch.yaml", on.config+broken.keys)
				p.write("api/index.js", broken.code)
				stop := func() {}
				if strings.Contains(broken.keys, "canary") {
					stop = c.keepCalling(good.URL)
				}
				failed := p.expect(ui.Failed, "push")
				stop()
				contains(t, broken.kind+": "+failed.Error, broken.says)
				p.write("api/index.js", code("", ""))
				for alias, now := range p.results(0, "status")[0].Aliases {
					equal(t, broken.kind+": "+alias, now.Targets, []ui.Target{{Version: good.Version, Percent: 100}})
				}
			}

			if name == "Lambda" {
				p.write("fnwatch.yaml", strings.Replace(on.config, "nodejs22.x", "provided.al2023", 1)+checks)
				p.write("api/bootstrap", armBinary+strings.Repeat("\x00", 64))
				contains(t, p.expect(ui.Failed, "push").Error, "arm64")
				equal(t, "aliases", c.aliases("api"), map[string]string{"live": good.Version})
			}
		})
	}
}

// keepCalling calls api at url or, if that is empty, through live.
func (c *cloud) keepCalling(url string) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var calling sync.WaitGroup
	calling.Go(func() {
		for ctx.Err() == nil {
			if url == "" {
				_, _ = c.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: new("api:live")})
			} else if request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil); err == nil {
				request.Header.Set("Authorization", "Bearer "+c.Secret())
				if response, err := c.Do(request); err == nil {
					_ = response.Body.Close()
				}
			}
		}
	})
	return func() {
		cancel()
		calling.Wait()
	}
}
