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

// actualSpec is the build's spec with the platform that the function will have
// after a push, which the config need not declare, and under code_only does not decide.
func (j *job) actualSpec() builder.Spec {
	spec, settings := j.fn.Build, j.fn.Deploy.Settings
	actual := func(declared *string, seen string) string {
		if declared == nil || j.fn.Deploy.CodeOnly {
			return seen
		}
		return *declared
	}
	p := &spec.Platform
	p.Runtime, p.Handler = actual(settings.Runtime, j.seen.Runtime), actual(settings.Handler, j.seen.Handler)
	p.Architecture = cmp.Or(actual(settings.AWS.Architecture, j.seen.Architecture), "x86_64")
	if j.seen.Exists {
		p.SourceFile, p.Vendored = j.seen.SourceFile, j.seen.Vendored
	}
	return spec
}

// checkFit holds a package to the function that it is for. One that is deployed
// already gets warnings at most, as there is no upload to refuse.
func (j *job) checkFit(ctx context.Context, artifact *builder.Artifact, steps deployer.Steps, req request) error {
	if missing := missingToCreate(j.fn); steps.Create && req.access != write && !j.opts.Local && len(missing) > 0 {
		j.warn(j.cannotCreate(missing).Error())
	}
	spec := j.actualSpec()
	if architecture := spec.Platform.Architecture; req.testedOn != "" && req.testedOn != architecture && !req.force {
		return fmt.Errorf("the package has run on %s, and this function is %s; set the same architecture in both stages, or add --force if it has no native code", req.testedOn, architecture)
	}
	if len(j.seen.Layers) > 0 && j.fn.Deploy.Settings.Handler == nil {
		spec.Platform.Handler = "" // as with a monitoring wrapper, it is probably a layer's
	}
	warnings, err := builder.Check(ctx, artifact, spec)
	j.warn(warnings...)
	if err != nil && !steps.Code && ctx.Err() == nil {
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
