package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/store"
	"github.com/fnwatch/fnwatch/ui"
)

// request says how far to bring a function towards an artifact.
type request struct {
	// Only write access changes the cloud; the others report what it would do.
	access access
	force  bool

	// release carries out the config's release, and tag adds to it.
	release bool
	tag     string
	// onSave marks a release that nobody asked for by name.
	onSave bool

	// borrowed marks an artifact that this checkout did not build.
	borrowed bool
	// testedOn is the architecture that a promoted artifact has run on.
	testedOn string
	// back marks a rollback or restore.
	back bool

	// files, patch and versions add detail to the result.
	files, patch, versions bool
}

// sync brings the function to artifact, or says what that would take.
func (j *job) sync(ctx context.Context, artifact *builder.Artifact, req request) error {
	recheck := req.access == write && !req.borrowed
	return j.run(ctx, req.access, func() (err error) {
		// Another command has had its turn since the build, perhaps with a newer save.
		if recheck && (j.queued || j.record.LastPush.Time.After(j.began)) {
			if artifact, err = j.buildWith(ctx, j.builder.Rescan); err != nil {
				return err
			}
		}
		recheck = false
		if j.opts.Local && !j.seen.Exists && guessSettings(&j.fn, artifact) {
			j.cloud = nil
			if err := j.observe(ctx); err != nil {
				return err
			}
		}
		return j.converge(ctx, artifact, req)
	})
}

// converge is one round of sync, on the latest observation.
func (j *job) converge(ctx context.Context, artifact *builder.Artifact, req request) error {
	j.describeArtifact(artifact)
	want, state, err := j.survey(ctx, artifact, req)
	if err != nil {
		return err
	}
	steps, err := deployer.Plan(want, state, j.record.memory())
	if err != nil {
		return err
	}
	if steps.Drift == "" {
		if err := j.checkFit(ctx, artifact, steps, req); err != nil {
			return err
		}
	}
	confirmed := state.Deployed == want.Content && j.seen.Failure == "" && j.seen.Busy == ""
	if confirmed && (req.access == write || !req.borrowed) {
		j.settle(artifact, req)
	}

	switch {
	case steps.Drift != "":
		err = j.describeDrift(ctx, artifact, state, steps, req)
	case req.access != write:
		err = j.describePending(ctx, artifact, state, steps, req)
	default:
		err = j.apply(ctx, artifact, want, state, steps, req)
	}
	if err != nil {
		return err
	}
	j.describeWarnings()
	j.describeReleases(req.versions)
	return nil
}

// survey gathers what the plan needs, reading no more than it must.
func (j *job) survey(ctx context.Context, artifact *builder.Artifact, req request) (want deployer.Want, state deployer.State, err error) {
	release := j.fn.Deploy.Release
	want = deployer.Want{Content: deployer.ContentOf(artifact), CodeOnly: j.fn.Deploy.CodeOnly, Force: req.force || j.cfg.OverwriteDrift}
	if req.release {
		want.Publish, want.Aliases, want.Tag = release.Publish || req.tag != "", release.Aliases, req.tag
		if err := j.checkAliases(want); err != nil {
			return want, state, err
		}
	}
	state.Observed = j.seen
	_, state.Publishes = j.cloud.(deployer.Publisher)
	if !j.seen.Exists {
		return want, state, nil
	}

	if state.Deployed, err = j.identify(ctx, artifact); err != nil {
		return want, state, err
	}
	j.result.DeployedDigest = state.Deployed.Digest()
	if memory := j.record.memory(); state.Deployed != want.Content && !memory.Baseline.Known() && !memory.Explains(state.Deployed) {
		if state.Losses, err = j.losses(ctx, state.Deployed, artifact); err != nil {
			return want, state, err
		}
	}

	// An alias that is behind is shown even when this push releases nothing.
	if want.Publish || len(release.Aliases) > 0 || req.versions {
		if state.Releases, err = j.readReleases(ctx, want.Aliases...); err != nil {
			return want, state, err
		}
	}
	if want.Publish && req.onSave && state.Releases.Billed {
		want.Publish = false
		j.warn("release.on_save is ignored, since every SnapStart version is billed; `fnwatch push` releases")
	}
	return want, state, nil
}

