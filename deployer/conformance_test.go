package deployer_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
)

// backEnd is one kind of function that fnwatch deploys.
type backEnd struct {
	name     string
	connect  func(endpoint, secret string) deployer.Provider
	settings deployer.Settings
	aliases  bool
	// weighted is an alias that can split its traffic.
	weighted string
	// runs is whether node alone can run its functions.
	runs bool
}

func backEnds() []backEnd {
	amazon := func(endpoint, secret string) deployer.Provider {
		return aws.New(aws.Options{Local: &aws.Local{Endpoint: endpoint, Secret: secret}})
	}
	google := func(endpoint, secret string) deployer.Provider {
		return gcp.New(gcp.Options{Local: &gcp.Local{Endpoint: endpoint, Secret: secret}})
	}
	generation := func(n int) deployer.Settings {
		return deployer.Settings{Runtime: new("nodejs22"), Handler: new("handler"), GCP: deployer.GCPSettings{Generation: n, Trigger: &deployer.Trigger{}}}
	}
	return []backEnd{
		{"Lambda", amazon, deployer.Settings{Runtime: new("nodejs22.x"), Handler: new("index.handler")}, true, "live", true},
		{"generation 1", google, generation(1), false, "", false},
		{"generation 2", google, generation(2), true, deployer.Traffic, false},
		{"Cloud Run", google, generation(deployer.GenerationRun), true, deployer.Traffic, false},
	}
}

// TestConformance holds every provider to the contract in this package's interfaces.
func TestConformance(t *testing.T) {
	for _, b := range backEnds() {
		b.hold(t, func(t *testing.T) *subject { return newSubject(t, b) })
	}
}

// hold runs each of b's cases on a subject of its own.
func (b backEnd) hold(t *testing.T, newSubject func(*testing.T) *subject) {
	promises := map[string]func(*subject){
		"a missing function is no error":       (*subject).missing,
		"an update stays in place":             (*subject).inPlace,
		"looking writes nothing":               (*subject).looking,
		"settings hold after one deploy":       (*subject).settingsConverge,
		"a stale plan overwrites nothing":      (*subject).stalePlan,
		"replaced code is not downloaded":      (*subject).staleDownload,
		"an interrupted deploy goes on":        (*subject).interrupted,
		"a failed deploy is not a good one":    (*subject).failedDeploy,
		"refused credentials are told apart":   (*subject).refusedCredentials,
		"an invocation is not retried":         (*subject).invokedOnce,
		"the current version holds the code":   (*subject).currentVersion,
		"aliases move, split and go":           (*subject).aliasesMove,
		"deleting a version keeps the others":  (*subject).deleteVersion,
		"a function that never ran has no log": (*subject).noLogs,
	}
	maps.Copy(promises, teamPromises)
	for name, promise := range promises {
		t.Run(b.name+"/"+name, func(t *testing.T) {
			t.Parallel()
			promise(newSubject(t))
		})
	}
}

func (s *subject) missing() {
	f, seen := s.observe()
	if seen.Exists || len(seen.Differences) > 0 {
		s.Errorf("observed %+v", seen)
	}
	if got := f.Target(); got.Name != s.spec.Name || got.Cloud == "" || got.Account == "" || got.Region == "" {
		s.Errorf("target = %+v", got)
	}
}

func (s *subject) inPlace() {
	first, second := s.deploy("one"), s.deploy("two")
	s.wantCode("two")
	if second.ID != first.ID || second.URL != first.URL || !strings.HasSuffix(second.ID, s.spec.Name) {
		s.Errorf("went from %s at %q to %s at %q", first.ID, first.URL, second.ID, second.URL)
	}
	if second.Code.Fingerprint == first.Code.Fingerprint || second.Revision == first.Revision {
		s.Errorf("%+v cannot be told from %+v", second, first)
	}
	if second.Busy != "" || second.Failure != "" || second.Runtime != *s.spec.Settings.Runtime || second.Handler != *s.spec.Settings.Handler {
		s.Errorf("observed %+v", second)
	}
}

