//go:build peers

package e2e_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// gcloudUser is a folder in which gcloud reaches the emulator. As its proxy, the emulator
// also gets the requests for Cloud Run's regional names, and refuses any stray ones.
func (c *cloud) gcloudUser(content files) *project {
	env := map[string]string{"CLOUDSDK_PYTHON": peerSetting(c.t, "CLOUDSDK_PYTHON"), "HTTP_PROXY": c.URL(), "HTTPS_PROXY": c.URL(), "NO_PROXY": "127.0.0.1"}
	maps.Copy(env, c.Env())
	return newProject(c.t, env, content)
}

func (p *project) gcloud(args ...string) string {
	p.t.Helper()
	return p.peer("gcloud", append([]string{"--quiet"}, args...)...)
}

var deployToRun = strings.Fields("run deploy api --source . --function handler --base-image nodejs22")

func TestAFunctionThatGcloudRunMadeIsAdoptedUpdatedAndRolledBack(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	colleague := c.gcloudUser(source("theirs"))
	colleague.gcloud(append(deployToRun, "--set-env-vars", "KEPT=yes", "--allow-unauthenticated")...)
	describe := func() []string {
		const fields = "status.url,status.latestReadyRevisionName,status.traffic[0].revisionName,spec.template.spec.timeoutSeconds,spec.template.spec.containers[0].env[0].value"
		return strings.Fields(colleague.gcloud("run", "services", "describe", "api", "--format", "value("+fields+")"))
	}

	p := c.project(nil)
	p.run(0, "init", "--from-gcp", "api", "--region", "us-central1", "--download")
	equal(t, "downloaded code", p.read("api/index.js"), source("theirs")["index.js"])
	p.expect(ui.Unchanged, "push")

	p.substitute("fnwatch.yaml", "code_only: true", "timeout: 45")
	p.answer("ours")
	ours := p.expect(ui.Updated, "push")
	equal(t, "description", describe(), []string{ours.URL, ours.Version, ours.Version, "45", "yes"})

	back := p.expect(ui.Updated, "rollback", "api")
	equal(t, "description", describe(), []string{ours.URL, back.Version, back.Version, "45", "yes"})
	equal(t, "code", c.witness(onRun).look().serving.shipment.code, treeDigest(source("theirs")))
}

func TestGcloudRunDeployOverGenerationTwoIsDrift(t *testing.T) {
	c, p := released(t, googleConfig(2))
	p.expect(ui.Created, "push")
	c.gcloudUser(source("hotfix")).gcloud(deployToRun...)
	contains(t, p.expect(ui.Drifted, "push").Reason, "index.js")
	p.expect(ui.Updated, "push", "--force")
	p.expect(ui.Unchanged, "push")
}

func TestGcloudSeesWhatFnwatchDeployedAndItsOwnDeployIsDrift(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		c, p := released(t, googleConfig(generation)+"    timeout: 45\n    env: {TABLE: orders}\n")
		created := p.expect(ui.Created, "push")

		colleague := c.gcloudUser(source("hotfix"))
		gcloud := func(args ...string) string {
			t.Helper()
			return colleague.gcloud(append([]string{"functions"}, args...)...)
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
