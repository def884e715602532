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

// Invoke calls a function once, through alias unless that is empty.
func (p *Project) Invoke(ctx context.Context, fn config.Function, alias string, event []byte) (Reply, error) {
	cloud, err := p.Open(fn).Reach(ctx)
	if err != nil {
		return Reply{}, err
	}
	invoker, ok := cloud.(deployer.Invoker)
	if !ok {
		return Reply{}, errors.New("this kind of function cannot be invoked")
	}
	start := time.Now()
	response, err := invoker.Invoke(ctx, alias, event)
	return Reply{Function: fn.Key, Response: response, Took: time.Since(start)}, err
}
