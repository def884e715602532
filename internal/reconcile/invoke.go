package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/lock"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// Reply is a function's answer to one call.
type Reply struct {
	Function string
	deployer.Response
	Took time.Duration
}

// Outdated reports whether fn's source no longer builds to the code that is deployed.
func (p *Project) Outdated(ctx context.Context, fn config.Function) bool {
	ctx = lock.UnlessSuspended(ctx)
	fn.Check = config.CheckNone
	h := p.Open(fn)
	h.Quiet = true
	artifact, err := h.Build(ctx, p.Builds.Begin(ctx, p.Config, builds.How{Depth: builds.Rescan}, fn))
	if err != nil {
		h.Close(err)
		return ctx.Err() == nil && !errors.Is(err, lock.ErrSuspended)
	}
	o := h.Close(h.Reconcile(ctx, plan.Save{}, DryRun, artifact))
	return o.Err == nil && o.Facts.Deployed != o.Facts.Package
}

// Invoke calls a function with an event, through alias unless that is empty.
func (p *Project) Invoke(ctx context.Context, fn config.Function, alias string, event []byte) (Reply, error) {
	return p.Call(ctx, fn, deployer.Call{Alias: alias, Payload: event})
}
