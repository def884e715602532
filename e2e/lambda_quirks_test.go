package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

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
