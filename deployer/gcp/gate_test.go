package gcp_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

// answerAtTags stands in for the function at any tag's address, and echoes the request.
func (c *cloud) answerAtTags(method string) {
	c.on(method, "---thumbs", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, path, _ := strings.Cut(r.URL.RequestURI(), "---thumbs")
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, path, " ", r.Header.Get("X-Trial"), " ", string(body))
	})
}

func TestARevisionIsHeldBackCalledAndThenReleased(t *testing.T) {
	t.Parallel()
	eitherOutcome(t, []int{2, onRun}, func(c *cloud, generation int) {
		s := spec(generation)
		old := c.push(s, c.code("old")).Version
		_, r := c.releases()
		pin := r.Aliases[0]
		pin.Routes, pin.Note = []deployer.Route{all(old)}, "held"
		f, base := c.observe(s)
		c.must(f.SetAlias(c.Context(), pin))
		seen, err := f.Deploy(c.Context(), deployment(base, c.code("new"))) // a move of traffic does not make base stale
		c.must(err)
		if seen.Version == old || seen.Share != "0%" {
			c.Fatalf("deployed %+v", seen)
		}

		c.answerAtTags(http.MethodPut)
		got, err := f.Call(c.Context(), deployer.Call{
			Version: seen.Version, Method: http.MethodPut, Path: "/health?deep=1", Header: http.Header{"x-trial": {"yes"}}, Payload: []byte("{}"),
		})
		c.must(err)
		if string(got.Body) != "/health?deep=1 yes {}" || got.Status != http.StatusTeapot || got.Version != seen.Version {
			c.Errorf("response = %+v, with %s", got, got.Body)
		}
		if _, r = c.releases(); len(c.service().Traffic) != 1 || r.Aliases[0].Note != "held" || r.Aliases[0].String() != old || r.Current != seen.Version {
			c.Errorf("after the call: %+v", r)
		}
	})
}

func TestATemporaryTagThatWasLeftBehindIsHiddenAndGoesWithTheNextMove(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	one, two := c.push(spec(2), c.code("one")).Version, c.push(spec(2), c.code("two")).Version
	c.on(http.MethodPost, "---thumbs", func(http.ResponseWriter, *http.Request, http.Handler) {
		c.on(http.MethodPatch, "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(w, http.StatusForbidden, "no") })
	})
	f, _ := c.observe(spec(2))
	_, err := f.Call(t.Context(), deployer.Call{Version: one})
	c.must(err)
	c.behave()
	if _, r := c.releases(); len(r.Aliases) != 1 || len(c.service().Traffic) != 2 {
		t.Errorf("aliases = %+v", r.Aliases)
	}
	c.must(c.setAlias("traffic", all(two)))
	if service := c.service(); len(service.Traffic) != 1 || len(service.Annotations) > 0 {
		t.Errorf("the service has %d targets, and the annotations %v", len(service.Traffic), service.Annotations)
	}
}

func TestAMoveThatCloudRunDidNotCarryOutDoesNotShowAsDone(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	one := c.push(spec(2), c.code("one")).Version
	c.push(spec(2), c.code("two"))
	c.on(http.MethodPatch, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		c.behave()
		c.rest(http.MethodDelete, servicePath+"/revisions/"+one, "")
		next.ServeHTTP(w, r)
	})
	c.wantError(c.setAlias("traffic", all(one)), "the traffic did not move", "does not exist")
	c.wantAlias("traffic", all(deployer.Latest))
	if _, seen := c.observe(spec(2)); !strings.Contains(strings.Join(seen.Warnings, ""), "did not carry out") {
		t.Errorf("warnings = %q", seen.Warnings)
	}
	c.must(c.setAlias("live", all(deployer.Latest)))
}

