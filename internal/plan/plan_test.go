package plan

import (
	"errors"
	"fmt"
	"testing"

	"github.com/fnwatch/fnwatch/deployer"
)

func differing(d deployer.Difference) given {
	return func(f *Facts) { f.Observed.Differences = append(f.Observed.Differences, d) }
}

func unread(facts Fact) given { return func(f *Facts) { f.Known &^= facts } }
func done(steps ...Step) given {
	return func(f *Facts) { f.Begun, f.Done = steps, steps }
}

func TestWhatAPushSends(t *testing.T) {
	memory := differing(deployer.Difference{Key: "memory", From: "128", To: "512"})
	misfit := func(f *Facts) { f.Fit.Err = errors.New("the handler is missing") }
	run(t, []row{
		{"equal digests", nil, nil, "nothing"},
		{"other code", nil, with(building(b)), "upload"},
		{"no function", nil, with(missing), "create"},
		{"no function, under code_only", nil, with(missing, func(f *Facts) { f.Spec.CodeOnly = true }), "error: the function does not exist"},
		{"a setting", nil, with(memory), "change settings"},
		{"a setting that the cloud rewords is sent once", nil, with(memory, done(Deploy{})), "nothing"},
		{"another architecture", nil, with(differing(deployer.Difference{Key: "architecture", NeedsCode: true})), "upload"},
		{"the last deploy failed", nil, with(func(f *Facts) { f.Observed.Failure = "no room" }), "upload"},
		{"a package that cannot work", nil, with(building(b), misfit), "error: the handler is missing"},
		{"one that is deployed already", nil, with(misfit), "nothing; warning: the handler is missing"},
		{"one from another architecture", Promote{TestedOn: "arm64"}, with(building(b)), "error: the package has run on arm64"},
	})
}

func TestAPlanAsksOnlyForTheFactsThatItNeeds(t *testing.T) {
	costly := Losses | Releases | Archives | Inventory
	run(t, []row{
		{"what is deployed", nil, with(unread(Deployed)), fmt.Sprint("read ", Deployed)},
		{"nothing more for a plain push", nil, with(building(b), unread(costly)), "upload"},
		{"losses for a first push", nil, with(building(b), fresh, unread(costly)), fmt.Sprint("read ", Losses)},
		{"the lineage of the recorded commit", nil, with(recorded(Absent), unread(Lineage)), fmt.Sprint("read ", Lineage, " [c0ffee0000]")},
		{"releases for an alias", nil, with(releasing("live"), unread(costly)), fmt.Sprint("read ", Releases)},
	})
}

// The rows of "Drift" in docs/deciding.md.
func TestWhenAPushStopsOnDrift(t *testing.T) {
	attempted := func(f *Facts) { f.Memory.Attempts = []deployer.Content{c} }
	displaced := func(f *Facts) { f.Memory.Displaced = []string{b.Digest()} }
	loses := func(f *Facts) { f.Losses = []string{"node_modules"} }
	run(t, []row{
		{"neither the baseline nor an attempt", nil, with(deployed(c), building(b)), "stop: someone else deployed; save theirs and upload"},
		{"an attempt of ours", nil, with(deployed(c), building(b), attempted), "upload"},
		{"a setting that was changed in the cloud", nil, with(sent, modified, differing(deployer.Difference{Key: "memory", From: "1024"})),
			"stop: someone changed memory; change settings"},
		{"no baseline, and something to lose", nil, with(fresh, building(b), loses), "stop: a first push would remove node_modules; save theirs"},
		{"no baseline, and nothing to lose", nil, with(fresh, building(b)), "save theirs and upload; warning: adopting"},
		{"code that a rollback took out", nil, with(building(b), displaced), "stop: this is the code that a rollback; upload"},
		{"code that the alias was moved back from", nil,
			with(versions(a, b), building(b), releasing("live"), alias("live", "fnwatch:1 newest=2 prev=0 at=1", "1")),
			"stop: live was moved back; upload; publish; move live"},
		{"a canary", nil, with(versions(b, a), building(c), releasing("live"), alias("live", "", "1", "2")), "stop: live has a canary; upload; publish; move live"},
		{"--force", Push{Force: true}, with(deployed(c), building(b)), "save theirs and upload"},
		{"on_drift: overwrite", nil, with(deployed(c), building(b), func(f *Facts) { f.OverwriteDrift = true }), "save theirs and upload"},
	})
}

