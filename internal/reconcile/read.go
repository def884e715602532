package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// read learns the fact that a plan has asked for.
func (r *run) read(ctx context.Context, step plan.Read) (err error) {
	f := &r.Facts
	switch step.Fact {
	case plan.Deployed:
		if f.Deployed, err = r.packages.identify(ctx, r.artifact); err == nil {
			r.confirm()
		}
	case plan.Losses:
		f.Losses, err = r.losses(ctx)
	case plan.Fit:
		f.Fit, err = r.fit(ctx), ctx.Err()
	case plan.Releases:
		err = r.readReleases(ctx, step.Of)
	case plan.Checkout:
		f.Author, f.Spec.By = r.author(ctx), r.project.me()
	case plan.Lineage:
		f.Kinship = r.kinship(ctx, step.Of[0])
	case plan.Maker:
		f.MadeByFnwatch, err = r.packages.madeByFnwatch(ctx)
	case plan.Inventory:
		if f.Pinned, err = r.cloud.(deployer.Pruner).Pinned(ctx); err != nil {
			return err
		}
		fallthrough
	case plan.Archives:
		f.Archives, err = r.cloud.(deployer.Pruner).Archives(ctx)
	}
	if err == nil {
		f.Known |= step.Fact
	}
	return err
}

// fetch makes the first of the sources that still has its package the wanted one.
func (r *run) fetch(ctx context.Context, step plan.Fetch) error {
	for i, source := range step.Sources {
		artifact, err := r.packages.from(ctx, source)
		if errors.Is(err, deployer.ErrNoDownload) {
			continue
		} else if err != nil {
			return err
		}
		// The first was chosen. The others only claim to be copies of it.
		if i == 0 || artifact.Digest() == source.Digest {
			r.artifact, r.Facts.Fetched = artifact, step.Origin
			r.want(artifact)
			r.confirm()
			return nil
		}
	}
	r.Facts.Gone = step.Sources
	return nil
}

// confirm moves the baseline if the cloud holds the wanted package. A preview does so
// only for this checkout's own build.
func (r *run) confirm() {
	if r.Function.IsLayer() && !r.goesBack() {
		return // a version may hold the content and be in service nowhere
	}
	if ours := r.Mode == Apply || plan.ShipsBuild(r.Goal); ours && r.Facts.Holds() {
		r.ledger.Memory.Holding(&r.Facts, r.goesBack())
	}
}

// readReleases reads the versions and aliases, once the cloud has finished moving
// the aliases named. It notes each of this command's moves whose reply was lost.
func (h *Handle) readReleases(ctx context.Context, aliases []string) error {
	releaser, ok := h.cloud.(deployer.Releaser)
	if !ok {
		return nil
	}
	err := h.await(ctx, func() (busy string, err error) {
		h.Facts.Releases, err = releaser.Releases(ctx)
		for _, a := range h.Facts.Releases.Aliases {
			if a.Busy && slices.Contains(aliases, a.Name) {
				busy = "the cloud is still moving " + a.Name
			}
		}
		return busy, err
	})
	for _, a := range h.Facts.Releases.Aliases {
		if move, landed := h.Facts.Landed(a.Name); landed {
			h.ledger.Memory.Moved(a.Name, move.History)
		}
	}
	return err
}