func TestHealthCountsOneRevisionsRequestsAndReadsAlerts(t *testing.T) {
	t.Parallel()
	c, s := newCloud(t), spec(2)
	s.Settings.Runtime = new("dotnet8") // the local cloud cannot run it, so every request is a 5xx
	idle, called := c.push(s, c.code("one")).Version, c.push(s, c.code("two")).Version
	for name, threshold := range map[string]int{"errors": 1, "flood": 100} {
		c.rest(http.MethodPost, "/v3/projects/local/alertPolicies", fmt.Sprintf(`{"displayName":%q,"conditions":[{"conditionThreshold":
			{"filter":"metric.type=\"run.googleapis.com/request_count\"","comparison":"COMPARISON_GT","thresholdValue":%d}}]}`, name, threshold))
	}
	f, _ := c.observe(s)
	call := func() {
		_, err := f.Call(t.Context(), deployer.Call{})
		c.must(err)
	}
	call()
	since := time.Now()
	call()
	call()
	for version, want := range map[string]int64{idle: 0, called: 2} {
		h, err := f.Health(t.Context(), deployer.HealthQuery{Version: version, Since: since, Alarms: []string{"errors", "flood"}})
		if c.must(err); h.Calls != want || h.Errors != want || h.Delay != 0 || !slices.Equal(h.Firing, []string{"errors"}) {
			t.Errorf("the health of %s is %+v", version, h)
		}
	}
	_, err := f.Health(t.Context(), deployer.HealthQuery{Version: called, Since: since, Alarms: []string{"mistyped"}})
	c.wantError(err, `no alerting policy "mistyped"`)

	c.on(http.MethodGet, "/metricDescriptors/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, `{"metadata":{"samplePeriod":"60s","ingestDelay":"180s"}}`)
	})
	if h, err := f.Health(t.Context(), deployer.HealthQuery{Version: called, Since: since}); err != nil || h.Delay != 4*time.Minute {
		t.Errorf("with late metrics: %+v, %v", h, err)
	}
}

func TestASandboxCopiesSettingsButNoTriggerAccessOrObject(t *testing.T) {
	t.Parallel()
	everyGeneration(t, func(c *cloud, generation int) {
		s, code := withEverySetting(generation), c.code("real")
		s.Bucket, s.Settings.GCP.Object, s.Settings.GCP.Public = "sources", "thumbs.zip", true
		if generation != 1 {
			s.Settings.GCP.Trigger = &deployer.Trigger{Topic: "jobs"}
		}
		c.pushWith(s, code, recorded("real"))

		bare := deployer.Spec{Name: "thumbs", Sandbox: "carol", CodeOnly: true, Bucket: s.Bucket}
		bare.Settings.GCP = deployer.GCPSettings{Object: "thumbs.zip", Public: true, Trigger: s.Settings.GCP.Trigger}
		calls := c.during(func() { c.push(bare, c.code("trial")) })
		if slices.ContainsFunc(calls, func(c call) bool {
			return strings.Contains(c.permission, "setIamPolicy") || c.permission == "eventarc.triggers.create"
		}) {
			c.Errorf("calls = %v", calls)
		}
		if copied := c.rest(http.MethodGet, resource(generation)+"-sbx-carol", ""); strings.Contains(copied, "eventTrigger") {
			c.Errorf("the sandbox is %s", copied)
		}
		c.wantDeployed(s, code)
		s.Sandbox = "carol"
		if _, seen := c.observe(s); len(seen.Differences) > 0 || seen.Record != nil {
			c.Errorf("the sandbox differs in %v, and has the record %v", seen.Differences, seen.Record)
		}
	})
}

func TestWhatCloudRunWouldRefuseIsRefusedBeforeTheUpload(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	sized := func(megabytes int64, cpu *string, concurrency *int64) deployer.Spec {
		s := spec(2)
		s.Settings.Memory, s.Settings.GCP.CPU, s.Settings.GCP.Concurrency = &deployer.Size{Megabytes: megabytes}, cpu, concurrency
		return s
	}
	code := c.code("one")
	for advice, s := range map[string]deployer.Spec{
		`set "cpu: 1", or "concurrency: 1"`: sized(256, nil, new(int64(8))),
		`set "cpu: 4"`:                      sized(16384, new("2"), nil),
		`set "cpu: 1"`:                      sized(2048, new("3"), nil),
		"from 128Mi to 32Gi":                sized(64, nil, nil),
	} {
		calls := c.during(func() {
			_, err := c.tryPush(s, code)
			c.wantError(err, advice)
		})
		if len(uploads(calls)) > 0 {
			t.Errorf("calls = %v", calls)
		}
	}
	for _, megabytes := range []int64{128, 8192, 16384, 256} { // the CPU follows
		if seen := c.push(sized(megabytes, nil, nil), code); len(seen.Differences) > 0 {
			t.Errorf("at %d MB: %v", megabytes, seen.Differences)
		}
	}
}
