package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

// Kinship is how the recorded commit stands to that of the wanted package.
type Kinship int

// The kinds of kinship.
const (
	// Absent is a commit that this clone lacks, or whose history it has only a part of.
	Absent Kinship = iota
	// Ancestor is the same commit, or one that it is built on.
	Ancestor
	// Ahead is a newer commit, or one on another branch.
	Ahead
)

// ruling is what the record says of replacing what is deployed.
type ruling struct {
	// stop is the reason not to, if there is one.
	stop string
	// allowed lets a push go over code that this checkout cannot account for.
	allowed bool
	// committed is set if nothing is lost, as the deployed code is in git.
	committed bool
	hotfix    bool
	warning   string
}

// judge rules on drift that the baseline alone cannot show.
type judge struct{ *decision }

// vouched returns the record's entry for the deployed code. A dev save that follows
// another is recorded only afterwards, so a zip of fnwatch's own that the record does
// not name is then taken for the same person's next save.
func (d judge) vouched() (Entry, bool) {
	entry, named := d.Record.Names(d.Deployed)
	if !named && d.failedOwn() {
		return d.Record.Last, true
	}
	if mayBeSave := !named && d.Can.Record && d.Record.Last.Kind == Saved; mayBeSave && !d.lacks(Maker) && d.MadeByFnwatch {
		entry = d.Record.Last
		entry.Dirty, entry.At = true, d.Observed.Modified
		return entry, true
	}
	return entry, named
}

// code rules on replacing code that this checkout's own doings do not explain.
// With no ruling, the baseline decides alone. back is set for a rollback or a restore.
func (d judge) code(back bool) ruling {
	switch {
	case d.lacks(Checkout):
		return ruling{}
	case !d.Record.Exists() && d.Author.InCI && !d.Memory.Baseline.Known():
		return ruling{warning: "this runner has no baseline and the function has no record, so nothing protects a hotfix, a rollback or newer code from this push; " +
			"set `record: always`, and give the runner the rights that `fnwatch doctor --policy` lists"}
	case !d.Record.Exists() || !d.Author.InGit || !d.Deployed.Known():
		return ruling{}
	}
	theirs, named := d.vouched()
	baseline := d.Memory.Baseline.Known()
	switch {
	case !named:
		return ruling{hotfix: true, stop: "the deployed code is not what fnwatch last deployed, so it was changed by hand or with another tool"}
	case back, theirs.Kind == RolledBack:
		return ruling{allowed: true}
	case theirs.Commit != "" && d.Author.Commit != "" && d.lacks(Lineage, theirs.Commit):
		return ruling{}
	case theirs.Commit != "" && !theirs.Dirty && d.Kinship == Ancestor:
		return ruling{allowed: true, committed: true}
	case theirs.Kind == Saved && baseline:
		return ruling{stop: fmt.Sprintf("%s, and may still be working on it", theirs)}
	case theirs.Kind == Saved:
		return ruling{allowed: true, warning: fmt.Sprintf("%s, which this push replaces", theirs)}
	case theirs.Commit == "" || d.Author.Commit == "":
		return ruling{}
	}
	return d.commit(theirs, baseline)
}

func (d judge) commit(theirs Entry, baseline bool) ruling {
	switch {
	case theirs.Dirty && theirs.By != d.Spec.By:
		return ruling{stop: fmt.Sprintf("%s, which this push would lose", theirs)}
	case d.Kinship == Ancestor:
		return ruling{allowed: true}
	case d.Kinship == Ahead:
		return ruling{stop: fmt.Sprintf("%s, which is newer than this checkout or on another branch; pull or merge it first", theirs)}
	case baseline:
		return ruling{stop: fmt.Sprintf("%s, which this clone lacks; pull first", theirs)}
	case !d.Author.CommitTime.After(theirs.CommitTime):
		return ruling{stop: fmt.Sprintf("%s, which this clone lacks, and which is no older than HEAD; pull first", theirs)}
	}
	return ruling{allowed: true, warning: fmt.Sprintf("%s, which this clone lacks; going by time, HEAD is the newer", theirs)}
}

// mainURL stops a release of the code that the main URL was rolled back from, such as
// a change of settings alone would make.
func (d judge) mainURL(steps deployer.Steps) string {
	if left, turned := d.turnedFrom(deployer.Traffic); turned && !steps.Empty() && left.Digest == d.Package.Digest() {
		return fmt.Sprintf("the main URL was rolled back from version %s, and this is its code again", left.ID)
	}
	return ""
}

// settings returns the reason not to send settings, if there is one.
func (d judge) settings(steps deployer.Steps) string {
	sure, likely := d.changedInCloud(steps.Settings)
	switch {
	case len(sure) > 0:
		return fmt.Sprintf("someone changed %s in the cloud since fnwatch last sent it; put that value in the config to keep it", strings.Join(append(sure, likely...), ", "))
	case len(likely) > 0:
		return fmt.Sprintf("%s differs, and someone has changed the function since fnwatch last sent it; no variable's value is recorded, so this may be their change", strings.Join(likely, ", "))
	}
	return d.olderSettings(steps)
}

// olderSettings stops a checkout that lacks the commit from which the settings were last
// sent. If that commit left the code as it was, nothing else would show it.
func (d judge) olderSettings(steps deployer.Steps) string {
	theirs, named := d.Record.Names(d.Deployed)
	codeJudged := steps.NewCode && !d.Memory.Explains(d.Deployed)
	fromCommit := named && theirs.Commit != ""
	if mayUndoTheirs := len(steps.Settings) > 0 && fromCommit && !d.AsLastSeen(); !mayUndoTheirs || codeJudged || d.lacks(Checkout) {
		return ""
	}
	if ownSave := theirs.Kind == Saved && theirs.By == d.Spec.By; !ownSave && slices.ContainsFunc(steps.Settings, changesLayers) {
		return d.code(false).stop // a layer is code
	}
	if d.Author.Commit == "" || theirs.Kind == Saved || d.lacks(Lineage, theirs.Commit) {
		return ""
	}
	// Finding the code equal has just given even a fresh checkout a baseline.
	return d.commit(theirs, d.Memory.Pushed || d.Memory.Sent.Stamp != "").stop
}

// String says who deployed what, and when.
func (e Entry) String() string {
	what := "commit " + short(e.Commit)
	switch {
	case e.Kind == Saved:
		what = "a save from dev"
	case e.Dirty:
		what += " with uncommitted changes"
	}
	return fmt.Sprintf("on %s, %s deployed %s", e.At.Local().Format(time.DateTime), e.By, what)
}
