package reconcile

import (
	"context"
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
)

// BuildOptions modify [Project.Build].
type BuildOptions struct {
	// Out is an absolute folder to copy the zips to, each named for its function.
	Out string
	// List reports the files shipped and left out.
	List bool
	// Verify builds twice more, from cold, and fails if the two differ.
	Verify bool
}

// Export is a package that was built for its own sake.
type Export struct {
	BuildOptions
	Artifact    *builder.Artifact
	Code, Layer builder.Zip
}

// Build packages, with no credentials and no call to a cloud.
func (p *Project) Build(ctx context.Context, fns []config.Function, opts BuildOptions) []Outcome {
	batch := p.Builds.Begin(ctx, p.Config, builds.How{}, fns...)
	return p.Each(fns, func(h *Handle) (err error) {
		e := &Export{BuildOptions: opts}
		if e.Artifact, err = h.Build(ctx, batch); err != nil {
			return err
		}
		// The zip is written while the check runs. Export finds it done, or meets its error again.
		var zipping sync.WaitGroup
		defer zipping.Wait()
		zipping.Go(func() { _, _ = e.Artifact.Code.Zip(ctx) })
		target := targetOf(h.Function, deployer.Observed{})
		target.Offline = true
		warnings, err := h.inspect(ctx, e.Artifact, target)
		h.warn(warnings...)
		if err != nil {
			return err
		}
		h.Export = e
		if opts.Verify {
			h.progress("verify")
			if err := p.Builds.Verify(ctx, h.Function); err != nil {
				return err
			}
		}
		e.Code, e.Layer, err = p.Builds.Export(ctx, h.Function, e.Artifact, opts.Out)
		return err
	})
}
