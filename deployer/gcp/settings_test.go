package gcp_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

func withEverySetting(generation int) deployer.Spec {
	s := spec(generation)
	s.Settings.Description, s.Settings.Timeout = new("Thumbnails"), new(29500*time.Millisecond)
	s.Settings.Memory = &deployer.Size{Megabytes: 2048, Binary: true}
	s.Settings.Env = deployer.Env{"TABLE": new("orders"), "EMPTY": new(""), "LOG_EXECUTION_ID": nil}
	s.Settings.GCP = deployer.GCPSettings{
		Generation: generation, ServiceAccount: new("thumbs@local.iam.gserviceaccount.com"),
		MinInstances: new(int64(1)), MaxInstances: new(int64(7)), Concurrency: new(int64(4)), CPU: new("2"),
		Ingress: new(deployer.IngressInternalAndGCLB), BuildEnv: deployer.Env{"GOOGLE_NODE_RUN_SCRIPTS": new("")},
		Secrets: deployer.Env{"KEY": new("api-key:3"), "NEWEST": new("api-key"), "FAR": new("projects/other/secrets/db/versions/1")},
		Labels:  deployer.Env{"team": new("media"), "flag": new("")}, VPCConnector: new("inner"), VPCEgress: new(deployer.EgressAll),
	}
	return s
}

func withEverySettingCleared(generation int) deployer.Spec {
	s := spec(generation)
	s.Settings.Handler, s.Settings.Description, s.Settings.Timeout, s.Settings.Memory = new(""), new(""), new(time.Duration(0)), &deployer.Size{}
	s.Settings.Env = deployer.Env{"TABLE": nil, "EMPTY": nil}
	s.Settings.GCP = deployer.GCPSettings{
		Generation: generation, ServiceAccount: new(""),
		MinInstances: new(int64(0)), MaxInstances: new(int64(0)), Concurrency: new(int64(0)), CPU: new(""),
		Ingress: new(deployer.Ingress("")), BuildEnv: deployer.Env{"GOOGLE_NODE_RUN_SCRIPTS": nil},
		Secrets: deployer.Env{"KEY": nil, "NEWEST": nil, "FAR": nil},
		Labels:  deployer.Env{"team": nil, "flag": nil}, VPCConnector: new(""),
	}
	return s
}

func keys(differences []deployer.Difference) string {
	var keys []string
	for _, d := range differences {
		keys = append(keys, d.Key)
	}
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

func TestEverySettingHoldsAfterOnePush(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		set, cleared, code := withEverySetting(generation), withEverySettingCleared(generation), c.code("one")
		want := "build_env.GOOGLE_NODE_RUN_SCRIPTS concurrency cpu description env.EMPTY env.TABLE handler ingress labels.flag labels.team max_instances memory " +
			"min_instances secrets.FAR secrets.KEY secrets.NEWEST service_account timeout vpc_connector"
		if generation == 1 {
			want = strings.Replace(want, " concurrency cpu", "", 1)
		}
		for i, s := range []deployer.Spec{set, cleared, set} {
			if _, before := c.observe(s); i > 0 && strings.TrimSuffix(keys(before.Differences), " vpc_egress") != want {
				c.Errorf("before push %d, these differ: %s\nwant: %s", i, keys(before.Differences), want)
			}
			c.push(s, code)
			if _, after := c.observe(s); len(after.Differences) > 0 {
				c.Errorf("after push %d, these still differ: %v", i, after.Differences)
			}
		}
	})
}

func TestAmountsCompareByValue(t *testing.T) {
	c := newCloud(t)
	s := withEverySetting(2)
	c.push(s, c.code("one"))
	c.rest(http.MethodPatch, resource(2)+"?updateMask=serviceConfig.availableMemory,serviceConfig.availableCpu", `{"serviceConfig":{"availableMemory":"2Gi","availableCpu":"2"}}`)
	s.Settings.GCP.CPU = new("2000m")
	if _, seen := c.observe(s); len(seen.Differences) > 0 {
		t.Errorf("differences = %v", seen.Differences)
	}
	s.Settings.Memory.Binary = false
	if _, seen := c.observe(s); keys(seen.Differences) != "memory" {
		t.Errorf("differences between 2048M and 2Gi = %v", seen.Differences)
	}
	if seen := c.push(s, c.code("one")); len(seen.Differences) > 0 {
		t.Errorf("changing memory lost the declared CPU: %v", seen.Differences)
	}
}