// The rows of "When a push moves an alias" in docs/releases.md.
func TestWhenAPushMovesAnAlias(t *testing.T) {
	live := releasing("live")
	moved := func(owed ...string) given {
		return func(f *Facts) {
			f.Memory.Aliases = map[string]deployer.History{"live": {Recorded: true, Newest: 1, Targets: []string{"1"}, Owed: owed}}
		}
	}
	run(t, []row{
		{"it does not exist", nil, with(live, versions(a)), "move live to 1"},
		{"this push makes a version", nil, with(live, versions(a), alias("live", "", "1"), building(b)), "upload; publish; move live to the new version"},
		{"this push has made one", nil, with(live, versions(b, a), alias("live", "", "1"), done(Deploy{}, MakeVersion{})), "move live to 2"},
		{"a release was cut off", nil, with(live, versions(b, a), alias("live", "fnwatch:1 newest=1 prev=0", "1")), "move live to 2"},
		{"with no note, it was ours", nil, with(live, versions(b, a), alias("live", "theirs", "1"), moved(a.Digest())), "move live to 2"},
		{"with no note, it was another's", nil, with(live, versions(b, a), alias("live", "theirs", "1"), moved()), "nothing; warning: live is behind"},
		{"it was rolled back", nil, with(live, versions(b, a), alias("live", "fnwatch:1 newest=2 prev=0 at=1", "1")), "nothing; warning: live is behind"},
		{"fnwatch has never moved it", nil, with(live, versions(b, a), alias("live", "", "1")), "nothing; warning: live is behind"},
		{"it would move, and has a canary", nil, with(live, versions(c, b), alias("live", "", "1", "2")), "stop: live has a canary; publish; move live"},
		{"the canary began during the push", nil, with(live, versions(c, b), alias("live", "", "1", "2"), done(Deploy{})), "retry; publish; move live"},
	})
}

// The rows of the keys of release in docs/releases.md.
func TestWhatTheKeysOfAReleaseDo(t *testing.T) {
	keep := func(f *Facts) { f.Spec.Release.Keep = 1 }
	onSave := func(f *Facts) { f.Spec.Release.OnSave = true }
	run(t, []row{
		{"publish, with no version", nil, with(releasing()), "publish"},
		{"publish, with the newest up to date", nil, with(releasing(), versions(a)), "nothing"},
		{"publish, where every deploy is a version", nil, with(releasing(), onGoogle, building(b)), "upload"},
		{"aliases", nil, with(releasing("live", "beta")), "publish; move live; move beta"},
		{"a tag implies publish", Push{Tag: "v1"}, nil, "publish; move v1"},
		{"a tag on other code", Push{Tag: "v1"}, with(versions(b, a), alias("v1", "fnwatch:1 tag", "1")), "error: the tag v1 already names other content"},
		{"a tag that is an alias", Push{Tag: "live"}, with(releasing("live")), "error: live is an alias that moves"},
		{"keep comes last", nil, with(releasing(), keep, building(b)), "upload; publish; delete []"},
		{"keep finishes what a push left", nil, with(releasing(), keep, versions(c, b, a)), "delete [1 2]"},
		{"keep is not for a fresh checkout", nil, with(releasing(), keep, versions(c, b, a), fresh), "nothing"},
		{"a save releases nothing", Save{}, with(releasing("live"), building(b)), "upload"},
		{"on_save", Save{}, with(releasing("live"), onSave, building(b)), "upload; publish; move live"},
		{"on_save, where versions are billed", Save{}, with(releasing("live"), onSave, building(b), func(f *Facts) { f.Releases.Billed = true }), "upload; warning: release.on_save is ignored"},
		{"the panel's release", Publish{}, nil, "publish"},
	})
}

