//go:build peers

package gcp_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestANodeFunctionAnswersAndItsLogIsRead(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		start := time.Now()
		version := c.push(spec(generation), c.code("hello")).Version
		f, _ := c.observe(spec(generation))
		got, err := f.Invoke(c.Context(), "", []byte("{}"))
		if err != nil || string(got.Body) != "hello" || got.Failure != "" || got.Version != version {
			c.Fatalf("response = %s from %q, with failure %q: %v", got.Body, got.Version, got.Failure, err)
		}
		logged := func(since time.Time) bool {
			entries, err := c.provider.Logs(c.Context(), []deployer.Function{f}, since)
			c.must(err)
			return slices.ContainsFunc(entries, func(e deployer.LogEntry) bool { return e.Message == "called" && e.Target == f.Target() })
		}
		if !logged(start) || logged(start.Add(time.Hour)) {
			c.Error("the function's line is not in the log at its time")
		}
	})
}

func TestARevisionWithNoTrafficAnswersAndIsCounted(t *testing.T) {
	eitherOutcome(t, []int{2, onRun}, func(c *cloud, generation int) {
		start := time.Now()
		c.must(c.setAlias(deployer.Traffic, all(c.push(spec(generation), c.code("old")).Version)))
		version := c.push(spec(generation), c.code("new")).Version
		f, _ := c.observe(spec(generation))
		got, err := f.Call(c.Context(), deployer.Call{Version: version, Method: "GET", Path: "/health", Logs: true})
		if err != nil || string(got.Body) != "new" || got.Status != 200 || !strings.Contains(got.Logs, "called") {
			c.Errorf("response = %+v, with %s: %v", got, got.Body, err)
		}
		if h, err := f.Health(c.Context(), deployer.HealthQuery{Version: version, Since: start}); err != nil || h.Calls != 1 || h.Errors != 0 {
			c.Errorf("health = %+v, %v", h, err)
		}
		if got, err := f.Call(c.Context(), deployer.Call{}); err != nil || string(got.Body) != "old" {
			c.Errorf("the main URL answered %s, %v", got.Body, err)
		}
	})
}
