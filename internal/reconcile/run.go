package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// run takes a handle to one goal.
type run struct {
	*Handle
	// artifact is the wanted package. It is nil if the goal has none, or none yet.
	artifact *builder.Artifact
	// mayBeStale is set for a build that was made before the lock was held.
	mayBeStale bool
}

// Reconcile brings the function to goal or, unless mode is [Apply], says what that
// would take. The artifact is nil unless the goal is to ship one.
func (h *Handle) Reconcile(ctx context.Context, goal plan.Goal, mode Mode, artifact *builder.Artifact) error {
	h.Goal, h.Mode, h.Function.Deploy = goal, mode, plan.SpecFor(goal, h.Function.Deploy)
	if ok, err := (sharedLayers{h}).ship(ctx); !ok {
		return err
	}
	r := &run{Handle: h, artifact: artifact, mayBeStale: mode == Apply && plan.ShipsBuild(goal)}
	err := h.rounds(ctx, func() error {
		if err := r.prepare(ctx); err != nil {
			return err
		}
		return r.follow(ctx)
	})
	if err != nil {
		h.tidyUp(ctx)
	}
	return err
}

// prepare makes the artifact the wanted package, once the function has been observed.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.artifact == nil {
		return nil
	}
	// If another command has had its turn since the build, it may have pushed a newer save.
	overtaken := r.queued || r.ledger.Memory.LastPush.Time.After(r.began)
	if p := r.project; overtaken && r.mayBeStale {
		if r.artifact, err = p.Builds.Begin(ctx, p.Config, builds.How{Depth: builds.Rescan}).Build(ctx, r.Function); err != nil {
			return err
		}
	}
	r.mayBeStale = false
	r.want(r.artifact)
	if r.Facts.Local && !r.Facts.Observed.Exists && guessSettings(&r.Function, r.artifact) {
		r.cloud = nil // to open it again with those settings
		return r.observe(ctx)
	}
	return nil
}

// follow takes the plan's first step and decides again, until no step is left to take.
func (r *run) follow(ctx context.Context) (err error) {
	for {
		r.Facts.Memory, r.Facts.Now = r.ledger.Memory.Facts(), time.Now().UTC()
		if r.Facts.Spec.Record != deployer.RecordNever {
			r.Facts.Record = ledger.Decode(r.Facts.Observed.Record)
		}
		r.Plan, err = plan.Decide(r.Goal, r.Facts)
		r.warn(r.Plan.Warnings...)
		if err != nil {
			return err
		}
		if len(r.Plan.Steps) == 0 {
			return r.conclude(ctx)
		}
		switch step := r.Plan.Steps[0].(type) {
		case plan.Read:
			err = r.read(ctx, step)
		case plan.Fetch:
			err = r.fetch(ctx, step)
		case plan.Stop:
			return r.conclude(ctx)
		default:
			if r.Mode != Apply {
				return r.conclude(ctx)
			}
			err = writer{r}.write(ctx, step)
		}
		if err != nil {
			return r.excuse(err)
		}
	}
}

// excuse says so if the push itself has succeeded, and only the pruning after it has failed.
func (r *run) excuse(err error) error {
	read, _ := r.Plan.Steps[0].(plan.Read)
	_, deleting := r.Plan.Steps[0].(plan.Delete)
	if pruning := deleting || read.Fact == plan.Inventory; pruning && r.artifact != nil && r.Mode == Apply {
		return fmt.Errorf("deployed, but release.keep failed: %w", err)
	}
	return err
}

// conclude gathers the detail that the mode, or drift, calls for.
func (r *run) conclude(ctx context.Context) error {
	if r.artifact == nil {
		return nil
	}
	if r.Wrote() {
		r.pushed()
	}
	if deploy, _ := plan.Find[plan.Deploy](r.Plan.Steps); deploy.Create && r.Mode != Apply {
		if err := r.Facts.CannotCreate(); err != nil {
			r.warn(err.Error())
		}
	}
	stop, drifted := plan.Find[plan.Stop](r.Plan.Steps)
	if stop.Foreign {
		if err := r.compareTheirs(ctx, stop); err != nil {
			return err
		}
	}
	switch {
	case r.Mode == Status && r.Facts.Observed.Exists && !r.Facts.Knows(plan.Releases):
		return r.read(ctx, plan.Read{Fact: plan.Releases})
	case r.Mode >= Diff, drifted && r.Mode != Status:
		return r.compareOurs(ctx)
	}
	return nil
}

func (r *run) pushed() {
	r.ledger.Memory.LastPush = store.Push{Time: time.Now().UTC(), Took: time.Since(r.began)}
}

// compareTheirs finds what someone else's deploy changed since the baseline. For a
// hotfix, the wanted package stands in for a baseline that this checkout lacks.
func (r *run) compareTheirs(ctx context.Context, stop plan.Stop) error {
	baseline := r.ledger.Package(ctx, r.Facts.Memory.Baseline, r.Function.Build)
	if baseline == nil && stop.Hotfix {
		baseline = r.artifact
	}
	if baseline == nil || !r.Facts.Deployed.Known() {
		return nil
	}
	theirs, err := r.packages.deployed(ctx)
	if err == nil {
		r.Theirs = new(builder.Compare(baseline.Code, theirs.Code))
	} else if !errors.Is(err, deployer.ErrNoDownload) {
		return err
	}
	return nil
}

// compareOurs finds the files that a push would change.
func (r *run) compareOurs(ctx context.Context) (err error) {
	present := &builder.Artifact{}
	switch {
	case !r.Facts.Observed.Exists:
	case r.Facts.Deployed == r.Facts.Package:
		present = r.artifact
	case !r.Facts.Deployed.Known():
		return nil // identify has warned of this
	default:
		if present, err = r.packages.deployed(ctx); errors.Is(err, deployer.ErrNoDownload) {
			r.warn("the files that differ cannot be listed: " + err.Error())
			return nil
		} else if err != nil {
			return err
		}
	}
	r.Diff, err = compare.Packages(ctx, present, r.artifact, r.Mode == Patch)
	return err
}
