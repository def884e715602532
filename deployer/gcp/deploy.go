package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// The gRPC codes that an operation fails with.
const (
	codeUnknown           = 2
	codeAlreadyExists     = 6
	codeResourceExhausted = 8
	codeAborted           = 10
	codeUnavailable       = 14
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
	if err == nil && d.Base.Unfinished != "" {
		err = f.makePublic(ctx, s)
	}
	if err == nil && (d.Code || d.Settings && !f.spec.CodeOnly || !s.healthy()) {
		s, err = f.deploy(ctx, s, d)
	}
	if err != nil {
		return deployer.Observed{}, err
	}
	o, err := f.describe(ctx, s)
	if err == nil && (o.Unfinished != "" || !d.Base.Exists && f.spec.Settings.GCP.Public) {
		o.Unfinished, err = "", f.makePublic(ctx, s)
	}
	return o, err
}

func (f *function) checkCreatable() error {
	switch runtime := f.spec.Settings.Runtime; {
	case f.spec.CodeOnly:
		return fmt.Errorf("%s does not exist, and code_only forbids creating it; create it first, or check its name and region", f.target.Name)
	case runtime == nil || *runtime == "":
		return fmt.Errorf(`runtime is needed to create %s; add "runtime:" to fnwatch.yaml, or create the function first; if it should exist, check its name, region and project`, f.target.Name)
	}
	return nil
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
	// Every write rebuilds. Only a working generation 2 function is sure to rebuild
	// the right bytes unaided, from one generation of Google's own copy.
	var src *source
	if d.Code || !base.healthy() || base.source.generation == 0 {
		uploaded, err := f.upload(ctx, base, d)
		if err != nil {
			return nil, err
		}
		src = &uploaded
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
			return f.confirm(ctx, op, src)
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
	select {
	case <-time.After(f.pace.retryEvery):
		return s, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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
		if err != nil {
			return err
		} else if s.busy != "" {
			return f.changed()
		}
		c := change{settings: s.settings, labels: labelsFor(s, d.Artifact.Digest()), source: src}
		if !s.exists || d.Settings && !f.spec.CodeOnly {
			declared := f.compare(s)
			c.settings, c.fields = declared.merged, declared.fields
		}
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
func (f *function) confirm(ctx context.Context, op operation, src *source) (s *state, err error) {
	err = poll.Until(ctx, f.pace.pollEvery, func() (bool, error) {
		s, err = f.read(ctx)
		return err == nil && s.busy == "", err
	})
	switch {
	case err != nil:
		return nil, err
	case !s.exists || op.version != "" && op.version != s.version:
		return nil, f.changed()
	case s.failure != "":
		return nil, fmt.Errorf("the deploy ended, but %s", s.failure)
	case s.generation == 1 && f.spec.Settings.GCP.Object != "":
		return s, f.checkNotOverwritten(ctx, *src)
	}
	return s, nil
}

func (op operation) err() error {
	text := strings.TrimSpace(op.message)
	if text == "" {
		text = fmt.Sprintf("the deploy failed with code %d", op.code)
	}
	if op.buildLog != "" && !strings.Contains(text, op.buildLog) {
		text += "\nBuild log: " + op.buildLog
	}
	switch {
	case op.code == codeAlreadyExists:
		return deployer.Errorf(deployer.ErrChanged, "%s", text)
	case op.code == codeResourceExhausted, op.code == codeAborted, op.code == codeUnavailable,
		strings.Contains(text, "Failed to retrieve function source code"):
		return deployer.Errorf(deployer.ErrTransient, "%s", text)
	}
	return errors.New(text)
}

// buildLog returns the console's address for projects/P/locations/R/builds/ID.
func buildLog(build string) string {
	parts := strings.Split(build, "/")
	if len(parts) != 6 {
		return ""
	}
	return fmt.Sprintf("https://console.cloud.google.com/cloud-build/builds;region=%s/%s?project=%s", parts[3], parts[5], parts[1])
}
