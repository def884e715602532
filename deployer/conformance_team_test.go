package deployer_test

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// teamPromises are what records, gates and sandboxes rely on.
var teamPromises = map[string]func(*subject){
	"a record is replaced whole":                 (*subject).recordReplaced,
	"a record outlasts a deploy without one":     (*subject).recordOutlasts,
	"a late record tells of the other deploy":    (*subject).lateRecord,
	"a version knows its origin":                 (*subject).versionOrigin,
	"calls are counted by version":               (*subject).callsCounted,
	"a sandbox copies and leaves the original":   (*subject).sandboxCopies,
	"only a marked function counts as a sandbox": (*subject).sandboxMark,
}

// record deploys word with a record, in whichever way the cloud allows.
func (s *subject) record(word string, record deployer.Record) deployer.Observed {
	s.Helper()
	f, base := s.observe()
	d := s.deployment(base, word)
	d.Record = record
	seen, err := f.Deploy(s.Context(), d)
	s.must(err)
	if recorder, ok := f.(deployer.Recorder); ok && base.Exists {
		seen, err = recorder.SetRecord(s.Context(), seen, record)
		s.must(err)
	}
	return seen
}

func (s *subject) recordReplaced() {
	for i, record := range []deployer.Record{{"by": "ann", "dirty": "1"}, {"by": "bob", "commit": "0a1b"}} {
		written := s.record(strings.Repeat("word", i+1), record)
		_, seen := s.observe()
		if !maps.Equal(written.Record, record) || !maps.Equal(seen.Record, record) || seen.RecordDenied || seen.Revision != written.Revision {
			s.Errorf("wrote %v, which gave %+v, then observed %+v", record, written, seen)
		}
	}
}

func (s *subject) recordOutlasts() {
	if seen := s.deploy("one"); seen.Record != nil {
		s.Errorf("a record that nobody wrote: %v", seen.Record)
	}
	s.record("two", deployer.Record{"by": "ann"})
	if seen := s.deploy("three"); seen.Record["by"] != "ann" {
		s.Errorf("record = %v", seen.Record)
	}
}

func (s *subject) lateRecord() {
	s.deploy("ours")
	f, base := s.observe()
	recorder, ok := f.(deployer.Recorder)
	if !ok {
		s.Skip("the record is part of the deploy")
	}
	s.deploy("theirs")
	_, err := recorder.SetRecord(s.Context(), base, deployer.Record{"by": "ann"})
	s.wantKind(err, deployer.ErrChanged)
	s.wantCode("theirs")
}

func (s *subject) versionOrigin() {
	const commit = "0a1b2c3-dirty"
	s.spec.By, s.spec.Settings.Description = "ann", new("Orders")
	f, base := s.observe()
	d := s.deployment(base, "one")
	d.Commit = commit
	seen, err := f.Deploy(s.Context(), d)
	s.must(err)
	if publisher, ok := f.(deployer.Publisher); ok {
		_, err := publisher.Publish(s.Context(), seen, s.build("one").Digest(), commit)
		s.must(err)
	}
	s.spec.By = "bob"
	if _, r := s.releases(); r.Versions[0].By != "ann" || r.Versions[0].Commit != commit || r.Current != r.Versions[0].ID {
		s.Errorf("releases = %+v", r)
	}
}