func (s *subject) looking() {
	deployed, writes := s.deploy("one"), s.writes.Load()
	_, seen := s.observe()
	s.wantCode("one")
	s.releases()
	if seen.Code != deployed.Code || seen.Code.Fingerprint == "" || seen.Revision != deployed.Revision {
		s.Errorf("deployed %+v, then observed %+v", deployed, seen)
	}
	if s.writes.Load() != writes {
		s.Error("something was written")
	}
}

func (s *subject) settingsConverge() {
	created := s.spec.Settings
	created.Timeout, created.Env = new(42*time.Second), deployer.Env{"KEPT": new("marker-kept"), "GONE": new("marker-gone")}
	declared := deployer.Settings{Memory: &deployer.Size{Megabytes: 512}, Description: new("Orders"), Env: deployer.Env{"NEW": new("marker-new"), "GONE": nil}}
	differences := func(settings deployer.Settings) (keys []string) {
		s.spec.Settings = settings
		_, seen := s.observe()
		if strings.Contains(fmt.Sprint(seen), "marker") {
			s.Errorf("a value shows in %+v", seen)
		}
		for _, d := range seen.Differences {
			keys = append(keys, d.Key)
		}
		return slices.Sorted(slices.Values(keys))
	}
	s.spec.Settings = created
	s.deploy("one")
	if got, want := differences(declared), []string{"description", "env.GONE", "env.NEW", "memory"}; !slices.Equal(got, want) {
		s.Errorf("differences = %q, want %q", got, want)
	}
	f, base := s.observe()
	d := s.deployment(base, "one")
	d.Code = false
	_, err := f.Deploy(s.Context(), d)
	s.must(err)
	s.wantCode("one")
	if got := differences(declared); len(got) > 0 {
		s.Errorf("%q still differ", got)
	}
	if got := differences(created); !slices.Equal(got, []string{"env.GONE"}) {
		s.Errorf("of the earlier settings, %q changed; want only env.GONE", got)
	}
}

func (s *subject) stalePlan() {
	for _, theirs := range []string{"created", "updated"} {
		f, base := s.observe()
		s.deploy(theirs)
		_, err := f.Deploy(s.Context(), s.deployment(base, "ours"))
		s.wantKind(err, deployer.ErrChanged)
		s.wantCode(theirs)
	}
}

func (s *subject) staleDownload() {
	s.deploy("one")
	f, seen := s.observe()
	s.deploy("two")
	s.wantKind(f.Download(s.Context(), seen.Code, io.Discard), deployer.ErrChanged)
}

func (s *subject) interrupted() {
	s.needsLocalCloud()
	s.deploy("one")
	s.held.Store(true)
	f, base := s.observe()
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	ended := make(chan error, 1)
	d := s.deployment(base, "two")
	go func() {
		_, err := f.Deploy(ctx, d)
		ended <- err
	}()
	for seen := base; seen.Busy == "" && len(ended) == 0; {
		_, seen = s.observe()
	}
	interrupt()
	s.wantKind(<-ended, context.Canceled)

	s.held.Store(false)
	if _, seen := s.observe(); seen.Busy != "" || seen.Failure != "" {
		s.Errorf("once it has ended: %+v", seen)
	}
	s.wantCode("two")
}

func (s *subject) failedDeploy() {
	s.needsLocalCloud()
	s.spec.Settings.Env = deployer.Env{"TOKEN": new("marker-value")}
	s.deploy("one")
	// It fails as it starts, since a failed build leaves no trace on Cloud Run.
	s.failure.Store(new("Container Healthcheck failed: no room for marker-value [stored]"))
	f, base := s.observe()
	_, err := f.Deploy(s.Context(), s.deployment(base, "two"))
	_, seen := s.observe()
	if err == nil || !strings.Contains(err.Error(), "no room") || seen.Failure == "" || strings.Contains(err.Error()+seen.Failure, "marker") {
		s.Errorf("error = %v; failure = %q", err, seen.Failure)
	}
	s.failure.Store(new(""))
	if seen := s.deploy("two"); seen.Failure != "" {
		s.Errorf("after a deploy that worked, failure = %q", seen.Failure)
	}
	s.wantCode("two")
}

