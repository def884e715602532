// Package lambda emulates AWS Lambda, with its states, conflicts, limits and defaults.
//
// Nothing runs in the background. Work that takes time is stored with the moment at which it ends,
// and whichever process next reads the function completes it.
package lambda

import (
	"context"
	"net/http"
	"sync"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Service serves Lambda's API in every region.
type Service struct {
	*wire.Cloud
	functions state.Memo[runner.ID, *function]
	streamID  string // of the log streams that this process writes

	mu          sync.Mutex // orders the start of an invocation against Close
	running     int
	invocations sync.WaitGroup
	open        context.Context
	close       context.CancelFunc
}

// New returns a service, which must be closed.
func New(cloud *wire.Cloud) *Service {
	s := &Service{Cloud: cloud, streamID: wire.NewID()}
	s.open, s.close = context.WithCancel(context.Background())
	return s
}

// Close kills the functions that are running, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.invocations.Wait()
}

// Serve answers a request, or returns the error to send.
func (s *Service) Serve(w http.ResponseWriter, r *http.Request) error {
	op, r := route(r)
	if op.serve == nil {
		return wire.Unsupported(r, "")
	}
	return op.serve(&call{Service: s, w: w, r: r, region: wire.ScopeOf(r).Region, operation: op.name})
}

// Operation returns the name of the call that r makes, if it is served, and whether it is a write.
func Operation(r *http.Request) (name string, write bool) {
	op, _ := route(r)
	return op.name, r.Method != http.MethodGet && r.Method != http.MethodHead && op.name != "Invoke"
}
