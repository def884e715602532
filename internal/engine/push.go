package engine

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// PushOptions modify a push.
type PushOptions struct {
	// Force goes on over drift.
	Force bool
	// Tag names the released version with an alias that never moves.
	Tag string
}

// Push builds, compares, updates and releases.
func (e *Engine) Push(ctx context.Context, fns []config.Function, opts PushOptions) ([]ui.Result, error) {
	return e.buildAndSync(ctx, fns, request{access: write, release: true, force: opts.Force, tag: opts.Tag})
}

// Diff reports what Push would do, down to files and, with patch, lines.
func (e *Engine) Diff(ctx context.Context, fns []config.Function, patch bool) ([]ui.Result, error) {
	return e.buildAndSync(ctx, fns, diffRequest(patch))
}

func diffRequest(patch bool) request {
	return request{access: read, release: true, files: true, patch: patch}
}

// Status reports whether Push would do anything, with versions and aliases.
func (e *Engine) Status(ctx context.Context, fns []config.Function) ([]ui.Result, error) {
	return e.buildAndSync(ctx, fns, statusRequest)
}

var statusRequest = request{access: glance, release: true, versions: true}

func (e *Engine) buildAndSync(ctx context.Context, fns []config.Function, req request) ([]ui.Result, error) {
	done := e.produce(ctx, fns)
	return e.each(ctx, fns, func(ctx context.Context, j *job) error {
		artifact, err := j.build(ctx, done)
		if err != nil {
			return err
		}
		return j.sync(ctx, artifact, req)
	})
}

func (j *job) buildWith(ctx context.Context, build func(context.Context, builder.Spec) (*builder.Artifact, error)) (*builder.Artifact, error) {
	share := int64(1)
	if j.cfg.Feeds(j.fn) {
		share = maxBuilds // alone, lest another build read its output half written
	}
	if err := j.builds.Acquire(ctx, share); err != nil {
		return nil, err
	}
	defer j.builds.Release(share)
	artifact, err := build(ctx, j.fn.Build)
	if err != nil {
		return nil, j.maskEchoes(err)
	}
	j.describeArtifact(artifact)
	return artifact, nil
}

// maskEchoes hides the env values that a failed command has printed. One that is
// part of the source's path, such as a service's name, is no secret, and the
// compiler's errors need it.
func (j *job) maskEchoes(err error) error {
	if _, command := j.fn.Build.Recipe.(builder.Command); !command {
		return err
	}
	env := maps.Clone(j.fn.Deploy.Settings.Env)
	maps.DeleteFunc(env, func(_ string, value *string) bool { return value != nil && strings.Contains(j.fn.Build.Src, *value) })
	if masked := env.Mask(err.Error()); masked != err.Error() {
		return errors.New(masked)
	}
	return err
}