func TestOnePatchNamesExactlyWhatChanges(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(withEverySetting(generation), c.code("one"))
		c.rest(http.MethodPatch, resource(generation)+"?updateMask=labels", `{"labels":{"team":"media","flag":""}}`)
		s := deployer.Spec{Name: "thumbs", Settings: deployer.Settings{Description: new("Thumbnails"), Env: deployer.Env{"ADDED": new("1")}}}
		calls := updates(c.during(func() { c.push(s, c.code("two")) }))
		want := map[int]string{1: "labels,sourceUploadUrl,environmentVariables", 2: "labels,buildConfig.source,serviceConfig.environmentVariables"}[generation]
		if len(calls) != 1 || calls[0].mask != want {
			c.Errorf("updates = %v, want one of %s", calls, want)
		}
		if _, seen := c.observe(withEverySetting(generation)); len(seen.Differences) > 0 {
			c.Errorf("undeclared settings changed: %v", seen.Differences)
		}
		if !strings.Contains(c.rest(http.MethodGet, resource(generation), ""), `"team":"media"`) {
			c.Error("another tool's label is gone")
		}
	})
}

func TestCodeOnlyChangesNoSetting(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		s := withEverySetting(generation)
		s.CodeOnly = true
		calls := updates(c.during(func() { c.push(s, c.code("two")) }))
		if want := map[int]string{1: "labels,sourceUploadUrl", 2: "labels,buildConfig.source"}[generation]; len(calls) != 1 || calls[0].mask != want {
			c.Errorf("updates = %v, want one of %s", calls, want)
		}
	})
}

func TestChangingASettingRebuildsTheRightCode(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		s, code := spec(generation), c.code("ours")
		s.Bucket, s.Settings.GCP.Object = "sources", "thumbs.zip"
		c.push(s, code)
		c.putObject("sources", "thumbs.zip", c.zip(c.code("never deployed")))
		s.Settings.Description = new("changed")
		f, base := c.observe(s)
		d := deployment(base, code)
		d.Code = false
		calls := c.during(func() {
			_, err := f.Deploy(c.Context(), d)
			c.must(err)
		})
		c.wantDeployed(s, code)
		if generation != 1 && len(uploads(calls)) > 0 {
			c.Errorf("calls = %v, want no upload", calls)
		}
	})
}

func TestATriggerIsSetOnCreatingAndThenOnlyReported(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		for name, trigger := range map[string]deployer.Trigger{
			"http": {}, "topic jobs": {Topic: "jobs"}, "bucket uploads with retry": {Bucket: "gs://uploads", Retry: true},
			"google.cloud.firestore.document.v1.created document=users/{id}": {Event: &deployer.Event{
				Type: "google.cloud.firestore.document.v1.created", Filters: map[string]string{"database": "(default)", "document": "users/{id}"}, Region: "nam5",
			}},
		} {
			s := spec(generation)
			s.Name, s.Settings.GCP.Trigger = name[:4], &trigger
			if seen := c.push(s, c.code("one")); len(seen.Warnings) > 0 {
				c.Errorf("%s: warnings = %q", name, seen.Warnings)
			}
			if generation == onRun && name == "http" { // there it can still get one
				continue
			}
			s.Settings.GCP.Trigger = &deployer.Trigger{Topic: "other"}
			seen := c.push(s, c.code("two"))
			if len(seen.Warnings) != 1 || !strings.Contains(seen.Warnings[0], "the trigger is "+name+", not topic other") {
				c.Errorf("%s: warnings = %q", name, seen.Warnings)
			}
		}
	})
}