// The rows of the descriptions in docs/releases.md, and the rest of "Rolling back".
func TestWhereARollbackGoes(t *testing.T) {
	three := with(noPackage, releasing("live"), versions(c, b, a))
	served := func(f *Facts) { f.Memory.Served = []deployer.Content{b, a} }
	lost := Move{Move: deployer.Move{Alias: deployer.Alias{Name: "live", Routes: []deployer.Route{{Version: "2", Percent: 100}}}}}
	run(t, []row{
		{"moved from 1 to 3", RollBack{}, append(three, alias("live", "fnwatch:1 newest=3 prev=1", "3")), "move live to 1"},
		{"set to 2, after 1", RollBack{}, append(three, alias("live", "fnwatch:1 newest=3 prev=1 at=2", "2")), "move live to 1"},
		{"nothing came before", RollBack{}, append(three, alias("live", "fnwatch:1 newest=3 prev=0", "3")), "error: there is no record of what live served"},
		{"a tag", RollBack{Alias: "v1", To: "1"}, append(three, alias("v1", "fnwatch:1 tag", "3")), "error: v1 is a tag"},
		{"a canary", RollBack{}, append(three, alias("live", "", "2", "3")), "move live to 2"},
		{"a canary of fnwatch's", RollBack{}, append(three, alias("live", "fnwatch:1 newest=2 prev=1 fnwatch-canary=3@10", "2", "3")), "move live to 2"},
		{"a held alias follows again after a later release", nil,
			with(onGoogle, releasing(), versions(b, a), alias("traffic", "fnwatch:1 newest=1 prev=0 fnwatch-held=1@1", "1")), "move traffic to $LATEST"},
		{"a move whose reply was lost", RollBack{}, append(three, alias("live", "fnwatch:1 newest=3 prev=1 at=2", "2"), done(lost)), "nothing"},
		{"no alias: this checkout's pushes", RollBack{}, with(noPackage, served, versions(c, a)), "fetch the package bbbbbbbb"},
		{"no alias: the order of the versions", RollBack{}, with(noPackage, fresh, versions(c, b, a)), "fetch the code of version 2"},
		{"no alias: a digest", RollBack{To: "ccccccc"}, with(noPackage, served, versions(c, a)), "fetch the code of version 1"},
		{"no alias: once it is fetched", RollBack{}, with(served, building(b)), "upload"},
		{"restore", Restore{}, with(noPackage, func(f *Facts) { f.Memory.Overwritten = c }), "fetch the code that fnwatch overwrote"},
		{"restore, with nothing saved", Restore{}, with(noPackage), "error: this checkout has saved no code"},
	})
}

func TestAliasesAndPruningByHand(t *testing.T) {
	three := with(noPackage, versions(c, b, a), alias("live", "", "2"))
	run(t, []row{
		{"set", SetAlias{"live", "3", 100}, three, "move live to 3"},
		{"set to where it is", SetAlias{"live", "2", 100}, three, "nothing"},
		{"split", SetAlias{"live", "3", 10}, three, "move live to 2 at 90%, 3 at 10%"},
		{"remove", RemoveAlias{"live"}, three, "remove live"},
		{"prune", Prune{Keep: 1}, three, "delete [1]"},
		{"prune tags", Prune{Keep: 1, Tags: "v*"}, append(three, alias("v1", "fnwatch:1 tag", "1")), "delete [v1 1]"},
	})
}

func TestWhenASharedLayerIsPublished(t *testing.T) {
	layer := func(f *Facts) { f.Spec.Layer = &deployer.Layer{} }
	displaced := func(f *Facts) { f.Memory.Displaced = []string{b.Digest()} }
	run(t, []row{
		{"a version holds its content", nil, with(layer), "nothing"},
		{"someone else's version is no drift", nil, with(layer, deployed(c), building(b)), "upload"},
		{"content that a rollback took out is", nil, with(layer, building(b), displaced), "stop: this is the content; upload"},
		{"a function follows it back", Follow{}, with(differing(deployer.Difference{Key: "layers"})), "attach"},
	})
}
