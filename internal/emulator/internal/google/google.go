// Package google emulates Cloud Functions of both generations, with as much of
// Cloud Storage, Cloud Run and Cloud Logging as deploying and calling them takes.
//
// It authenticates nobody: whoever mounts a [Server] must first check the bearer
// token or the URL's signature.
package google

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Config sets up a [Server]. State and Runner are required.
type Config struct {
	State *state.Store
	// Runner runs the functions. Closing the server closes it.
	Runner *runner.Runner

	// Latency is how long an operation takes to pass through its stages. With
	// zero, the reply to a write is not done and the first poll is.
	Latency time.Duration

	// Now is the clock for operations, signed URLs and logs. Nil means [time.Now].
	Now func() time.Time

	// FailDeploy is asked with the function's short name as each build is
	// accepted. It runs under the state's lock, so it must not call the emulator.
	// A reason that is not empty fails the operation at its end.
	//
	// Google does not say what a failed update does to a healthy function, so
	// the reason picks. The old code goes on serving and the function stays
	// ACTIVE either way. Its labels, settings and source field stay as they
	// were, unless the reason contains "[stored]": then they are the request's.
	//
	// A reason that starts with "Container Healthcheck failed" fails after the
	// build, and leaves a generation 2 function a revision that is not ready.
	FailDeploy func(function string) string

	// OtherOutcomes takes the other plausible course wherever else Google does not
	// say what it does:
	//   - a function names a revision that failed to start, or that Cloud Run made;
	//   - a deploy through the Functions API drops the service's annotations;
	//   - a revision that gets no requests is not named as the latest ready one;
	//   - a revision says which source its image was built from;
	//   - a patch cannot add the trigger that a failed create lost;
	//   - a patch that keeps Container Registry is refused.
	OtherOutcomes bool
}

// Server is the [http.Handler] for every request that [Matches].
type Server struct {
	config  Config
	records state.Memo[ref, *record]

	running sync.RWMutex // Each invocation holds it for reading.
}

// New returns a server over config.State, which other processes may be serving too.
func New(config Config) *Server {
	if config.Now == nil {
		config.Now = time.Now
	}
	return &Server{config: config}
}

// Close kills the functions that are running and waits until they are gone.
// Operations under way still finish, as they need no process.
func (s *Server) Close() {
	s.config.Runner.Close()
	s.running.Lock()
	defer s.running.Unlock()
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rt, values := findRoute(r)
	if rt == nil {
		writeError(w, unimplemented.errorf("The emulator does not serve %s %s", r.Method, r.URL.Path))
		return
	}
	for name, value := range values {
		r.SetPathValue(name, value)
	}
	if err := rt.serve(s, w, r); err != nil {
		writeError(w, err)
	}
}

// call is one transaction on the state, at one instant.
type call struct {
	config *Config
	tx     *state.Tx
	now    time.Time
}

// transact runs fn, and stores what it wrote unless it fails.
func transact[T any](s *Server, fn func(*call) (T, error)) (result T, err error) {
	err = s.config.State.Do(func(tx *state.Tx) error {
		result, err = fn(&call{config: &s.config, tx: tx, now: s.config.Now()})
		return err
	})
	return result, err
}

// handler serves a request, or returns the error to answer with.
type handler func(*Server, http.ResponseWriter, *http.Request) error

// rpc makes a handler of an endpoint that takes JSON and gives JSON in one transaction.
func rpc[T any](endpoint func(*call, *http.Request) (T, error)) handler {
	return func(s *Server, w http.ResponseWriter, r *http.Request) error {
		// Read first: a slow caller must not keep every process waiting for the lock.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxJSON))
		if err != nil {
			return invalidArgument.errorf("Reading the request: %v", err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply, err := transact(s, func(c *call) (T, error) { return endpoint(c, r) })
		if err == nil {
			writeJSON(w, http.StatusOK, reply)
		}
		return err
	}
}
