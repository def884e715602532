package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// maxBuilds bounds the attempts at a deploy that Google accepts and then fails
// through no fault of the function's, such as Cloud Run's quota.
const maxBuilds = 3

func (f *function) Deploy(ctx context.Context, d deployer.Deployment) (_ deployer.Observed, err error) {
	defer f.conceal(ctx, &err)
	if !d.Base.Exists {
		if err := f.checkCreatable(); err != nil {
			return deployer.Observed{}, err
		}
	}
	if !f.pace.deploys.TryAcquire(1) {
		d.Progress(deployer.Progress{Stage: "queued"})
		if err := f.pace.deploys.Acquire(ctx, 1); err != nil {
			return deployer.Observed{}, err
		}
	}
	defer f.pace.deploys.Release(1)

	s, err := f.readUnchanged(ctx, d.Base.Revision)
	if err != nil {
		return deployer.Observed{}, err
	}
	if d.Settings { // first, so that no record says "public" of a function that is not yet
		if err := f.open(ctx, s, d.Force); err != nil {
			return deployer.Observed{}, err
		}
	}
	deploys := d.Code || f.setsSettings(d) || !s.healthy()
	if deploys {
		if s, err = f.deploy(ctx, s, d); err != nil {
			return deployer.Observed{}, err
		}
	}
	o, err := f.complete(ctx, s, !d.Base.Exists)
	o.RecordDenied = deploys && len(d.Record) > 0 && s.recordedAt() == 0
	return o, err
}

func (f *function) setsSettings(d deployer.Deployment) bool { return d.Settings && !f.spec.CodeOnly }

// complete writes what can only follow a deploy that worked, and describes the result.
func (f *function) complete(ctx context.Context, s *state, created bool) (deployer.Observed, error) {
	if created && f.wantsPublic() { // without looking first, so that a missing right is an error
		if err := f.makePublic(ctx, s); err != nil {
			return deployer.Observed{}, err
		}
	}
	o, err := f.describe(ctx, s)
	if err == nil && o.Unfinished == owesTrigger {
		if err = (cloudRun{f}).createTrigger(ctx, s); err == nil {
			o, err = f.describe(ctx, s)
		}
	}
	if err == nil && o.Unfinished == owesAccess {
		err = f.makePublic(ctx, s)
	}
	if o.Unfinished = ""; created {
		o.Warnings = append(o.Warnings, f.creationWarnings(s)...)
	}
	return o, err
}

func (f *function) checkCreatable() error {
	switch {
	case f.spec.CodeOnly:
		return fmt.Errorf("%s does not exist, and code_only forbids creating it; create it first, or check its name and region", f.target.Name)
	case cmp.Or(*orZero(f.spec.Settings.Runtime), orZero(f.last).settings.runtime) == "":
		return fmt.Errorf(`runtime is needed to create %s; add "runtime:" to fnwatch.yaml, or create the function first; if it should exist, check its name, region and project`, f.target.Name)
	}
	return nil
}

// changeFor returns the write that d makes over s, but for its source. Until a deploy
// has worked, it holds every declared setting.
func (f *function) changeFor(s *state, d deployer.Deployment) change {
	c := change{settings: s.settings}
	if f.setsSettings(d) || (s.neverWorked() && !f.spec.CodeOnly) {
		declared := f.compare(s)
		c.settings, c.fields = declared.merged, declared.fields
	}
	c.settings.labels = f.withOurLabels(c.settings.labels, s, d)
	return c
}

// readUnchanged stands in for the precondition that Google's writes lack.
func (f *function) readUnchanged(ctx context.Context, revision string) (*state, error) {
	s, err := f.read(ctx)
	if err == nil && s.revision != revision {
		return nil, f.changed()
	}
	return s, err
}

func (f *function) changed() error {
	return deployer.Errorf(deployer.ErrChanged, "something else changed %s meanwhile", f.target.Name)
}