func (j *job) losses(ctx context.Context, deployed deployer.Content, next *builder.Artifact) ([]string, error) {
	if !deployed.Known() {
		return nil, nil
	}
	present, err := j.deployedArtifact(ctx, deployed)
	if errors.Is(err, deployer.ErrNoDownload) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	handler := j.seen.Handler
	if declared := j.fn.Deploy.Settings.Handler; declared != nil && !j.fn.Deploy.CodeOnly {
		handler = *declared // the same push moves the function to it
	}
	spec := j.fn.Build
	spec.Platform = j.platform()
	return builder.Losses(present, next, spec, j.seen.Runtime, handler), nil
}

// apply takes the steps, recording after each.
func (j *job) apply(ctx context.Context, artifact *builder.Artifact, want deployer.Want, state deployer.State, steps deployer.Steps, req request) error {
	j.warn(steps.Warnings...)
	if !steps.Empty() {
		j.result.Reason = cmp.Or(j.result.Reason, reason(state, steps))
	}
	if (steps.Deploys() || steps.Publish) && !req.back {
		j.expectMoves(state.Releases, want.Content.Digest())
	}
	if steps.Deploys() {
		if err := j.deploy(ctx, artifact, state, steps, req); err != nil {
			return err
		}
		state.Observed, state.NewVersion = j.seen, !state.Publishes
	}
	if want.Publish {
		if err := j.release(ctx, want, state, req); err != nil {
			return err
		}
	}
	if keep := j.fn.Deploy.Release.Keep; keep > 0 && req.release {
		if err := j.keep(ctx, keep, !steps.Empty()); err != nil {
			return fmt.Errorf("deployed, but release.keep failed: %w", err)
		}
	}
	if j.result.Outcome == "" {
		j.result.Outcome, j.result.Reason = ui.Unchanged, reason(state, steps)
		return nil
	}
	j.record.pushed(j.began)
	j.describeFunction()
	if len(j.fn.Deploy.Release.Aliases) > 0 {
		_, err := j.readReleases(ctx)
		return err
	}
	return nil
}

// deploy records the attempt, makes it, and records success last.
func (j *job) deploy(ctx context.Context, artifact *builder.Artifact, state deployer.State, steps deployer.Steps, req request) error {
	content := deployer.ContentOf(artifact)
	if steps.Create {
		j.record = record{Record: store.Record{Executable: j.fn.Build.Executable}} // it was another function's, if there was one
		j.result.Outcome = ui.Created
	}
	j.changing(changesOf(deployer.Steps{Code: steps.Code, Settings: steps.Settings})...)
	if steps.Code {
		if err := j.prepareUpload(ctx, artifact, state.Deployed, steps.Foreign, req); err != nil {
			return err
		}
	}
	if err := j.save(); err != nil {
		return err
	}

	seen, err := j.cloud.Deploy(ctx, deployer.Deployment{
		Base: j.seen, Deployed: state.Deployed, Artifact: artifact,
		Code: steps.Code, Settings: len(steps.Settings) > 0, Progress: j.report,
	})
	if err != nil {
		return err
	}
	j.seen, j.releases, j.result.DeployedDigest = seen, nil, content.Digest()
	j.record.sighted(seen.Code, content)
	if steps.Code && !req.back {
		j.record.Displaced = nil
	}
	j.settle(artifact, req)
	j.record.pushed(j.began)
	return j.save()
}

func (j *job) prepareUpload(ctx context.Context, artifact *builder.Artifact, deployed deployer.Content, foreign bool, req request) error {
	content := deployer.ContentOf(artifact)
	if j.seen.Exists && deployed != content {
		if foreign || j.record.Found && store.Content(deployed) == j.record.Baseline {
			if err := j.saveForRestore(ctx, deployed); err != nil {
				return err
			}
		}
		j.record.stillThere(j.seen.Code, deployed)
		if req.back {
			j.record.Displaced = appendLast(j.record.Displaced, deployed.Digest(), maxAttempts)
		} else if j.seen.Failure == "" {
			j.record.served(deployed)
		}
	}
	zip, err := artifact.Code.Zip(ctx)
	if err != nil {
		return err
	}
	j.record.attempting(content, zip.SHA256)
	return j.saveArtifact(ctx, artifact)
}

// settle records that the cloud holds artifact.
func (j *job) settle(artifact *builder.Artifact, req request) {
	content := deployer.ContentOf(artifact)
	if req.back {
		j.record.wentBack(content)
	}
	j.record.serving(content)
}
