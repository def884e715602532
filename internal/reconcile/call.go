package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Reply is a function's answer to one call.
type Reply struct {
	Function string
	deployer.Response
	Took time.Duration
}

// Call calls a function once: any one version of it, also one that no alias leads to.
func (p *Project) Call(ctx context.Context, fn config.Function, call deployer.Call) (Reply, error) {
	cloud, err := p.Open(fn).Reach(ctx)
	if err != nil {
		return Reply{}, err
	}
	caller, ok := cloud.(deployer.Caller)
	if !ok {
		return Reply{}, errors.New("this kind of function cannot be invoked")
	}
	start := time.Now()
	response, err := caller.Call(ctx, call)
	return Reply{Function: fn.Key, Response: response, Took: time.Since(start)}, err
}