// deploy uploads, writes and waits, and returns the function as that leaves it.
func (f *function) deploy(ctx context.Context, base *state, d deployer.Deployment) (*state, error) {
	if base.busy != "" {
		return nil, deployer.Errorf(deployer.ErrChanged, "%s is %s", f.target.Name, base.busy)
	}
	if c := f.changeFor(base, d); base.generation != 1 && c.sets(memoryField, cpuField, concurrencyField) {
		if err := checkMachine(c.settings, base.generation); err != nil {
			return nil, err
		}
	}
	src, err := f.api(base.generation).prepare(ctx, base, d)
	if err != nil {
		return nil, err
	}
	for builds := 1; ; builds++ {
		op, err := f.start(ctx, base, src, d)
		if err == nil {
			op, err = f.await(ctx, base, op, d.Progress)
		}
		if err != nil {
			return nil, err
		}
		if op.code == 0 {
			return f.confirm(ctx, base, op, src)
		}
		if err := op.err(); builds == maxBuilds || !errors.Is(err, deployer.ErrTransient) || src == nil {
			return nil, err
		}
		if base, err = f.afterFailure(ctx, base, d.Progress); err != nil {
			return nil, err
		}
	}
}

// afterFailure returns what a failed deploy has left of base, after a pause for its
// cause to pass.
func (f *function) afterFailure(ctx context.Context, base *state, progress func(deployer.Progress)) (*state, error) {
	s, err := f.read(ctx)
	if err != nil {
		return nil, err
	} else if base.exists && s.success != base.success {
		return nil, f.changed()
	}
	progress(deployer.Progress{Stage: "queued"})
	return s, poll.Sleep(ctx, f.pace.retryEvery)
}

// start makes the one write that holds source, settings and labels.
func (f *function) start(ctx context.Context, base *state, src *source, d deployer.Deployment) (op operation, err error) {
	stage := "update"
	if !base.exists {
		stage = "create"
	}
	d.Progress(deployer.Progress{Stage: stage})
	err = f.pace.write(ctx, func() error {
		s, err := f.readUnchanged(ctx, base.revision)
		if err == nil && s.exists && s.readPast {
			err = gen2{f}.checkUnchanged(ctx, s)
		}
		if err != nil {
			return err
		} else if s.busy != "" {
			return f.changed()
		}
		c := f.changeFor(s, d)
		c.source = src
		op, err = f.api(s.generation).send(ctx, s, c)
		if s.exists && hasStatus(err, http.StatusNotFound) {
			if _, changed := f.readUnchanged(ctx, s.revision); changed != nil {
				return changed
			}
		}
		return err
	})
	if err != nil {
		return op, fmt.Errorf("cannot deploy %s: %w", f.target.Name, err)
	}
	return op, nil
}

// await polls an operation to its end.
func (f *function) await(ctx context.Context, base *state, op operation, progress func(deployer.Progress)) (operation, error) {
	f.pace.running.Add(1)
	defer f.pace.running.Add(-1)
	name, stage := op.name, ""
	err := poll.Until(ctx, f.pace.pollEvery, func() (_ bool, err error) {
		if !op.done {
			op, err = f.api(base.generation).operation(ctx, name)
		}
		if op.stage != "" && op.stage != stage {
			stage = op.stage
			progress(deployer.Progress{Stage: stage})
		}
		return op.done, err
	})
	if err != nil {
		return op, fmt.Errorf("lost sight of the deploy, which goes on: %w", err)
	}
	return op, nil
}

// confirm reads the function after op has worked. What it returns is recorded as
// holding our code, so it must not be a deploy that came just after ours.
func (f *function) confirm(ctx context.Context, base *state, op operation, src *source) (s *state, err error) {
	err = poll.Until(ctx, f.pace.pollEvery, func() (bool, error) {
		s, err = f.read(ctx)
		return err == nil && s.busy == "", err
	})
	switch {
	case err != nil:
		return nil, err
	case !s.exists, op.version != "" && op.version != s.version:
		return nil, f.changed()
	case s.failure != "":
		return nil, fmt.Errorf("the deploy ended, but %s", s.failure)
	case s.generation == 1 && f.spec.Settings.GCP.Object != "":
		return s, f.checkNotOverwritten(ctx, *src)
	case s.generation != 2:
		return s, nil
	case base.neverWorked() && s.trigger.isHTTP() && !f.newTrigger().isHTTP():
		return nil, fmt.Errorf("no event reaches %s: %s", f.target.Name, f.startOver())
	}
	return s, f.restoreNotes(ctx, base, s)
}
