package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// writer takes the steps that change the cloud, or call the function.
type writer struct{ *run }

// write takes a step that changes the cloud, and brings the facts and the ledger up
// to date. The step counts as begun from the start, as its reply may be lost.
func (r writer) write(ctx context.Context, step plan.Step) (err error) {
	if retry, ok := step.(plan.Retry); ok {
		return deployer.Errorf(deployer.ErrChanged, "%s", retry.Reason)
	}
	_, r.Quiet = r.Goal.(plan.SealSave) // any other write is worth showing
	r.Facts.Begun = append(r.Facts.Begun, step)
	switch step := step.(type) {
	case plan.Deploy:
		err = r.deploy(ctx, step)
	case plan.Attach:
		err = r.attach(ctx)
	case plan.Announce:
		err = r.setRecord(ctx, step.Record)
	case plan.Seal:
		err = r.setRecord(ctx, step.Record)
	case plan.MakeVersion:
		err = r.publish(ctx, step.Commit)
	case plan.Check:
		err = r.check(ctx, step)
	case plan.Watch:
		err = r.watch(ctx, step)
	case plan.Hold:
		err = r.move(ctx, step.Move)
		r.Facts.Known &^= plan.Releases // to learn its new revision, as it will move again
	case plan.Shift:
		err = r.cloud.(deployer.Releaser).SetAlias(ctx, step.Alias)
		r.Facts.Known &^= plan.Releases
	case plan.Move:
		if err = r.move(ctx, step.Move); err == nil {
			r.logMove(step.Alias)
		}
	case plan.Remove:
		err = r.remove(ctx, step.Alias.Name)
	case plan.Delete:
		err = r.delete(ctx, step.Pruning)
	default:
		err = fmt.Errorf("fnwatch has planned a step that it cannot take, %T; please report this", step)
	}
	if err != nil {
		return err
	}
	r.Facts.Done = append(r.Facts.Done, step)
	return r.ledger.Save(ctx)
}

// deploy saves the attempt before it makes it, and success only afterwards.
func (r writer) deploy(ctx context.Context, step plan.Deploy) (err error) {
	if r.Deploying != nil {
		ended := r.Deploying(step, r.artifact)
		defer func() { ended(err) }()
	}
	f, memory := &r.Facts, &r.ledger.Memory
	if step.Create {
		// A function of this name may have been deleted; its history does not apply to the new one.
		memory.Record = store.Record{Executable: r.Function.Build.Executable}
	}
	if step.SaveFirst {
		if err := r.packages.saveForRestore(ctx); err != nil {
			return err
		}
	}
	var zip builder.Zip
	if step.Code {
		if zip, err = r.artifact.Code.Zip(ctx); err != nil {
			return err
		}
		if err := r.ledger.Keep(ctx, f.Package, r.artifact); err != nil {
			return err
		}
	}
	memory.Deploying(f, step, zip.SHA256)
	if err := r.ledger.Save(ctx); err != nil {
		return err
	}

	deployment := deployer.Deployment{
		Base: f.Observed, Deployed: f.Deployed, Artifact: r.artifact, Commit: step.Entry.Label(),
		Code: step.Code, Settings: len(step.Settings) > 0, Force: step.Force, Progress: r.report,
	}
	if step.Record != nil {
		deployment.Record = ledger.Encode(*step.Record)
	}
	seen, err := r.cloud.Deploy(ctx, deployment)
	if err != nil {
		return err
	}
	if step.Record != nil && seen.RecordDenied {
		r.recordRefused(deployer.ErrNoRecord)
	}
	f.Observed, f.Gate = seen, plan.Gate{}
	f.Readings = plan.Readings{Known: plan.Deployed | f.Known&plan.Checkout, Deployed: f.Package, Author: f.Author}
	memory.Deployed(f, step)
	r.pushed()
	return nil
}

// setRecord writes the record. Without the right to, the push goes on.
func (r writer) setRecord(ctx context.Context, record plan.Record) error {
	seen, err := r.cloud.(deployer.Recorder).SetRecord(ctx, r.Facts.Observed, ledger.Encode(record))
	if errors.Is(err, deployer.ErrNoRecord) {
		r.recordRefused(err)
		return nil
	} else if err == nil {
		r.Facts.Observed = seen
	}
	return err
}

func (r writer) recordRefused(why error) {
	r.Facts.RecordRefused = true
	r.project.unrecordable.Store(r.ledger.Key, true)
	if !r.project.toldRefusal.Swap(true) {
		r.warn(fmt.Sprintf("going on with no record of this deploy, so other checkouts cannot tell it from a hotfix (%v); "+
			"grant the rights that `fnwatch doctor --policy` lists, or set `record: never`", why))
	}
}

// logMove notes a move that no version or record tells of: a rollback, or one by hand.
func (r writer) logMove(a deployer.Alias) {
	event := store.Event{Time: r.Facts.Now, Kind: "alias", By: r.Facts.Spec.By, Alias: a.Name, Version: a.String()}
	switch r.Goal.(type) {
	case plan.RollBack:
		event.Kind = string(plan.RolledBack)
		r.ledger.Memory.Log(event)
	case plan.SetAlias:
		r.ledger.Memory.Log(event)
	}
}

func (r writer) publish(ctx context.Context, commit string) error {
	r.progress("publish")
	r.ledger.Memory.Owing(&r.Facts)
	if err := r.ledger.Save(ctx); err != nil {
		return err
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

func (r writer) move(ctx context.Context, move deployer.Move) error {
	r.progress("alias")
	if err := r.cloud.(deployer.Releaser).SetAlias(ctx, move.Alias); err != nil {
		return err
	}
	r.Facts.Releases.Aliases = append(withoutAlias(r.Facts.Releases.Aliases, move.Alias.Name), move.Alias)
	r.ledger.Memory.Moved(move.Alias.Name, move.History)
	return nil
}

func (r writer) remove(ctx context.Context, name string) error {
	if err := r.cloud.(deployer.Releaser).RemoveAlias(ctx, name); err != nil {
		return err
	}
	r.Facts.Releases.Aliases = withoutAlias(r.Facts.Releases.Aliases, name)
	delete(r.ledger.Memory.Aliases, name)
	return r.ledger.Save(ctx)
}

func withoutAlias(aliases []deployer.Alias, name string) []deployer.Alias {
	return slices.DeleteFunc(slices.Clone(aliases), func(a deployer.Alias) bool { return a.Name == name })
}

// delete notes each deletion as it happens, so that a failure halfway still reports them.
func (r writer) delete(ctx context.Context, p deployer.Pruning) error {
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
