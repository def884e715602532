package cloud

import (
	"runtime"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Localize changes cfg's functions as the local cloud needs.
func Localize(cfg *config.Config) {
	for i := range cfg.Functions {
		fn := &cfg.Functions[i]
		fn.Deploy.CodeOnly = false // nothing else owns a local function
		switch _, compiled := fn.Build.Recipe.(builder.Go); {
		case !compiled && fn.Cloud == builder.GCP:
			fn.Build.Platform.Native = true
		case compiled && fn.Cloud == builder.AWS:
			// On Linux a declared architecture is kept, so the zip is the one that would ship.
			defaultDiffers := runtime.GOARCH != "amd64" && fn.Build.Platform.Architecture == ""
			fn.Build.Platform.Native = runtime.GOOS != "linux" || defaultDiffers
		}
	}
}
