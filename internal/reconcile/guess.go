package reconcile

import (
	"cmp"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/config"
)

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
