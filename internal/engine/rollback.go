package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// RollbackOptions modify a rollback.
type RollbackOptions struct {
	// Alias is the one to roll back. By default it is every one that the config
	// releases to or, if there is none, the function's own code.
	Alias string
	// To is a version or, for the function's own code, also the start of a digest.
	To     string
	DryRun bool
	Force  bool
}

// Rollback goes back to what was served before.
func (e *Engine) Rollback(ctx context.Context, fns []config.Function, opts RollbackOptions) ([]ui.Result, error) {
	return e.each(ctx, fns, func(ctx context.Context, j *job) error { return j.rollback(ctx, opts) })
}

func (j *job) rollback(ctx context.Context, opts RollbackOptions) error {
	access := accessFor(opts.DryRun)
	aliases := j.fn.Deploy.Release.Aliases
	if opts.Alias != "" {
		aliases = []string{opts.Alias}
	}
	if len(aliases) == 0 {
		return j.goBack(ctx, request{access: access, force: opts.Force}, func() (*builder.Artifact, string, error) {
			return j.previousPackage(ctx, opts.To)
		})
	}
	return j.moveAliases(ctx, access, aliases, func(r deployer.Releases, a deployer.Alias, h deployer.History) (deployer.Move, error) {
		to := opts.To
		if to != "" {
			var err error
			if to, err = r.Resolve(to); err != nil {
				return deployer.Move{}, err
			}
		}
		return deployer.RollBack(r, a, h, to)
	})
}

// Restore puts back the code that fnwatch last overwrote and had not deployed itself.
func (e *Engine) Restore(ctx context.Context, fns []config.Function, force bool) ([]ui.Result, error) {
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		return j.goBack(ctx, request{access: write, force: force}, func() (*builder.Artifact, string, error) {
			overwritten := deployer.Content(j.record.Overwritten)
			if !overwritten.Known() {
				return nil, "", errors.New("this checkout has saved no code of anyone else's to restore; `fnwatch rollback` returns to an earlier push")
			}
			artifact := j.savedArtifact(ctx, overwritten)
			if artifact == nil {
				return nil, "", fmt.Errorf("the saved package %s is missing or damaged; deploy it again with the tool that owns the function", short(overwritten.Digest()))
			}
			return artifact, "the code that fnwatch overwrote", nil
		})
	})
}

// goBack redeploys the package that find returns, and nothing else: no setting and
// no release. find is asked once, lest a second round go back twice.
func (j *job) goBack(ctx context.Context, req request, find func() (artifact *builder.Artifact, origin string, err error)) error {
	j.fn.Deploy.Settings = deployer.Settings{GCP: deployer.GCPSettings{Object: j.fn.Deploy.Settings.GCP.Object}}
	req.borrowed, req.back = true, true
	var artifact *builder.Artifact
	var origin string
	return j.run(ctx, req.access, func() error {
		err := j.mustExist()
		if err == nil && artifact == nil {
			artifact, origin, err = find()
		}
		if err == nil {
			err = j.converge(ctx, artifact, req)
		}
		if outcome := j.result.Outcome; err == nil && (outcome == ui.Updated || outcome == ui.Pending) {
			j.result.Reason = "back to " + origin
		}
		return err
	})
}
