//go:build peers

package gcp_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestANodeFunctionAnswersAndItsLogIsRead(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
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
