package engine

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// adapt changes fn as the local cloud needs, if that is where it goes.
func (e *Engine) adapt(fn config.Function) config.Function {
	if !e.opts.Local {
		return fn
	}
	fn.Deploy.CodeOnly = false // nothing else owns a local function
	if _, compiled := fn.Build.Recipe.(builder.Go); compiled && fn.Cloud == builder.AWS {
		// On Linux a declared architecture is kept, so the zip is the one that would ship.
		fn.Build.Platform.Native = runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && fn.Build.Platform.Architecture == ""
	}
	return fn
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
	if settings.Runtime != nil && (settings.Handler != nil || fn.Cloud == builder.GCP) {
		return false
	}
	files := paths(artifact.Code)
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
