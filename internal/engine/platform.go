package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
)

// platform is the one that the function will have after a push, which the config
// need not declare, and under code_only does not decide.
func (j *job) platform() builder.Platform {
	p, settings := j.fn.Build.Platform, j.fn.Deploy.Settings
	if j.seen.Exists {
		actual := func(declared *string, seen string) string {
			if declared == nil || j.fn.Deploy.CodeOnly {
				return seen
			}
			return *declared
		}
		p.Runtime, p.Handler = actual(settings.Runtime, j.seen.Runtime), actual(settings.Handler, j.seen.Handler)
		p.Architecture = actual(settings.AWS.Architecture, j.seen.Architecture)
		p.SourceFile, p.Vendored = j.seen.SourceFile, j.seen.Vendored
	}
	p.Architecture = cmp.Or(p.Architecture, "x86_64")
	return p
}

// checkFit holds a package to the function that it is for. One that is deployed
// already gets warnings at most, as there is no upload to refuse, and so does a
// forced rollback.
func (j *job) checkFit(ctx context.Context, artifact *builder.Artifact, steps deployer.Steps, req request) error {
	if missing := missingToCreate(j.fn); steps.Create && req.access != write && !j.opts.Local && len(missing) > 0 {
		j.warn(j.cannotCreate(missing).Error())
	}
	spec, platform := j.fn.Build, j.platform()
	if req.borrowed {
		spec.Recipe = nil // today's recipe did not make it
	}
	if architecture := platform.Architecture; req.testedOn != "" && req.testedOn != architecture && !req.force {
		return fmt.Errorf("the package has run on %s, and this function is %s; set the same architecture in both stages, or add --force if it has no native code", req.testedOn, architecture)
	}
	if len(j.seen.Layers) > 0 && j.fn.Deploy.Settings.Handler == nil {
		platform.Handler = "" // as with a monitoring wrapper, it is probably a layer's
	}
	warnings, err := builder.Check(ctx, artifact, spec, platform)
	j.warn(warnings...)
	if err != nil && (!steps.Code || req.back && req.force) && ctx.Err() == nil {
		j.warn(err.Error())
		return nil
	}
	return err
}

func (j *job) cannotCreate(missing []string) error {
	return fmt.Errorf("%s does not exist in %s; check the name, region and account, or add %s to create it", j.key.Name, j.key.Region, strings.Join(missing, ", "))
}

// missingToCreate lists the keys without which fn cannot be created.
func missingToCreate(fn config.Function) (keys []string) {
	settings := fn.Deploy.Settings
	if settings.Runtime == nil {
		keys = append(keys, "runtime")
	}
	if fn.Cloud == builder.AWS && settings.Handler == nil && !strings.HasPrefix(fn.Build.Platform.Runtime, "provided") {
		keys = append(keys, "handler")
	}
	if fn.Cloud == builder.AWS && settings.AWS.Role == nil {
		keys = append(keys, "role")
	}
	return keys
}