func (s *subject) refusedCredentials() {
	s.needsLocalCloud()
	f, err := s.connect(s.server.URL(), "mistyped").Open(s.Context(), s.spec)
	if err == nil {
		_, err = f.Observe(s.Context())
	}
	s.wantKind(err, deployer.ErrCredentials)
}

func (s *subject) invokedOnce() {
	s.needsLocalCloud()
	s.deploy("one")
	f, _ := s.observe()
	s.down.Store(true)
	r, err := f.(deployer.Invoker).Invoke(s.Context(), "", []byte("{}"))
	if calls := s.turnedAway.Load(); calls != 1 || (err == nil && r.Failure == "") {
		s.Errorf("%d calls gave %+v, %v", calls, r, err)
	}
}

func (s *subject) currentVersion() {
	s.release("one")
	id := s.release("two")
	_, r := s.releases()
	v := r.Versions[0]
	if r.Current != id || v.ID != id || v.Number != 2 || v.Digest != s.build("two").Digest() || v.Failed || v.Created.IsZero() || !strings.HasSuffix(v.QualifiedID, id) {
		s.Errorf("after releasing %s: %+v", id, r)
	}
	f, _ := s.observe()
	s.wantDownload(f, v.Code, "two")
}

func (s *subject) aliasesMove() {
	one, two := s.release("one"), s.release("two")
	f, _ := s.releases()
	if err := f.CheckAlias("live"); (err == nil) != s.aliases || f.CheckAlias("not/a name") == nil {
		s.Fatalf("CheckAlias = %v", err)
	} else if !s.aliases {
		return
	}
	set := func(name string, routes ...deployer.Route) deployer.Alias {
		_, r := s.releases()
		alias, _ := r.Alias(name)
		alias.Routes = routes
		s.must(f.SetAlias(s.Context(), alias))
		_, r = s.releases()
		if alias, _ = r.Alias(name); !slices.Equal(alias.Routes, routes) || r.Current != two {
			s.Fatalf("after setting %s to %v: %+v", name, routes, r)
		}
		return alias
	}
	read := set("stable", deployer.Route{Version: one, Percent: 100})
	set(s.weighted, deployer.Route{Version: one, Percent: 90}, deployer.Route{Version: two, Percent: 10})
	set(s.weighted, deployer.Route{Version: deployer.Latest, Percent: 100})

	read.Routes = []deployer.Route{{Version: two, Percent: 100}}
	s.must(f.SetAlias(s.Context(), read)) // another alias's move did not make it stale
	s.wantKind(f.SetAlias(s.Context(), read), deployer.ErrChanged)
	read.Revision = ""
	s.wantKind(f.SetAlias(s.Context(), read), deployer.ErrChanged)

	s.must(f.RemoveAlias(s.Context(), "stable"))
	if _, r := s.releases(); len(r.Aliases) != 1 || len(r.Versions) != 2 {
		s.Errorf("after removing an alias: %+v", r)
	}
}

func (s *subject) deleteVersion() {
	one, two := s.release("one"), s.release("two")
	f, r := s.releases()
	pruner := f.(deployer.Pruner)
	if _, kept := r.Version(one); kept {
		s.must(pruner.DeleteVersion(s.Context(), one))
	}
	for _, id := range []string{"", deployer.Latest} {
		if pruner.DeleteVersion(s.Context(), id) == nil {
			s.Errorf("deleted the version %q", id)
		}
	}
	if _, r = s.releases(); len(r.Versions) != 1 || r.Current != two {
		s.Errorf("releases = %+v", r)
	}
	s.wantCode("two")
}

func (s *subject) noLogs() {
	s.deploy("one")
	f, _ := s.observe()
	if entries, err := s.provider.(deployer.LogReader).Logs(s.Context(), []deployer.Function{f}, time.Now().Add(-time.Hour)); err != nil || len(entries) > 0 {
		s.Errorf("entries = %v, %v", entries, err)
	}
}
