package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// Promote is a Push whose packages are those deployed in the stage that from was
// loaded for. It builds nothing.
func (e *Engine) Promote(ctx context.Context, fns []config.Function, from *config.Config, opts PushOptions) ([]ui.Result, error) {
	source := e.with(from)
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		i := slices.IndexFunc(from.Functions, func(fn config.Function) bool { return fn.Key == j.fn.Key })
		if i < 0 {
			return fmt.Errorf("the stage %s has no such function", from.Stage)
		}
		if err := checkPromotable(from.Functions[i], j.fn); err != nil {
			return fmt.Errorf("what runs in %s cannot run here: %w; use `fnwatch push`", from.Stage, err)
		}
		// This stage's place is announced first, as it is the one written to.
		if err := j.connect(ctx); err != nil {
			return err
		}
		lender := source.newJob(from.Functions[i])
		defer lender.finish(nil)
		artifact, err := lender.lend(ctx, j)
		lender.unlock() // never two locks at once
		if err != nil {
			return fmt.Errorf("in the stage %s: %w", from.Stage, err)
		}
		return j.sync(ctx, artifact, request{access: write, release: true, borrowed: true, testedOn: lender.seen.Architecture, force: opts.Force, tag: opts.Tag})
	})
}

func checkPromotable(from, to config.Function) error {
	switch {
	case from.Cloud != to.Cloud:
		return errors.New("the clouds differ")
	case from.Build.DependencyLayer && to.Deploy.CodeOnly:
		return errors.New("it needs a dependency layer, which code_only forbids attaching")
	}
	return nil
}

// lend returns the deployed package for borrower to push. It lasts until j finishes.
func (j *job) lend(ctx context.Context, borrower *job) (artifact *builder.Artifact, err error) {
	err = j.run(ctx, read, func() error {
		if j.key == borrower.key {
			return errors.New("it is the very same function; give the stages different names, regions or accounts")
		}
		if err := j.mustExist(); err != nil {
			return err
		}
		if j.seen.Failure != "" {
			return fmt.Errorf("its last deploy failed (%s), so it holds nothing that was tested; push there first", j.seen.Failure)
		}
		artifact, err = j.downloadArtifact(ctx, j.seen.Code)
		if errors.Is(err, deployer.ErrNoDownload) {
			if saved := j.savedArtifact(ctx, j.record.recall(j.seen.Code.Fingerprint)); saved != nil {
				artifact, err = saved, nil
			}
		}
		if err != nil || len(j.fn.Deploy.Release.Aliases) == 0 {
			return err
		}
		r, err := j.readReleases(ctx)
		for _, name := range j.fn.Deploy.Release.Aliases {
			if alias, exists := r.Alias(name); exists && r.Behind(alias) {
				borrower.warn(fmt.Sprintf("in %s, %s is on version %s, which is not the deployed code being promoted", j.cfg.Stage, name, alias))
			}
		}
		return err
	})
	return artifact, err
}
