package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/gate"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// losses lists what the deployed package has, and a first push should not remove.
func (r *run) losses(ctx context.Context) ([]string, error) {
	if !r.Facts.Deployed.Known() {
		return nil, nil
	}
	present, err := r.packages.deployed(ctx)
	if errors.Is(err, deployer.ErrNoDownload) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	spec, target := r.Function.Build, targetOf(r.Function, r.Facts.Observed)
	spec.Platform = target.Platform
	return append(builder.Losses(present, r.artifact, spec, r.Facts.Observed.Runtime, spec.Platform.Handler),
		builder.NamedLosses(present, r.artifact, spec.Platform.Runtime, target.Env)...), nil
}

// fit checks the wanted package against the function as it will be.
func (r *run) fit(ctx context.Context) plan.Fitness {
	spec, p := r.Function.Build, platform(r.Function, r.Facts.Observed)
	if !plan.ShipsBuild(r.Goal) {
		spec.Recipe = nil // today's recipe did not make this package
	}
	if len(r.Facts.Observed.Layers) > 0 && r.Function.Deploy.Settings.Handler == nil {
		p.Handler = "" // as with a monitoring wrapper, it is probably a layer's
	}
	warnings, err := builder.Check(ctx, r.artifact, spec, p)
	// Neither a package that the cloud holds nor a way back to an earlier one is held up.
	if err == nil && plan.ShipsNewCode(r.Goal) && r.Facts.Deployed != r.Facts.Package {
		var more []string
		more, err = r.inspect(ctx, r.artifact, targetOf(r.Function, r.Facts.Observed))
		warnings = append(warnings, more...)
	}
	return plan.Fitness{Architecture: p.Architecture, Warnings: warnings, Err: err, Checks: gate.Validate(r.Function)}
}

// inspect runs the checks that the config asks for.
func (h *Handle) inspect(ctx context.Context, artifact *builder.Artifact, target builder.Target) ([]string, error) {
	p, fn := h.project, h.Function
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
		delete(target.Env, name)
		if value != nil {
			target.Env[name] = *value
		}
	}
	return target
}

// platform returns what the function will run on after a push. The cloud's value stands
// wherever the config declares none, or is code_only.
func platform(fn config.Function, seen deployer.Observed) builder.Platform {
	p, settings := fn.Build.Platform, fn.Deploy.Settings
	if seen.Exists {
		actual := func(declared *string, seen string) string {
			if declared == nil || fn.Deploy.CodeOnly {
				return seen
			}
			return *declared
		}
		p.Runtime, p.Handler = actual(settings.Runtime, seen.Runtime), actual(settings.Handler, seen.Handler)
		p.Architecture = actual(settings.AWS.Architecture, seen.Architecture)
		p.SourceFile, p.Vendored, p.RunScripts = seen.SourceFile, seen.Vendored, seen.RunScripts
	}
	p.Architecture = cmp.Or(p.Architecture, "x86_64")
	return p
}
