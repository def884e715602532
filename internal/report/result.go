package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// Results is [Result] for each outcome.
func Results(outcomes []reconcile.Outcome) []ui.Result {
	results := make([]ui.Result, len(outcomes))
	for i, o := range outcomes {
		results[i] = Result(o)
	}
	return results
}

// Result says how a function came out of a command.
func Result(o reconcile.Outcome) ui.Result {
	f := &o.Facts
	r := ui.Result{
		Function: o.Function.Key, Provider: string(o.Function.Cloud), Name: cmp.Or(f.Target.Name, o.Function.Deploy.Name),
		Digest: f.Package.Digest(), DeployedDigest: f.Deployed.Digest(), ID: f.Observed.ID, URL: f.Observed.URL,
		Warnings: slices.Clone(o.Warnings), Pruned: pruned(&o),
	}
	if !o.LastPush.Time.IsZero() {
		r.LastPush = &ui.Push{Time: o.LastPush.Time, Milliseconds: o.LastPush.Took.Milliseconds()}
	}
	if o.Export != nil {
		addExport(&r, o.Export)
	}
	addGate(&r, f.Gate)
	switch {
	case errors.Is(o.Err, context.Canceled):
		r.Outcome, r.Reason, r.Error = ui.Failed, "", "interrupted"+cmp.Or(aftermath(&o), "; the next push picks up whatever the cloud had begun")
	case o.Err != nil:
		r.Outcome, r.Reason, r.Error = ui.Failed, "", o.Err.Error()+aftermath(&o)
	case o.Sandboxes != nil:
		addSandboxes(&r, &o)
	case o.History != nil:
		r.Outcome, r.History = ui.Unchanged, history(&o)
	case o.Goal != nil:
		addVerdict(&r, &o)
		addReleases(&r, &o)
		addDifferences(&r, &o)
	}
	return inCloudsWords(r)
}

// Response is a function's answer, as it is shown.
func Response(r reconcile.Reply) ui.Response {
	return ui.Response{Function: r.Function, Version: r.Version, Body: string(r.Body), Error: r.Failure, Status: r.Status, Milliseconds: r.Took.Milliseconds()}
}

func addExport(r *ui.Result, e *reconcile.Export) {
	r.Outcome, r.Zip, r.ZipSHA256, r.ZipSize, r.LayerZip = ui.Built, e.Code.Path, e.Code.SHA256, e.Code.Size, e.Layer.Path
	if e.Verify {
		r.Reason = "two cold builds agree"
	}
	if e.List {
		r.Shipped = append(compare.Paths("", e.Artifact.Code), compare.Paths(compare.LayerRoot, e.Artifact.Layer)...)
		for _, out := range e.Artifact.LeftOut {
			r.LeftOut = append(r.LeftOut, ui.LeftOut{Path: out.Path, Rule: out.Rule})
		}
	}
}

// addReleases adds the version and, if they have been read, the aliases.
func addReleases(r *ui.Result, o *reconcile.Outcome) {
	f, releases := &o.Facts, o.Facts.Releases
	r.Version, r.QualifiedID = f.Observed.Version, f.Observed.QualifiedID
	if f.Package.Known() {
		entry, _ := f.Record.Names(f.Deployed)
		r.Record = deployment(entry)
		r.Warnings = append(r.Warnings, f.Observed.Warnings...)
		movesLater := slices.ContainsFunc(plan.All[plan.Move](o.Plan.Steps), func(m plan.Move) bool { return m.Alias.Name == deployer.Traffic })
		if _, moved := f.Landed(deployer.Traffic); f.Observed.Share != "" && !moved && !movesLater {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the newest revision %s serves %s of the traffic, which is pinned; if that is not a rollback, `fnwatch alias set %s traffic latest` moves all of it there",
				f.Observed.Version, f.Observed.Share, r.Function))
		}
	}
	if !f.Knows(plan.Releases) || f.Can.CheckAlias == nil {
		return
	}
	if v, ok := releases.Version(releases.Current); ok {
		r.Version, r.QualifiedID = v.ID, v.QualifiedID
	}
	r.Aliases = map[string]ui.Alias{}
	for _, a := range releases.Aliases {
		_, history := f.Alias(a.Name)
		view := ui.Alias{Behind: !history.Tag && releases.Behind(a), Tag: history.Tag, URL: a.URL}
		for _, route := range a.Routes {
			if route.Version == deployer.Latest && !releases.Notes && releases.Current != "" {
				route.Version = releases.Current // where every deploy is a version, "latest" is one too
			}
			view.Targets = append(view.Targets, ui.Target(route))
		}
		r.Aliases[a.Name] = view
	}
	if o.Mode == reconcile.Status {
		r.Versions = []ui.Version{}
		for _, v := range releases.Versions {
			if v.ID == releases.Current && r.DeployedDigest != "" && v.Digest != r.DeployedDigest {
				v.Digest = "" // a label that another tool's deploy left behind
			}
			r.Versions = append(r.Versions, ui.Version{Version: v.ID, Digest: v.Digest, Created: v.Created})
		}
	}
}

// addDifferences lists the settings and files that a push would change.
func addDifferences(r *ui.Result, o *reconcile.Outcome) {
	if drifted := r.Outcome == ui.Drifted && o.Mode != reconcile.Status; !drifted && o.Mode < reconcile.Diff {
		return
	}
	r.Settings = []ui.Setting{}
	if o.Mode >= reconcile.Diff {
		r.Steps = stepsInWords(o)
	}
	deploy, _ := plan.Find[plan.Deploy](o.Plan.Steps)
	for _, d := range deploy.Settings {
		r.Settings = append(r.Settings, ui.Setting{Key: d.Key, From: d.From, To: d.To})
	}
	if o.Diff != nil {
		r.Files, r.Patch = new(ui.Files(o.Diff.Files)), o.Diff.Patch
	}
}

// pruned lists what was deleted or, in a preview, would be.
func pruned(o *reconcile.Outcome) *ui.Pruned {
	p := o.Deleted
	if step, ok := plan.Find[plan.Delete](o.Plan.Steps); ok && o.Mode != reconcile.Apply {
		p = step.Pruning
	}
	_, asked := o.Goal.(plan.Prune)
	if looked := asked && o.Facts.Knows(plan.Inventory); len(p.Versions)+len(p.Archives) == 0 && !looked {
		return nil
	}
	view := &ui.Pruned{Tags: p.Tags, Versions: p.Versions}
	for _, archive := range p.Archives {
		view.Archives = append(view.Archives, archive.ID)
	}
	for _, spared := range slices.Concat(o.Plan.Spared, o.Deleted.Spared) {
		view.Spared = append(view.Spared, ui.Spared(spared))
	}
	return view
}
