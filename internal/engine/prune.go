package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// PruneOptions say what a prune leaves.
type PruneOptions struct {
	Keep int
	// Tags is a glob of the tags to remove, if any.
	Tags   string
	DryRun bool
}

// Prune deletes old versions, and fnwatch's own old archives and layer versions.
func (e *Engine) Prune(ctx context.Context, fns []config.Function, opts PruneOptions) ([]ui.Result, error) {
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		return j.run(ctx, accessFor(opts.DryRun), func() error {
			if !j.seen.Exists {
				j.result.Outcome, j.result.Reason = ui.Unchanged, "the function does not exist"
				return nil
			}
			if err := j.prune(ctx, opts.Keep, opts.Tags); err != nil {
				return err
			}
			if j.result.Outcome == "" {
				j.result.Outcome, j.result.Reason = ui.Unchanged, "there is nothing to delete"
			}
			j.describeReleases(false)
			return nil
		})
	})
}

// keep is release.keep. A push that changed nothing prunes only to finish what an
// earlier one of this checkout's left, which shows in the versions. Any other
// checkout would not know which of them that one spared for a rollback.
func (j *job) keep(ctx context.Context, n int, changed bool) error {
	r, err := j.readReleases(ctx)
	if err != nil || !changed && (len(r.Versions) <= n || j.record.LastPush.Time.IsZero()) {
		return err
	}
	if err := j.prune(ctx, n, ""); err != nil {
		return err
	}
	if p := j.result.Pruned; len(p.Versions)+len(p.Archives) == 0 {
		j.result.Pruned = nil
	} else {
		j.result.Reason = cmp.Or(j.result.Reason, "there are more versions than release.keep")
	}
	return nil
}

func (j *job) prune(ctx context.Context, keep int, tags string) (err error) {
	pruner, ok := j.cloud.(deployer.Pruner)
	if !ok {
		return errors.New("this kind of function has nothing to prune")
	}
	have := deployer.Inventory{Observed: j.seen}
	if have.Releases, err = j.readReleases(ctx); err != nil {
		return err
	}
	if have.Pinned, err = pruner.Pinned(ctx); err != nil {
		return err
	}
	if have.Archives, err = pruner.Archives(ctx); err != nil {
		return err
	}
	retention := deployer.Retention{Keep: keep, Tags: tags, Aliases: j.fn.Deploy.Release.Aliases}
	for _, c := range append(last(slices.Clone(j.record.History), 2), j.record.Overwritten) {
		retention.Digests = append(retention.Digests, c.Code, c.Layer)
	}
	plan := deployer.Prune(retention, have, j.record.memory())

	// Deletions are added as they happen, so that a failure halfway still reports them.
	pruned := cmp.Or(j.result.Pruned, &ui.Pruned{})
	j.result.Pruned, pruned.Spared = pruned, nil
	for _, spared := range plan.Spared {
		pruned.Spared = append(pruned.Spared, ui.Spared(spared))
	}
	remove := func(list *[]string, id string, call func() error) {
		if err != nil {
			return
		}
		if j.access == write {
			j.changing()
			j.progress("prune")
			err = call()
		} else {
			j.result.Outcome = ui.Pending
		}
		if err == nil {
			*list = append(*list, id)
		}
	}
	for _, tag := range plan.Tags {
		remove(&pruned.Tags, tag, func() error { return j.removeAlias(ctx, tag) })
	}
	for _, version := range plan.Versions {
		remove(&pruned.Versions, version, func() error { return pruner.DeleteVersion(ctx, version) })
	}
	for _, archive := range plan.Archives {
		remove(&pruned.Archives, archive.ID, func() error { return pruner.DeleteArchive(ctx, archive) })
	}
	return err
}
