//go:build peers

package e2e_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func TestGcloudSeesWhatFnwatchDeployedAndItsOwnDeployIsDrift(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		c, p := released(t, googleConfig(generation)+"    timeout: 45\n    env: {TABLE: orders}\n")
		created := p.expect(ui.Created, "push")

		// The proxy is for strays: the emulator refuses what is meant for another host.
		env := map[string]string{"CLOUDSDK_PYTHON": peerSetting(t, "CLOUDSDK_PYTHON"), "HTTP_PROXY": c.URL(), "HTTPS_PROXY": c.URL(), "NO_PROXY": "127.0.0.1"}
		maps.Copy(env, c.Env())
		colleague := newProject(t, env, source("hotfix"))
		gcloud := func(args ...string) string {
			t.Helper()
			return colleague.peer("gcloud", append([]string{"--quiet", "functions"}, args...)...)
		}

		fields := map[int]string{
			1: "name,status,runtime,entryPoint,timeout,environmentVariables.TABLE,httpsTrigger.url",
			2: "name,state,buildConfig.runtime,buildConfig.entryPoint,serviceConfig.timeoutSeconds,serviceConfig.environmentVariables.TABLE,url",
		}[generation]
		described := strings.Fields(gcloud("describe", "api", "--format", "value("+fields+")"))
		equal(t, "description", described, []string{created.ID, "ACTIVE", "nodejs22", "handler", map[int]string{1: "45s", 2: "45"}[generation], "orders", created.URL})
		_, rows, _ := strings.Cut(gcloud("list"), "\n")
		equal(t, "list", strings.Join(strings.Fields(rows), " "), fmt.Sprintf("api ACTIVE HTTP Trigger us-central1 %s gen", map[int]string{1: "1st", 2: "2nd"}[generation]))

		gcloud("deploy", "api", "--source", ".")
		c.take()
		contains(t, p.expect(ui.Drifted, "push").Reason, "index.js")
		c.wrote()

		// The same files are no change, though gcloud zipped them.
		p.answer("hotfix")
		p.expect(ui.Unchanged, "push")
		c.wrote()
		p.answer("B")
		p.expect(ui.Updated, "push")
		equal(t, "code", c.googleCode(generation, "api"), source("B"))
	})
}
