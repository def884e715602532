package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// A version counts as a deploy's if it has the same code and was made this soon after.
// The clocks of the cloud and the checkout may differ a little.
const clockSkew, longestDeploy = time.Minute, 30 * time.Minute

func deployment(e plan.Entry) *ui.Deployment {
	if e.Kind == "" {
		return nil
	}
	return &ui.Deployment{Kind: string(e.Kind), Time: e.At, By: e.By, Commit: e.Commit, Dirty: e.Dirty}
}

func labelled(kind, by, commit string, at time.Time) ui.Deployment {
	commit, dirty := strings.CutSuffix(commit, "-dirty")
	return ui.Deployment{Kind: kind, Time: at, By: by, Commit: commit, Dirty: dirty}
}

// history merges the versions, the record, the aliases' notes and this checkout's
// journal, newest first. Where two of them tell of one deploy, it is listed once.
func history(o *reconcile.Outcome) []ui.Deployment {
	f := &o.Facts
	list := []ui.Deployment{}
	for _, v := range f.Releases.Versions {
		d := labelled("release", v.By, v.Commit, v.Created)
		d.Version, d.Digest = v.ID, v.Digest
		if awaitsRelease(f, v) {
			d.Kind = "unreleased"
		}
		list = append(list, d)
	}
	versions := len(list)
	var told []ui.Deployment
	for _, e := range o.History.Journal {
		d := labelled(e.Kind, e.By, e.Commit, e.Time)
		d.Digest, d.Alias, d.Version = e.Digest, e.Alias, e.Version
		told = append(told, d)
	}
	entry, named := f.Record.Names(f.Deployed)
	if !named {
		entry = f.Record.Last // which a hotfix has replaced since
	}
	if d := deployment(entry); d != nil {
		d.Digest = entry.Code
		if named {
			d.Digest = f.Deployed.Digest()
		}
		if !slices.ContainsFunc(told, func(other ui.Deployment) bool {
			return other.Alias == "" && other.Time.Unix() == d.Time.Unix() && other.By == d.By
		}) {
			told = append(told, *d)
		}
	}
	claimed := map[int]bool{}
	for _, d := range slices.Backward(told) {
		i := versionOf(d, list[:versions], claimed)
		claimed[i] = true
		if i < 0 {
			list = append(list, d)
		} else if d.Kind == string(plan.RolledBack) {
			list[i].Kind = d.Kind
		}
	}
	// Times are in seconds. Within one, a move comes after the version that it moves to.
	list = slices.Concat(movedBack(f, told), list[versions:], list[:versions])
	at := func(d ui.Deployment) int64 { return cmp.Or(d.Time, newestAtMove(f, d.Alias)).Unix() }
	slices.SortStableFunc(list, func(a, b ui.Deployment) int { return cmp.Compare(at(b), at(a)) })

	for i, d := range list {
		if v, listed := f.Releases.Version(d.Version); listed && d.Alias != "" {
			origin := labelled("", "", v.Commit, d.Time)
			d.Digest, d.Commit, d.Dirty = v.Digest, origin.Commit, origin.Dirty
		}
		d.Subject = o.History.Subjects[d.Commit]
		list[i] = d
	}
	return list
}

// awaitsRelease reports whether v was made after every one of the config's aliases last
// moved, as when it failed its checks.
func awaitsRelease(f *plan.Facts, v deployer.Version) bool {
	return len(f.Spec.Release.Aliases) > 0 && !slices.ContainsFunc(f.Spec.Release.Aliases, func(name string) bool {
		alias, history := f.Alias(name)
		return !history.Recorded || v.Number <= history.Newest || !f.Releases.Behind(alias)
	})
}

// versionOf returns the place of the version that d made, or -1.
func versionOf(d ui.Deployment, versions []ui.Deployment, claimed map[int]bool) int {
	for i, v := range versions {
		soonAfter := v.Time.After(d.Time.Add(-clockSkew)) && v.Time.Before(d.Time.Add(longestDeploy))
		if d.Alias == "" && d.Digest != "" && strings.HasPrefix(v.Digest, d.Digest) && soonAfter && !claimed[i] {
			return i
		}
	}
	return -1
}

// movedBack returns the rollbacks that only an alias's note tells of, which keeps no time.
func movedBack(f *plan.Facts, told []ui.Deployment) (list []ui.Deployment) {
	for _, a := range f.Releases.Aliases {
		alias, history := f.Alias(a.Name)
		target, pinned := f.Releases.Version(alias.Routes[0].Version)
		known := slices.ContainsFunc(told, func(d ui.Deployment) bool { return d.Alias == a.Name && d.Version == target.ID })
		if pinned && !history.Tag && target.Number < history.Newest && !known {
			list = append(list, ui.Deployment{Kind: string(plan.RolledBack), Alias: a.Name, Version: target.ID})
		}
	}
	return list
}

// newestAtMove returns when the version was made that was the newest at an alias's last move.
func newestAtMove(f *plan.Facts, name string) time.Time {
	_, history := f.Alias(name)
	for _, v := range f.Releases.Versions {
		if v.Number <= history.Newest {
			return v.Created
		}
	}
	return time.Time{}
}

func addSandboxes(r *ui.Result, o *reconcile.Outcome) {
	r.Outcome, r.Sandboxes = ui.Unchanged, []ui.Sandbox{}
	for _, s := range o.Sandboxes {
		r.Sandboxes = append(r.Sandboxes, ui.Sandbox{Name: s.Name, Function: s.Function, Modified: s.Modified, By: ledger.Decode(s.Record).Last.By})
	}
	if removing := o.Mode == reconcile.Apply; removing && len(o.Sandboxes) > 0 {
		r.Outcome, r.Reason = ui.Updated, "deleted the sandbox "+o.Sandboxes[0].Function
	} else if removing {
		r.Reason = "it has no such sandbox"
	}
}
