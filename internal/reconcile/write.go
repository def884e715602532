package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// write takes a step that changes the cloud, and brings the facts and the ledger up
// to date. The step counts as begun from the start, as its reply may be lost.
func (r *run) write(ctx context.Context, step plan.Step) (err error) {
	if retry, ok := step.(plan.Retry); ok {
		return deployer.Errorf(deployer.ErrChanged, "%s", retry.Reason)
	}
	r.Quiet, r.Facts.Begun = false, append(r.Facts.Begun, step)
	switch step := step.(type) {
	case plan.Deploy:
		err = r.deploy(ctx, step)
	case plan.Attach:
		err = r.attach(ctx)
	case plan.MakeVersion:
		err = r.publish(ctx)
	case plan.Move:
		err = r.move(ctx, step.Move)
	case plan.Remove:
		err = r.remove(ctx, step.Alias.Name)
	case plan.Delete:
		err = r.delete(ctx, step.Pruning)
	}
	if err != nil {
		return err
	}
	r.Facts.Done = append(r.Facts.Done, step)
	return r.ledger.Save(ctx)
}

// deploy saves the attempt before it makes it, and success only afterwards.
func (r *run) deploy(ctx context.Context, step plan.Deploy) (err error) {
	if r.Deploying != nil {
		ended := r.Deploying(step, r.artifact)
		defer func() { ended(err) }()
	}
	f, memory := &r.Facts, &r.ledger.Memory
	if step.Create {
		// A function of this name may have been deleted; its history does not apply to the new one.
		memory.Record = store.Record{Executable: r.Function.Build.Executable}
	} else if !r.back {
		memory.Owing(f)
	}
	if step.SaveFirst {
		if err := r.packages.saveForRestore(ctx); err != nil {
			return err
		}
	}
	if step.NewCode {
		memory.Replacing(f.Observed, f.Deployed, r.back)
	}
	if step.Code {
		zip, err := r.artifact.Code.Zip(ctx)
		if err != nil {
			return err
		}
		memory.Attempting(f.Package, zip.SHA256)
		if err := r.ledger.Keep(ctx, f.Package, r.artifact); err != nil {
			return err
		}
	}
	if err := r.ledger.Save(ctx); err != nil {
		return err
	}

	seen, err := r.cloud.Deploy(ctx, deployer.Deployment{
		Base: f.Observed, Deployed: f.Deployed, Artifact: r.artifact,
		Code: step.Code, Settings: len(step.Settings) > 0, Force: step.Force, Progress: r.report,
	})
	if err != nil {
		return err
	}
	f.Observed, f.Readings = seen, plan.Readings{Known: plan.Deployed, Deployed: f.Package}
	memory.Sighted(seen.Code, f.Package)
	if step.Code && !r.back {
		memory.Displaced = nil
	}
	memory.Confirmed(f.Package, r.back)
	r.pushed()
	return nil
}

func (r *run) publish(ctx context.Context) error {
	r.progress("publish")
	r.ledger.Memory.Owing(&r.Facts)
	if err := r.ledger.Save(ctx); err != nil {
		return err
	}
	var commit string
	if plan.ShipsBuild(r.Goal) {
		commit = gitCommit(ctx, r.project.Config.Dir)
	}
	version, err := r.cloud.(deployer.Publisher).Publish(ctx, r.Facts.Observed, r.Facts.Package.Digest(), commit)
	if err != nil {
		return err
	}
	// Lambda answers with the newest version when it sees nothing new to publish.
	releases := &r.Facts.Releases
	if _, listed := releases.Version(version.ID); !listed {
		releases.Versions = slices.Insert(releases.Versions, 0, version)
	}
	releases.Current = version.ID
	return nil
}

func (r *run) move(ctx context.Context, move deployer.Move) error {
	r.progress("alias")
	if err := r.cloud.(deployer.Releaser).SetAlias(ctx, move.Alias); err != nil {
		return err
	}
	r.Facts.Releases.Aliases = append(without(r.Facts.Releases.Aliases, move.Alias.Name), move.Alias)
	r.ledger.Memory.Moved(move.Alias.Name, move.History)
	return nil
}

func (r *run) remove(ctx context.Context, name string) error {
	if err := r.cloud.(deployer.Releaser).RemoveAlias(ctx, name); err != nil {
		return err
	}
	r.Facts.Releases.Aliases = without(r.Facts.Releases.Aliases, name)
	delete(r.ledger.Memory.Aliases, name)
	return r.ledger.Save(ctx)
}

func without(aliases []deployer.Alias, name string) []deployer.Alias {
	return slices.DeleteFunc(slices.Clone(aliases), func(a deployer.Alias) bool { return a.Name == name })
}

// delete notes each deletion as it happens, so that a failure halfway still reports them.
func (r *run) delete(ctx context.Context, p deployer.Pruning) error {
	r.progress("prune")
	pruner, deleted := r.cloud.(deployer.Pruner), &r.Deleted
	for _, tag := range p.Tags {
		if err := r.remove(ctx, tag); err != nil {
			return err
		}
		deleted.Tags = append(deleted.Tags, tag)
	}
	for _, version := range p.Versions {
		switch err := pruner.DeleteVersion(ctx, version); {
		case errors.Is(err, deployer.ErrInUse):
			deleted.Spared = append(deleted.Spared, deployer.Spared{Version: version, Reason: err.Error()})
		case err != nil:
			return err
		default:
			deleted.Versions = append(deleted.Versions, version)
		}
	}
	for _, archive := range p.Archives {
		if err := pruner.DeleteArchive(ctx, archive); err != nil {
			return err
		}
		deleted.Archives = append(deleted.Archives, archive)
	}
	return nil
}
