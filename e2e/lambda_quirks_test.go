package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/fnwatch/fnwatch/ui"
)

func TestAReleaseWhoseProvisionedConcurrencyFailsIsAFailure(t *testing.T) {
	t.Parallel()
	for _, remedy := range []string{"rollback", "fix"} {
		c := newCloud(t)
		p := c.project(api(lambdaConfig + releaseToLive))
		p.expect(ui.Created, "push")
		_, err := c.lambda.PutProvisionedConcurrencyConfig(t.Context(), &lambda.PutProvisionedConcurrencyConfigInput{
			FunctionName: new("api"), Qualifier: new("live"), ProvisionedConcurrentExecutions: new(int32(1)),
		})
		check(t, err)
		c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
			if made.name == "lambda:UpdateAlias" {
				c.failDeploys("FUNCTION_ERROR_INIT_FAILURE")
			}
			return false
		})
		p.answer("B")
		contains(t, p.expect(ui.Failed, "push").Error, "FUNCTION_ERROR_INIT_FAILURE")
		c.inject(nil)
		c.failDeploys("")
		contains(t, p.expect(ui.Failed, "push").Error, "failed to start")

		want := "1"
		if remedy == "rollback" {
			p.clone().expect(ui.Updated, "rollback", "api")
		} else {
			p.answer("C")
			want = p.expect(ui.Updated, "push").Version
		}
		live := c.alias("api", "live")
		equal(t, "live after a "+remedy, fmt.Sprint(*live.FunctionVersion, live.RoutingConfig), want+"<nil>")
	}
}

func TestARollbackWakesAnInactiveVersionOnlyIfAsked(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig + "    vpc: {subnets: [subnet-1], security_groups: [sg-1]}\n" + releaseToLive))
	p.expect(ui.Created, "push")
	p.answer("B")
	p.expect(ui.Updated, "push")
	c.mu.Lock()
	c.ahead = 15 * 24 * time.Hour
	c.mu.Unlock()
	contains(t, p.expect(ui.Failed, "rollback", "api").Error, "version 1 is Inactive", "--wake")
	equal(t, "calls", c.count("lambda:Invoke"), 0)
	p.expect(ui.Updated, "rollback", "api", "--wake")
	live := c.function("api:live").Configuration
	equal(t, "live", fmt.Sprint(*live.Version, " ", live.State), "1 Active")
}

func TestAHandlerInTypeScriptAloneIsPointedOut(t *testing.T) {
	t.Parallel()
	p := newCloud(t).project(files{"fnwatch.yaml": lambdaConfig, "api/index.ts": "export const handler = () => 1\n"})
	contains(t, p.try("push").String(), "Lambda does not run TypeScript", "build: node")
}

func TestForceGoesOnWhenTheDownloadsHostIsBlocked(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"))
	c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if made.name == "lambda:DownloadCode" {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	p := c.project(api(adopt))
	contains(t, p.expect(ui.Failed, "push").Error, strings.TrimPrefix(c.URL(), "http://")+" did not answer")
	contains(t, strings.Join(p.expect(ui.Updated, "push", "--force").Warnings, "\n"), "did not answer")
}

func TestAVersionWithReplicasIsSparedAndThePushSucceeds(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		replicated := made.name == "lambda:DeleteFunction" && r.URL.Query().Get("Qualifier") == "1"
		return replicated && refuse(w, http.StatusBadRequest, "InvalidParameterValueException", "It is a replicated function.")
	})
	p := c.project(api(lambdaConfig + "    release: {publish: true, keep: 1}\n"))
	for _, answer := range []string{"A", "B", "C", "C"} {
		p.answer(answer)
		p.run(0, "push")
	}
	equal(t, "versions", c.versions("api"), []string{"1", "3"})
}

func TestAPolicyTooLongForIAMIsPrintedInParts(t *testing.T) {
	t.Parallel()
	var config strings.Builder
	config.WriteString("functions:\n")
	for i := range 20 {
		fmt.Fprintf(&config, "  shop-orders-worker-%d: {src: api, role: %q}\n", i, fmt.Sprint(role, i))
	}
	p := newProject(t, nil, api(config.String()))
	grants := func(text string) map[string]bool {
		var policy struct{ Statement []statement }
		check(t, json.Unmarshal([]byte(text), &policy))
		granted := map[string]bool{}
		for _, s := range policy.Statement {
			for _, resource := range s.Resource {
				granted[fmt.Sprint(s.Action, resource)] = true
			}
		}
		return granted
	}
	whole := p.run(0, "doctor", "--policy")
	contains(t, whole.stderr, "--part 1 to --part 2")
	missing := grants(whole.stdout)
	for _, part := range []string{"1", "2"} {
		text := p.run(0, "doctor", "--policy", "--part", part).stdout
		if size := len(strings.Join(strings.Fields(text), "")); size > 6144 {
			t.Errorf("part %s has %d characters", part, size)
		}
		for grant := range grants(text) {
			delete(missing, grant)
		}
	}
	equal(t, "grants in no part", missing, nil)
	p.run(2, "doctor", "--policy", "--part", "3")

	for i := range 200 {
		fmt.Fprintf(&config, "  billing-worker-%d: {src: api}\n", i)
	}
	p.write("fnwatch.yaml", config.String())
	contains(t, p.run(0, "doctor", "--policy").stderr, "a role holds 10")
	contains(t, p.run(0, "doctor", "--policy", "shop-*").stderr, "--part 1 to --part 2")
}

func TestTheEmulatorsLatencyKeepsACreationPending(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, nil)
	p.run(2, "emulator", "--latency", "-1s")
	server := p.command(t.Context(), "emulator", "--json", "--latency", "1h")
	stdout, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context kills it
	var doc struct{ Env map[string]string }
	check(t, json.NewDecoder(stdout).Decode(&doc))

	c := &cloud{t: t, lambda: lambda.New(lambda.Options{
		Region: "us-east-1", BaseEndpoint: new(doc.Env["AWS_ENDPOINT_URL"]),
		Credentials: credentials.NewStaticCredentialsProvider(doc.Env["AWS_ACCESS_KEY_ID"], "test", ""),
	})}
	c.create("api", source("A"))
	equal(t, "state", c.function("api").Configuration.State, "Pending")
}
