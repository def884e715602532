package gcp_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/deployer"
)

func (c *cloud) releases() (function, deployer.Releases) {
	c.Helper()
	f, _ := c.observe(spec(2))
	r, err := f.Releases(c.Context())
	c.must(err)
	return f, r
}

func (c *cloud) setAlias(name string, routes ...deployer.Route) error {
	c.Helper()
	f, r := c.releases()
	alias, _ := r.Alias(name)
	alias.Routes = routes
	return f.SetAlias(c.Context(), alias)
}

func (c *cloud) wantAlias(name string, routes ...deployer.Route) {
	c.Helper()
	_, r := c.releases()
	if alias, _ := r.Alias(name); !slices.Equal(alias.Routes, routes) || alias.URL == "" {
		c.Errorf("%s = %+v, want %v", name, alias, routes)
	}
}

func share(version string, percent float64) deployer.Route {
	return deployer.Route{Version: version, Percent: percent}
}

func all(version string) deployer.Route { return share(version, 100) }

func TestADeployUnderAPinSaysThatItServesNothing(t *testing.T) {
	c := newCloud(t)
	one := c.push(spec(2), c.code("one")).Version
	c.wantAlias("traffic", all(deployer.Latest))
	c.must(c.setAlias("traffic", all(one)))
	c.must(c.setAlias("stable", all(one)))

	two := c.push(spec(2), c.code("two"))
	if two.Share != "0%" {
		t.Errorf("share = %q", two.Share)
	}
	c.wantAlias("traffic", all(one))
	c.wantAlias("stable", all(one))

	c.must(c.setAlias("traffic", share(one, 40), share(two.Version, 60)))
	c.wantAlias("traffic", share(one, 40), share(two.Version, 60))
	if _, seen := c.observe(spec(2)); seen.Share != "60%" {
		t.Errorf("share = %q", seen.Share)
	}

	c.must(c.setAlias("traffic", all(deployer.Latest)))
	if _, seen := c.observe(spec(2)); seen.Share != "" || seen.Version != two.Version {
		t.Errorf("after moving the traffic: %+v", seen)
	}
}

func TestATagThatAlsoCarriesTrafficKeepsBoth(t *testing.T) {
	c := newCloud(t)
	one, two := c.push(spec(2), c.code("one")).Version, c.push(spec(2), c.code("two")).Version
	c.rest(http.MethodPatch, "/v2/"+location+"/services/thumbs?updateMask=traffic", `{"traffic":[
		{"type":"TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION","revision":"`+one+`","percent":90,"tag":"stable"},
		{"type":"TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST","percent":10,"tag":"canary"}]}`)
	c.must(c.setAlias("stable", all(two)))
	c.wantAlias("traffic", share(one, 90), share(deployer.Latest, 10))
	c.wantAlias("stable", all(two))
	c.wantAlias("canary", all(deployer.Latest))
}

func TestWhatCloudRunCannotDoIsRefusedBeforeAnyWrite(t *testing.T) {
	c := newCloud(t)
	one, two := c.push(spec(2), c.code("one")).Version, c.push(spec(2), c.code("two")).Version
	c.must(c.setAlias("stable", all(one)))
	c.failNextDeploy("Container Healthcheck failed")
	_, err := c.tryPush(spec(2), c.code("crashes"))
	c.wantError(err, "Healthcheck")
	f, r := c.releases()
	if !r.Versions[0].Failed || r.Versions[0].Number != 3 || r.Current != two {
		t.Fatalf("releases = %+v", r)
	}
	calls := c.during(func() {
		c.wantError(c.setAlias("live", share(one, 90), share(two, 10)), "put weights on the alias traffic")
		c.wantError(c.setAlias("traffic", share(one, 99.5), share(two, 0.5)), "whole percents")
		c.wantError(c.setAlias("live", all("thumbs-00009-abc")), "no revision")
		c.wantError(c.setAlias("live", all(r.Versions[0].ID)), "not ready")
		c.wantError(c.setAlias("MASTER-119", all(one)), "lower-case")
		c.wantError(c.setAlias(strings.Repeat("a", 41), all(one)), "too long")
		c.wantError(f.RemoveAlias(t.Context(), "traffic"), "cannot be removed")
		c.wantError(f.RemoveAlias(t.Context(), "absent"), "no alias")
		c.wantError(f.DeleteVersion(t.Context(), one), "the alias stable")
		c.wantError(f.DeleteVersion(t.Context(), ""), "not a revision")
	})
	if slices.ContainsFunc(calls, func(c call) bool { return c.write }) {
		t.Errorf("calls = %v, want no write", calls)
	}
	if err := f.Download(t.Context(), r.Versions[2].Code, io.Discard); !errors.Is(err, deployer.ErrNoDownload) {
		t.Errorf("downloading an old revision: %v, want ErrNoDownload", err)
	}
}

func TestGenerationOneHasOneVersionAndNoAliases(t *testing.T) {
	c := newCloud(t)
	c.push(spec(1), c.code("one"))
	c.push(spec(1), c.code("two"))
	f, r := c.releases()
	if len(r.Versions) != 1 || r.Current != "2" || len(r.Aliases) > 0 {
		t.Errorf("releases = %+v", r)
	}
	c.wantError(f.CheckAlias("live"), "generation 1 has no aliases")
}
