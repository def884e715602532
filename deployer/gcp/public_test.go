package gcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestAFailedFirstBuildIsMendedInPlaceAndStillMadePublic(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		s := spec(generation)
		s.Settings.GCP.Public = true
		c.failNextDeploy("syntax error")
		_, err := c.tryPush(s, c.code("broken"))
		c.wantError(err, "syntax error")
		f, seen := c.observe(s)
		if r, err := f.Releases(c.Context()); seen.Failure == "" || err != nil || r.Current != "" {
			c.Fatalf("failure = %q; releases = %+v, %v", seen.Failure, r, err)
		}
		if calls := c.during(func() { c.push(s, c.code("fixed")) }); len(updates(calls)) != 1 {
			c.Errorf("calls = %v, want one update", calls)
		}
		if !c.isPublic(generation) {
			c.Error("the function is not public")
		}
	})
}

func policyPath(generation int) string {
	if generation == 1 {
		return resource(1)
	}
	return "/v2/" + location + "/services/thumbs"
}

func (c *cloud) isPublic(generation int) bool {
	return strings.Contains(c.rest(http.MethodGet, policyPath(generation)+":getIamPolicy", ""), "allUsers")
}

func TestAFunctionIsPublicOnlyIfCreatedSo(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		if c.isPublic(generation) {
			c.Error("the function is public, unasked")
		}
	})
}

func TestPublicGivesTheSameResultWhateverTheHistory(t *testing.T) {
	for deploys := range 3 {
		everyGeneration(t, func(c *cloud, generation int) {
			s := spec(generation)
			for i := range deploys {
				c.push(s, c.code(fmt.Sprint(i)))
			}
			s.Settings.GCP.Public = true
			if seen := c.push(s, c.code("one")); !c.isPublic(generation) || len(seen.Differences) > 0 {
				c.Errorf("after %d private deploys it is not public: %+v", deploys, seen)
			}
		})
	}
}

func TestAFunctionThatSomebodyClosedOpensOnlyWithForce(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		s := spec(generation)
		s.Settings.GCP.Public = true
		c.pushWith(s, c.code("one"), recorded("one"))
		c.rest(http.MethodPost, policyPath(generation)+":setIamPolicy", `{"policy":{}}`)
		if _, seen := c.observe(s); keys(seen.Differences) != "public" || seen.Untouched {
			c.Errorf("once closed: %+v", seen)
		}
		_, err := c.tryPush(s, c.code("two"))
		if c.wantError(err, "restricted who may call", "--force"); c.isPublic(generation) {
			c.Error("a push opened it again")
		}
		if c.pushWith(s, c.code("two"), func(d *deployer.Deployment) { d.Force = true }); !c.isPublic(generation) {
			c.Error("force did not open it")
		}
	})
}

func TestTheNextRunPicksUpAfterCtrlC(t *testing.T) {
	for _, generation := range []int{1, 2} {
		c := newSlowCloud(t, time.Minute)
		s, code := spec(generation), c.code("one")
		s.Settings.GCP.Public = true
		f, base := c.observe(s)
		ctx, interrupt := context.WithCancel(t.Context())
		d := deployment(base, code)
		d.Progress = func(p deployer.Progress) {
			if p.Stage == "build" {
				interrupt()
			}
		}
		if _, err := f.Deploy(ctx, d); !errors.Is(err, context.Canceled) {
			t.Fatalf("error = %v, want the interruption", err)
		}

		c.restart()
		f, base = c.observe(s)
		if _, err := f.Deploy(t.Context(), deployment(base, code)); base.Busy == "" || !errors.Is(err, deployer.ErrChanged) {
			t.Fatalf("busy = %q, and a deploy meanwhile gave %v", base.Busy, err)
		}

		c.advance(time.Minute)
		c.wantDeployed(s, code)
		f, base = c.observe(s)
		d = deployment(base, code)
		d.Code = false
		calls := c.during(func() {
			_, err := f.Deploy(t.Context(), d)
			c.must(err)
		})
		if _, after := c.observe(s); base.Unfinished == "" || after.Unfinished != "" || !c.isPublic(generation) || len(updates(calls)) > 0 {
			t.Errorf("unfinished = %q, then %q, by the calls %v", base.Unfinished, after.Unfinished, calls)
		}
	}
}
