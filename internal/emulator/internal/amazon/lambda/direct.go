package lambda

import (
	"context"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Target is a function that this process calls without the API.
type Target struct {
	runner.ID
	// Alias is called while it is moving to the newest code, or whenever it exists if Released is set.
	// Otherwise the call goes to $LATEST.
	Alias    string
	Released bool
}

// Invoke calls a function, which is logged and counted as through the API. It returns the version that ran.
func (s *Service) Invoke(ctx context.Context, t Target, invocation runner.Invocation) (string, runner.Result, error) {
	invocation.ID = wire.NewID()
	e := &execution{Service: s, region: t.Region, Invocation: invocation}
	if err := e.find(t); err != nil {
		return "", runner.Result{}, err
	}
	result, _, err := e.run(ctx, func() error { return e.find(t) })
	return e.version.Version, result, err
}

// Load starts an instance of a function, and does not call it.
func (s *Service) Load(ctx context.Context, t Target) error {
	e := &execution{Service: s, region: t.Region}
	if err := e.find(t); err != nil {
		return err
	}
	return s.Runner.Load(ctx, e.spec())
}

func (e *execution) find(t Target) error {
	e.chosen = time.Now()
	f, err := e.functions.Get(e.State, t.ID, func() (f *function, err error) {
		c := &call{Service: e.Service, region: t.Region}
		err = c.transact(func() (err error) {
			f, err = c.load(t.Name, "")
			return err
		})
		return f, err
	})
	if err != nil {
		return err
	}
	if a := f.Aliases[t.Alias]; a == nil || (!t.Released && !f.isMovingToLatest(a)) {
		t.Alias = ""
	}
	v, err := f.draw(t.Alias)
	if err != nil {
		return err
	}
	return e.choose(f, t.Alias, v)
}

func (f *function) isMovingToLatest(a *alias) bool {
	for name := range a.Weights {
		if v := f.version(name); v != nil && v.Code.Hash == f.Latest.Code.Hash {
			return true
		}
	}
	return false
}
