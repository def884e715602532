package gcp_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestUntouchedLastsUntilAnotherDeployWorks(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{1, 2, onRun}, func(c *cloud, generation int) {
		s := spec(generation)
		want := func(when, word string, untouched bool) {
			c.Helper()
			if _, seen := c.observe(s); seen.Record["word"] != word || seen.Untouched != untouched {
				c.Errorf("%s: the record is %v, and untouched is %t", when, seen.Record, seen.Untouched)
			}
		}
		c.pushWith(s, c.code("one"), recorded("one"))
		want("after creating", "one", true)

		c.failNextDeploy("syntax error")
		_, err := c.tryPush(s, c.code("broken"))
		c.wantError(err, "syntax error")
		want("after a failed build", "one", true)

		c.deployAsGcloud(generation, c.code("theirs"))
		want("after gcloud's deploy", "one", false)

		c.pushWith(s, c.code("two"), recorded("two"))
		want("after ours", "two", true)
		c.push(s, c.code("three"))
		want("after a deploy with no record", "two", false)
	})
}

func TestARecordThatDoesNotFitIsLeftOut(t *testing.T) {
	t.Parallel()
	c, s := newCloud(t), spec(2)
	s.Settings.GCP.Labels = deployer.Env{}
	for i := range 61 {
		s.Settings.GCP.Labels[fmt.Sprint("label", i)] = new("x")
	}
	if seen := c.pushWith(s, c.code("one"), recorded("one")); !seen.RecordDenied || seen.Record != nil {
		t.Errorf("observed %+v", seen)
	}
}

func TestARevisionThatCrashesAtStartNeverReadsAsDeployed(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{2, onRun}, func(c *cloud, generation int) {
		s, good := spec(generation), c.code("good")
		before := c.push(s, good)
		c.failNextDeploy("Container Healthcheck failed")
		_, err := c.tryPush(s, c.code("crashes"))
		c.wantError(err, "Healthcheck")
		if _, seen := c.observe(s); seen.Failure == "" && seen.Code != before.Code {
			c.Errorf("it reads as working, with other code: %+v", seen)
		}
		c.wantDeployed(s, good)
		if seen := c.push(s, c.code("fixed")); seen.Failure != "" {
			c.Errorf("once fixed: %+v", seen)
		}
	})
}

func TestADeployThroughCloudRunOverGenerationTwoIsSeen(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{2}, func(c *cloud, _ int) {
		code, theirs := c.code("ours"), c.code("theirs")
		ours := c.pushWith(spec(2), code, recorded("ours"))
		c.deployAsGcloud(onRun, theirs)
		if _, seen := c.observe(spec(2)); seen.Code == ours.Code || seen.Revision == ours.Revision || seen.Untouched || seen.Failure != "" {
			c.Errorf("observed %+v", seen)
		}
		c.wantDeployed(spec(2), theirs)
		c.pushWith(spec(2), code, recorded("again"))
		c.wantDeployed(spec(2), code)
	})
}

func TestAnEditInTheConsoleIsSeenAndKept(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{2, onRun}, func(c *cloud, generation int) {
		s, code := spec(generation), c.code("one")
		s.Settings.Memory = &deployer.Size{Megabytes: 256, Binary: true}
		c.push(s, code)
		c.editInRun(func(service *run.GoogleCloudRunV2Service) {
			container := service.Template.Containers[0]
			container.Resources.Limits["memory"] = "0.5Gi"
			container.Env = append(container.Env, &run.GoogleCloudRunV2EnvVar{Name: "HOTFIX", Value: "on"})
		})
		if _, seen := c.observe(s); len(seen.Differences) != 1 || seen.Differences[0].From != "512Mi" || seen.Declared["memory"] != "256Mi" {
			c.Errorf("differences = %v, of %v", seen.Differences, seen.Declared)
		}
		c.wantDeployed(s, code)
		s.Settings.Memory = nil
		c.push(s, c.code("two"))
		s.Settings.Env = deployer.Env{"HOTFIX": new("on")}
		if _, seen := c.observe(s); len(seen.Differences) > 0 {
			c.Errorf("a push lost %v", seen.Differences)
		}
	})
}

func TestAnImageFromElsewhereIsNotTakenForTheOldSource(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{2, onRun}, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		c.editInRun(func(service *run.GoogleCloudRunV2Service) {
			service.Template.Containers[0].Image = "us-central1-docker.pkg.dev/local/theirs/by-hand"
		})
		f, seen := c.observe(spec(generation))
		c.wantError(f.Download(c.Context(), seen.Code, io.Discard), "whose source Cloud Run does not name")
	})
}

func TestAFailedCreateGetsItsTriggerAndSettingsOnTheNextTry(t *testing.T) {
	t.Parallel()
	s := spec(2)
	s.Settings.GCP.Trigger, s.Settings.GCP.ServiceAccount = &deployer.Trigger{Topic: "jobs"}, new("thumbs@local.iam.gserviceaccount.com")
	failOnce := func(c *cloud) {
		c.failNextDeploy("syntax error")
		_, err := c.tryPush(s, c.code("broken"))
		c.wantError(err, "syntax error")
	}
	c := newCloud(t)
	failOnce(c)
	seen := c.pushWith(s, c.code("fixed"), func(d *deployer.Deployment) { d.Settings = false })
	fn := decode[struct {
		EventTrigger struct{ ServiceAccountEmail string }
	}](c, c.rest(http.MethodGet, resource(2), ""))
	if len(seen.Warnings)+len(seen.Differences) > 0 || fn.EventTrigger.ServiceAccountEmail != *s.Settings.GCP.ServiceAccount {
		t.Errorf("observed %+v, with %+v", seen, fn)
	}

	c = startCloud(t, 0, true)
	failOnce(c)
	_, err := c.tryPush(s, c.code("fixed"))
	c.wantError(err, "gcloud functions delete thumbs")
}

func TestContainerRegistryIsLeftBehind(t *testing.T) {
	t.Parallel()
	c := startCloud(t, 0, true)
	c.putObject("theirs", "source.zip", c.zip(c.code("old")))
	c.rest(http.MethodPost, "/v1/"+location+"/functions", `{"name":"`+location+`/functions/thumbs","runtime":"nodejs22",
		"httpsTrigger":{},"sourceArchiveUrl":"gs://theirs/source.zip","dockerRegistry":"CONTAINER_REGISTRY"}`)
	c.push(spec(1), c.code("new"))
	if fn := decode[struct{ DockerRegistry string }](c, c.rest(http.MethodGet, resource(1), "")); fn.DockerRegistry != "ARTIFACT_REGISTRY" {
		t.Errorf("the registry is %s", fn.DockerRegistry)
	}
}
