package google

import (
	"context"
	"net/http"
	"time"

	"github.com/fnwatch/fnwatch/internal/runner"
)

// Target is a function that this process calls without its address.
type Target struct {
	Project string
	runner.ID
	// Released follows the service's traffic. Otherwise a call goes to the newest revision, unless
	// traffic is moving to that in steps.
	Released bool
}

// Forward passes a request to a function, which is logged and counted as at its own address.
// An error means that there is no such function, and that nothing was written.
func (s *Server) Forward(t Target, w http.ResponseWriter, request runner.Request) (Outcome, error) {
	return s.execute(func() (*execution, error) { return s.find(t) }, w, request)
}

// Load starts an instance of a function, and does not call it.
func (s *Server) Load(ctx context.Context, t Target) error {
	chosen := time.Now()
	e, err := s.find(t)
	if err != nil {
		return err
	}
	return s.config.Runner.Load(ctx, s.spec(e, chosen))
}

func (s *Server) find(t Target) (*execution, error) {
	at := ref{t.Project, t.Region, t.Name}
	rec, err := s.records.Get(s.config.State, at, func() (*record, error) {
		return transact(s, func(c *call) (*record, error) { return c.read(at) })
	})
	if err != nil {
		return nil, err
	}
	svc := rec.Now.Service
	if svc == nil {
		return pickGen1(rec)
	}
	if t.Released || svc.share(svc.latestReady()) > 0 {
		return pickRevision(rec, "")
	}
	return runRevision(rec, svc.latestReady())
}
