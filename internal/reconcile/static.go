package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// uploadsNewCode reports whether the wanted package is one to check. One that the
// cloud holds is not held up, and neither is a way back to an earlier one.
func (r *run) uploadsNewCode() bool {
	_, promoting := r.Goal.(plan.Promote)
	return (plan.ShipsBuild(r.Goal) || promoting) && r.Facts.Deployed != r.Facts.Package
}

// inspect runs the checks that the config asks for.
func (p *Project) inspect(ctx context.Context, fn config.Function, artifact *builder.Artifact, target builder.Target) ([]string, error) {
	if fn.Check == config.CheckNone || fn.IsLayer() {
		return nil, nil
	}
	warnings, err := p.Builds.Builder.Inspect(ctx, artifact, fn.Build, target)
	if err != nil || fn.Check != config.CheckLoad {
		return warnings, err
	}
	more, err := p.Load(ctx, p.Config, fn, artifact, target)
	return slices.Concat(warnings, more), err
}

// targetOf describes the function as it will be after a push.
func targetOf(fn config.Function, seen deployer.Observed) builder.Target {
	target := builder.Target{Platform: platform(fn, seen), Layers: len(seen.Layers) > 0, Env: map[string]string{}}
	maps.Copy(target.Env, seen.Env)
	if seen.Exists && fn.Deploy.CodeOnly {
		return target
	}
	if layers := fn.Deploy.Settings.AWS.Layers; layers != nil {
		target.Layers = len(*layers) > 0
	}
	target.Layers = target.Layers || len(fn.Layers) > 0
	for name, value := range fn.Deploy.Settings.Env {
		if delete(target.Env, name); value != nil {
			target.Env[name] = *value
		}
	}
	return target
}
