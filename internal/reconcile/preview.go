package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/lock"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// forPreview looks at every file and, as someone is waiting, goes before the builds of saves.
var forPreview = builds.How{Depth: builds.Rescan, Urgent: true}

// Preview says what it would take to bring one function to goal, and reports no progress.
// The outcome has no goal if the build failed.
func (p *Project) Preview(ctx context.Context, fn config.Function, goal plan.Goal, mode Mode) Outcome {
	h := p.OpenQuietly(fn)
	var artifact *builder.Artifact
	var err error
	if plan.ShipsBuild(goal) {
		artifact, err = h.BuildAlone(lock.UnlessSuspended(ctx), forPreview)
	}
	if err == nil {
		err = h.Reconcile(ctx, goal, mode, artifact)
	}
	return h.Close(err)
}

// Outdated reports whether fn's source no longer builds to the code that is deployed.
func (p *Project) Outdated(ctx context.Context, fn config.Function) bool {
	fn.Check = config.CheckNone
	o := p.Preview(ctx, fn, plan.Save{}, DryRun)
	if o.Goal == nil {
		return ctx.Err() == nil && !errors.Is(o.Err, lock.ErrSuspended)
	}
	return o.Err == nil && o.Facts.Deployed != o.Facts.Package
}

// CompareVersion returns the files and lines that lead from a version's package to fn's source.
func (p *Project) CompareVersion(ctx context.Context, fn config.Function, id string) (*compare.Diff, error) {
	h := p.OpenQuietly(fn)
	defer h.Close(nil)
	artifact, err := h.BuildAlone(lock.UnlessSuspended(ctx), forPreview)
	if err != nil {
		return nil, err
	}
	if _, err := h.Reach(ctx); err != nil {
		return nil, err
	}
	if err := h.readReleases(ctx, nil); err != nil {
		return nil, err
	}
	version, ok := h.Facts.Releases.Version(id)
	if !ok {
		return nil, fmt.Errorf("version %s no longer exists", id)
	}
	old, err := h.packages.download(ctx, version.Code)
	if err != nil {
		return nil, err
	}
	return compare.Packages(ctx, old, artifact, true)
}
