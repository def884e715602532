package plan

import (
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// recorded has a colleague deploy c from a clean commit, while this checkout builds b.
func recorded(kinship Kinship, edits ...func(*Entry)) given {
	return func(f *Facts) {
		entry := Entry{Kind: Pushed, At: noon, By: "colleague", Origin: Origin{Commit: "c0ffee0000", CommitTime: noon}}.naming(c)
		for _, edit := range edits {
			edit(&entry)
		}
		f.Record.Last, f.Deployed, f.Package, f.Kinship, f.Can.Record = entry, c, b, kinship, true
		f.Spec.By, f.Author = "me", Author{InGit: true, Origin: Origin{Commit: "abc", CommitTime: noon.Add(time.Hour)}}
	}
}

func dirty(e *Entry)  { e.Dirty = true }
func aSave(e *Entry)  { e.Kind, e.Dirty = Saved, true }
func hotfix(f *Facts) { f.Deployed = content("f") }

// The rows of "When a push stops" in docs/team.md.
func TestWhatTheRecordDecides(t *testing.T) {
	const stopped, over = "; announce; save theirs and upload", "announce; save theirs and upload"
	rolledBack := with(recorded(Absent, func(e *Entry) { e.Kind = RolledBack }), fresh, func(f *Facts) { f.Record.TakenOut = []string{clip(b.Code)} })
	run(t, []row{
		{"an ancestor", nil, with(recorded(Ancestor)), "announce; upload"},
		{"a newer commit", nil, with(recorded(Ahead), fresh), "stop: on" + stopped},
		{"a colleague's dirty push", nil, with(recorded(Ancestor, dirty), fresh), "stop: on" + stopped},
		{"one's own dirty push", nil, with(recorded(Ancestor, dirty, func(e *Entry) { e.By = "me" }), fresh), over},
		{"a commit that the clone lacks", nil, with(recorded(Absent)), "stop: on" + stopped},
		{"the same, with no baseline", nil, with(recorded(Absent), fresh), over + "; warning: on"},
		{"the same, and HEAD is older", nil, with(recorded(Absent, func(e *Entry) { e.CommitTime = noon.Add(time.Hour) }), fresh), "stop: on" + stopped},
		{"a save", nil, with(recorded(Ancestor, aSave)), "stop: on" + stopped},
		{"a save, with no baseline", nil, with(recorded(Ancestor, aSave), fresh), over + "; warning: on"},
		{"a later save, not yet sealed", nil, with(recorded(Ancestor, aSave), fresh, hotfix, func(f *Facts) { f.MadeByFnwatch = true }), over + "; warning: on"},
		{"a hotfix after a save", nil, with(recorded(Ancestor, aSave), fresh, hotfix), "stop: the deployed code is not what" + stopped},
		{"a hotfix", nil, with(recorded(Ancestor), fresh, hotfix), "stop: the deployed code is not what" + stopped},
		{"an announced deploy that landed", nil, with(recorded(Ancestor), fresh, func(f *Facts) { f.Record.Next, f.Record.Last = f.Record.Last, Entry{}.naming(a) }), "announce; upload"},
		{"the code that a rollback took out", nil, rolledBack, "stop: this is the code that a rollback" + stopped},
		{"other code after a rollback", nil, append(rolledBack, building(a)), over},
		{"outside git", nil, with(recorded(Ahead), fresh, func(f *Facts) { f.Author.InGit = false }), over + "; warning: adopting"},
		{"a record is no proof", nil, with(recorded(Ancestor), hotfix, building(c)), "stop: the deployed code is not what" + stopped},
	})
}

func TestASaveThatFailedIsNotTakenForAChangeToAVariable(t *testing.T) {
	modified := func(f *Facts) {
		f.Record.Sent = Sent{Secrets: []string{token("env.MODE")}, Stamp: "earlier"}
		f.Observed.Differences = []deployer.Difference{{Key: "env.MODE"}}
	}
	afterSave := with(recorded(Ancestor, aSave), fresh, modified)
	run(t, []row{
		{"the last update worked", nil, afterSave, "stop: env.MODE differs; announce; save theirs and upload"},
		{"it failed", nil, append(afterSave, func(f *Facts) { f.Observed.Failure = "no room" }), "announce; save theirs and upload; warning: on"},
	})
}

// The rows of "The record" in docs/team.md.
func TestWhichFunctionsGetARecord(t *testing.T) {
	lambda := func(mode deployer.RecordMode) given {
		return func(f *Facts) { f.Can.Record, f.Spec.Record, f.Package = true, mode, b }
	}
	ownSave := recorded(Ancestor, aSave, func(e *Entry) { e.By = "me" })
	run(t, []row{
		{"an adopted function", nil, with(lambda(deployer.RecordAuto)), "upload"},
		{"always", nil, with(lambda(deployer.RecordAlways)), "announce; upload"},
		{"once it has landed", nil, with(lambda(deployer.RecordAlways), deployed(b), done(Announce{}, Deploy{Entry: Entry{}.naming(b)})), "seal"},
		{"without the right", nil, with(lambda(deployer.RecordAlways), func(f *Facts) { f.RecordRefused = true }), "upload"},
		{"nothing to do", nil, with(lambda(deployer.RecordAlways), building(a)), "nothing"},
		{"a save after one's own", Save{}, with(ownSave, func(f *Facts) { f.Memory.Baseline = c }), "upload"},
	})
	for name, want := range map[string]struct {
		given    []given
		recorded bool
	}{
		"a new function": {with(lambda(deployer.RecordAuto), missing, func(f *Facts) { f.Known = ^0 }), true},
		"Google":         {with(onGoogle, building(b)), true},
		"never":          {with(onGoogle, building(b), func(f *Facts) { f.Spec.Record = deployer.RecordNever }), false},
	} {
		p, _ := Decide(Push{}, facts(want.given...))
		if deploy, found := Find[Deploy](p.Steps); !found || (deploy.Record != nil) != want.recorded {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

// sent has this checkout send a memory of 128 and a variable, at noon.
func sent(f *Facts) {
	f.Observed.Modified, f.Observed.Declared = noon, map[string]string{"memory": "128", "env.TOKEN": ""}
	f.Memory.Sent = f.Remembered(Sent{}, false)
}

func modified(f *Facts) { f.Observed.Modified = noon.Add(time.Second) }

func TestWhichSettingsAreDrift(t *testing.T) {
	memory := func(from string) given { return differing(deployer.Difference{Key: "memory", From: from, To: "256"}) }
	token := differing(deployer.Difference{Key: "env.TOKEN"})
	run(t, []row{
		{"the config has changed", nil, with(sent, modified, memory("128")), "change settings"},
		{"the cloud has", nil, with(sent, modified, memory("1024")), "stop: someone changed memory; change settings"},
		{"a commit that this checkout lacks sent it", nil, with(sent, modified, memory("128"), recorded(Absent), building(c)), "stop: on; announce; change settings"},
		{"and left the code alone", nil, with(sent, modified, memory("128"), recorded(Ahead), func(f *Facts) { f.Memory.Baseline = c }), "stop: on; announce; upload"},
		{"a key that was never sent", nil, with(sent, modified, differing(deployer.Difference{Key: "timeout", From: "3"})), "change settings"},
		{"a variable, and nobody else has been there", nil, with(sent, token), "change settings"},
		{"a variable, and someone has", nil, with(sent, modified, token), "stop: env.TOKEN differs; change settings"},
		{"also on Google, after a save and another tool's deploy", nil, with(onGoogle, sent, modified, token, func(f *Facts) {
			f.Record = Record{Last: Entry{Kind: Saved}.naming(c), Sent: f.Memory.Sent}
		}), "stop: env.TOKEN differs; change settings"},
		{"our own deploy, whose reply was lost", nil, with(sent, memory("128"), func(f *Facts) {
			f.Observed.Declared["memory"] = "512"
			f.Memory.Sent, f.Observed.Differences = f.Remembered(f.Memory.Sent, true), nil
		}, modified, memory("512"), token), "change settings"},
	})
}

// "Checks" and "Canaries" in docs/releases.md.
func TestTheGate(t *testing.T) {
	checks := func(f *Facts) { f.Spec.Release.Checks = []deployer.Check{{Method: "GET", Path: "/"}} }
	canary := func(f *Facts) { f.Spec.Release.Canary = &deployer.Canary{Steps: []float64{10, 50}} }
	answered := func(failure string) given {
		return func(f *Facts) { f.Gate.Checks = []Answer{{Name: "GET /", Version: "2", Failure: failure}} }
	}
	watched := func(failure string) given {
		return func(f *Facts) {
			f.Gate.Stages, f.Begun = []Stage{{Version: "2", Percent: 10, Health: deployer.Health{Calls: 9}, Failure: failure}}, []Step{Watch{Version: "2"}}
		}
	}
	const note = "fnwatch:1 newest=1 prev=0"
	published, onOne := with(releasing("live"), versions(b, a)), alias("live", note, "1")
	ours := alias("live", note+" fnwatch-canary=2@10", "1", "2")
	run(t, []row{
		{"checks come before the move", nil, append(published, onOne, checks), "check; move live to 2"},
		{"and before a tag", Push{Tag: "v"}, with(versions(b, a), checks), "check; move v to 2"},
		{"once passed", nil, append(published, onOne, checks, answered("")), "move live to 2"},
		{"once failed", nil, append(published, onOne, checks, answered("it threw")), "error: the check GET / failed: it threw"},
		{"nothing to move, nothing to check", nil, append(published, alias("live", note, "2"), checks), "nothing"},
		{"a save is not gated", Save{}, append(published, onOne, checks, building(c)), "upload"},
		{"nothing to hold back", nil, with(checks, building(b)), "upload; check; warning: there is no alias or traffic"},
		{"Google's main URL is held", nil, with(onGoogle, versions(a), alias("traffic", "", deployer.Latest), checks, building(b)), "hold; upload; check; move traffic to $LATEST"},
		{"and stays so for the next checkout", nil, with(onGoogle, fresh, versions(b, a), alias("traffic", note+" fnwatch-held=1@1", "1"), checks), "check; move traffic to $LATEST"},
		{"a pin that someone has moved is theirs", nil, with(onGoogle, versions(c, b, a), alias("traffic", note+" fnwatch-held=1@1", "2"), checks), "nothing"},
		{"a canary", nil, append(published, onOne, canary), "shift; watch; shift; watch; move live to 2"},
		{"a first release has none", nil, append(published, canary), "move live to 2"},
		{"ours is resumed", nil, append(published, ours, canary, fresh), "watch; shift; watch; move live to 2"},
		{"a step that passed", nil, append(published, ours, canary, watched("")), "shift; watch; move live to 2"},
		{"a breach", nil, append(published, ours, canary, watched("errors")), "error: version 2 failed its canary at 10%: errors"},
		{"a rollback only ends it", RollBack{}, append(published, noPackage, onGoogle, onOne, alias("traffic", note+" fnwatch-held=1@1 fnwatch-canary=2@10", "1", "2")), "move traffic to 1"},
		{"a later version's failure ends it too", SendBack{"3"}, with(versions(b, c, a), ours), "shift"},
		{"an alias with no note is not left behind in silence", nil, append(published, fresh, alias("live", "theirs", "1"), checks), "check; stop: live is behind; warning"},
		{"--force takes it through the gate", Push{Force: true}, append(published, fresh, alias("live", "theirs", "1"), checks), "check; move live to 2; warning"},
		{"code that nothing shows to have passed", nil, with(checks, fresh), "check"},
		{"code whose record does", nil, with(checks, recorded(Ancestor), building(c)), "nothing"},
		{"a save", nil, with(checks, recorded(Ancestor, aSave), building(c)), "check"},
		{"it is sent back", SendBack{"2"}, append(published, ours), "shift"},
		{"someone ended it meanwhile", nil, append(published, onOne, canary, watched("")), "error: someone moved live"},
		{"a share that someone has changed is theirs", nil, append(published, alias("live", note+" fnwatch-canary=2@50", "1", "2"), canary), "stop: live has a canary; shift; watch; shift; watch; move"},
	})
}

func TestWhenACanaryIsBreached(t *testing.T) {
	limits := deployer.Canary{MaxErrorRate: 1, MinCalls: 10}
	for _, c := range []struct {
		health          deployer.Health
		early, atItsEnd bool
	}{
		{deployer.Health{Calls: 100, Errors: 1}, false, false},
		{deployer.Health{Calls: 10, Errors: 2}, false, true},
		{deployer.Health{Calls: 25, Errors: 5}, true, true},
		{deployer.Health{Calls: 9}, false, true},
		{deployer.Health{Calls: 100, Firing: []string{"latency"}}, true, true},
	} {
		if early, atItsEnd := Breach(limits, c.health, false), Breach(limits, c.health, true); (early != "") != c.early || (atItsEnd != "") != c.atItsEnd {
			t.Errorf("%+v: %q, and at the end %q", c.health, early, atItsEnd)
		}
	}
}
