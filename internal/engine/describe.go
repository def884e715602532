package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/ui"
)

// The methods here fill in a job's result.

func (j *job) describeArtifact(a *builder.Artifact) {
	j.result.Digest = a.Digest()
	j.warn(a.Warnings...)
}

func (j *job) describeFunction() {
	r := &j.result
	r.ID, r.QualifiedID, r.Version, r.URL = j.seen.ID, j.seen.QualifiedID, j.seen.Version, j.seen.URL
	if push := j.record.LastPush; !push.Time.IsZero() {
		r.LastPush = &ui.Push{Time: push.Time, Milliseconds: push.Took.Milliseconds()}
	}
}

func (j *job) describeWarnings() {
	j.warn(j.seen.Warnings...)
	if _, moved := j.moves[deployer.Traffic]; j.seen.Share != "" && !moved {
		j.warn(fmt.Sprintf("the new revision %s serves %s of the traffic, which is pinned; `fnwatch alias set %s traffic latest` moves all of it there",
			j.seen.Version, j.seen.Share, j.fn.Key))
	}
}

// describeReleases adds the aliases, if they have been read.
func (j *job) describeReleases(versions bool) {
	if j.releases == nil {
		return
	}
	r := *j.releases
	if v, ok := r.Version(r.Current); ok {
		j.result.Version, j.result.QualifiedID = v.ID, v.QualifiedID
	}
	j.result.Aliases = map[string]ui.Alias{}
	for _, a := range r.Aliases {
		tag := r.History(a, j.record.aliasHistory(a.Name)).Tag
		view := ui.Alias{Behind: !tag && r.Behind(a), Tag: tag, URL: a.URL}
		for _, route := range a.Routes {
			if route.Version == deployer.Latest && !r.Notes && r.Current != "" {
				route.Version = r.Current // where every deploy is a version, "latest" is one too
			}
			view.Targets = append(view.Targets, ui.Target(route))
		}
		j.result.Aliases[a.Name] = view
	}
	if versions {
		j.result.Versions = []ui.Version{}
		for _, v := range r.Versions {
			if deployed := j.result.DeployedDigest; v.ID == r.Current && deployed != "" && v.Digest != deployed {
				v.Digest = "" // a label that another tool's deploy left behind
			}
			j.result.Versions = append(j.result.Versions, ui.Version{Version: v.ID, Digest: v.Digest, Created: v.Created})
		}
	}
}

// describePending says what the steps would do.
func (j *job) describePending(ctx context.Context, artifact *builder.Artifact, state deployer.State, steps deployer.Steps, req request) error {
	j.warn(steps.Warnings...)
	j.result.Outcome, j.result.Changes, j.result.Reason = ui.Pending, j.foreseenChanges(steps, req), reason(state, steps)
	switch keep := j.fn.Deploy.Release.Keep; {
	case !steps.Empty():
	case j.seen.Busy != "":
		j.result.Reason = j.seen.Busy
	case keep > 0 && req.files:
		j.result.Outcome, j.result.Reason = ui.Unchanged, ""
		err := j.keep(ctx, keep, false)
		j.result.Reason = cmp.Or(j.result.Reason, reason(state, steps))
		if err != nil {
			return err
		}
	default:
		j.result.Outcome = ui.Unchanged
	}
	if !req.files {
		return nil
	}
	return j.describeDifferences(ctx, artifact, state, steps, req.patch)
}

// describeDrift says why the steps were not taken, and what the other deploy changed.
func (j *job) describeDrift(ctx context.Context, artifact *builder.Artifact, state deployer.State, steps deployer.Steps, req request) error {
	j.result.Outcome, j.result.Changes, j.result.Reason = ui.Drifted, j.foreseenChanges(steps, req), steps.Drift
	if baseline := deployer.Content(j.record.Baseline); steps.Foreign && baseline.Known() {
		theirs, err := j.describeForeignDeploy(ctx, baseline, state.Deployed)
		if err != nil {
			return err
		}
		j.result.Reason += theirs
	}
	j.result.Reason += "; `fnwatch diff --patch` shows what would change, and --force goes on"
	if req.access == glance {
		return nil
	}
	return j.describeDifferences(ctx, artifact, state, steps, req.patch)
}

func (j *job) describeForeignDeploy(ctx context.Context, baseline, deployed deployer.Content) (string, error) {
	var facts []string
	if !j.seen.Modified.IsZero() {
		facts = append(facts, "last modified "+j.seen.Modified.Local().Format(time.DateTime))
	}
	if ours := j.savedArtifact(ctx, baseline); ours != nil && deployed.Known() {
		theirs, err := j.deployedArtifact(ctx, deployed)
		if err == nil {
			changes := builder.Compare(ours.Code, theirs.Code)
			facts = appendPaths(appendPaths(appendPaths(facts, "changing", changes.Changed), "adding", changes.Added), "removing", changes.Removed)
		} else if !errors.Is(err, deployer.ErrNoDownload) {
			return "", err
		}
	}
	if len(facts) == 0 {
		return "", nil
	}
	return " (" + strings.Join(facts, ", ") + ")", nil
}

func appendPaths(facts []string, verb string, paths []string) []string {
	switch len(paths) {
	case 0:
		return facts
	case 1:
		return append(facts, verb+" "+paths[0])
	}
	return append(facts, fmt.Sprintf("%s %s and %d more", verb, paths[0], len(paths)-1))
}

// foreseenChanges are those that a push would report. Where every deploy makes a
// version, that is no step of its own, but still a change if a release is wanted.
func (j *job) foreseenChanges(steps deployer.Steps, req request) []ui.Change {
	steps.Publish = steps.Publish || steps.Deploys() && req.release && !req.onSave && (j.fn.Deploy.Release.Publish || req.tag != "")
	return changesOf(steps)
}

func changesOf(steps deployer.Steps) []ui.Change {
	changes := []ui.Change{}
	if steps.Code {
		changes = append(changes, ui.ChangeCode)
	}
	if len(steps.Settings) > 0 {
		changes = append(changes, ui.ChangeSettings)
	}
	if steps.Publish {
		changes = append(changes, ui.ChangeVersion)
	}
	if len(steps.Move) > 0 || steps.Tag {
		changes = append(changes, ui.ChangeAliases)
	}
	return changes
}

// reason says, in a sentence, why the first of the steps is needed.
func reason(state deployer.State, steps deployer.Steps) string {
	switch {
	case steps.Create:
		return "the function is new"
	case steps.Code && state.Failure != "":
		return "the last deploy failed: " + state.Failure
	case steps.NewCode:
		return "the code has changed"
	case len(steps.Settings) > 0:
		keys := make([]string, len(steps.Settings))
		for i, d := range steps.Settings {
			keys[i] = d.Key
		}
		return "settings differ: " + strings.Join(keys, ", ")
	case steps.Finish:
		return state.Unfinished
	case steps.Publish:
		return "no version holds the deployed code and settings"
	case len(steps.Move) > 0:
		return "not on the newest version: " + strings.Join(steps.Move, ", ")
	case steps.Tag:
		return "the tag is new"
	}
	return "the cloud holds the same content"
}

// short abbreviates a digest, to a length that --to accepts.
func short(digest string) string { return digest[:min(len(digest), 8)] }