func (s *subject) callsCounted() {
	if !s.aliases {
		s.Skip("it has no versions to tell apart")
	}
	if _, err := exec.LookPath("node"); s.server != nil && (err != nil || !s.runs) {
		s.Skip("nothing here can run the function")
	}
	good, bad := s.release("one"), s.release("two'.missing.field + '")
	releaser, r := s.releases()
	alias, _ := r.Alias(s.weighted)
	alias.Routes = []deployer.Route{{Version: bad, Percent: 100}}
	s.must(releaser.SetAlias(s.Context(), alias))

	f, _ := s.observe()
	since := time.Now().Add(-time.Minute)
	reply, err := f.(deployer.Caller).Call(s.Context(), deployer.Call{Version: good, Payload: []byte("{}")})
	if err != nil || reply.Failure != "" || !strings.Contains(string(reply.Body), "one") {
		s.Errorf("the version that no alias serves answered %+v, %v", reply, err)
	}
	reply, err = f.(deployer.Caller).Call(s.Context(), deployer.Call{Alias: s.weighted, Payload: []byte("{}"), Logs: true})
	if err != nil || reply.Failure == "" || reply.Version != bad || !strings.Contains(reply.Logs, "TypeError") {
		s.Errorf("the alias answered %+v, %v", reply, err)
	}
	health := func(version string) deployer.Health {
		h, err := f.(deployer.Monitor).Health(s.Context(), deployer.HealthQuery{Alias: s.weighted, Version: version, Since: since})
		s.must(err)
		return h
	}
	// The delay that the provider states must be enough. In the local cloud it is zero.
	s.must(poll.Sleep(s.Context(), health(bad).Delay))
	wanted := map[string]deployer.Health{good: {}, bad: {Calls: 1, Errors: 1}}
	if s.weighted == deployer.Traffic { // Google counts a revision's calls, whichever URL they came by
		wanted[good] = deployer.Health{Calls: 1}
	}
	for version, want := range wanted {
		if h := health(version); h.Calls != want.Calls || h.Errors != want.Errors {
			s.Errorf("the health of version %s = %+v; want %d calls, of which %d failed", version, h, want.Calls, want.Errors)
		}
	}
}

func (s *subject) sandboxes() (deployer.SandboxOwner, []string) {
	s.Helper()
	f, _ := s.observe()
	sandboxes, err := f.(deployer.SandboxOwner).Sandboxes(s.Context())
	s.must(err)
	var names []string
	for _, sandbox := range sandboxes {
		names = append(names, sandbox.Name+" "+sandbox.Function+" "+sandbox.Record["by"])
	}
	return f.(deployer.SandboxOwner), names
}

func (s *subject) sandboxCopies() {
	s.spec.Settings.Timeout, s.spec.Settings.Env = new(42*time.Second), deployer.Env{"KEPT": new("kept"), "TABLE": new("shared")}
	original, owner := s.deploy("one"), s.spec

	s.spec.Sandbox, s.spec.Settings = "carol", deployer.Settings{Env: deployer.Env{"TABLE": new("carols")}}
	s.record("two", deployer.Record{"by": "carol"})
	s.wantCode("two")
	s.spec.Settings = owner.Settings
	if _, seen := s.observe(); len(seen.Differences) != 1 || seen.Differences[0].Key != "env.TABLE" {
		s.Errorf("the sandbox differs from the original in %v; want env.TABLE alone", seen.Differences)
	}

	s.spec = owner
	f, names := s.sandboxes()
	if want := []string{"carol " + owner.Name + "-sbx-carol carol"}; !slices.Equal(names, want) {
		s.Errorf("sandboxes = %q, want %q", names, want)
	}
	s.must(f.DeleteSandbox(s.Context(), "carol"))
	_, names = s.sandboxes()
	if _, seen := s.observe(); len(names) > 0 || seen.Revision != original.Revision {
		s.Errorf("sandboxes = %q, and the original went from %+v to %+v", names, original, seen)
	}
}

func (s *subject) sandboxMark() {
	owner := s.spec
	s.spec.Name += "-sbx-carol"
	s.deploy("theirs")
	namesake := s.spec

	s.spec = owner
	f, names := s.sandboxes()
	if len(names) > 0 || f.DeleteSandbox(s.Context(), "carol") == nil || f.DeleteSandbox(s.Context(), "") == nil {
		s.Errorf("a function without the mark was listed (%q) or deleted", names)
	}
	owner.Sandbox = "carol"
	sandbox, err := s.provider.Open(s.Context(), owner)
	if err == nil {
		_, err = sandbox.Observe(s.Context())
	}
	if err == nil {
		s.Error("a function without the mark was opened as a sandbox")
	}
	s.spec = namesake
	s.wantCode("theirs")
}
