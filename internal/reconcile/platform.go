package reconcile

import (
	"cmp"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/config"
)

// platform is the one that the function will have after a push, which the config
// need not declare, and under code_only does not decide.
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

// conventions are the usual entry files, each with the runtime and handler that it suggests.
var conventions = []struct {
	cloud                  builder.Cloud
	file, runtime, handler string
}{
	{builder.AWS, "bootstrap", "provided.al2023", "bootstrap"},
	{builder.AWS, "index.mjs", "nodejs22.x", "index.handler"},
	{builder.AWS, "index.js", "nodejs22.x", "index.handler"},
	{builder.AWS, "handler.js", "nodejs22.x", "handler.handler"},
	{builder.AWS, "lambda_function.py", "python3.12", "lambda_function.lambda_handler"},
	{builder.AWS, "app.py", "python3.12", "app.handler"},
	{builder.AWS, "main.py", "python3.12", "main.handler"},
	{builder.AWS, "handler.py", "python3.12", "handler.handler"},
	{builder.AWS, "index.py", "python3.12", "index.handler"},
	{builder.GCP, "package.json", "nodejs22", ""},
	{builder.GCP, "main.py", "python312", ""},
	{builder.GCP, "go.mod", "go123", ""},
}

// guessSettings fills in the runtime and handler that a config for an existing
// function leaves out, so that the local cloud can create it. It reports whether
// it changed fn.
func guessSettings(fn *config.Function, artifact *builder.Artifact) bool {
	settings := &fn.Deploy.Settings
	if hasHandler := settings.Handler != nil || fn.Cloud == builder.GCP; hasHandler && settings.Runtime != nil {
		return false
	}
	files := compare.Paths("", artifact.Code)
	for _, c := range conventions {
		if _, found := slices.BinarySearch(files, c.file); found && c.cloud == fn.Cloud {
			settings.Runtime = cmp.Or(settings.Runtime, &c.runtime)
			if c.handler != "" {
				settings.Handler = cmp.Or(settings.Handler, &c.handler)
			}
			return true
		}
	}
	return false
}
