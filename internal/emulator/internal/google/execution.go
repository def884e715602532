package google

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google/framework"
)

const (
	executionHeader = "Function-Execution-Id"

	// startupLimit is Cloud Run's. It is not part of a function's timeout.
	startupLimit = 4 * time.Minute
)

var errTimeout = errors.New("the function ran out of time")

// execution is one invocation. Each gets a process of its own, so that none
// outlives its request.
type execution struct {
	id       string
	at       ref
	revision string // Empty for generation 1.
	*workload
}

func newExecution(at ref, revision string, w *workload) *execution {
	return &execution{strings.ToLower(rand.Text()[:12]), at, revision, w}
}

func (e *execution) gen1() bool { return e.revision == "" }

type response struct {
	status int
	header http.Header
	body   []byte
}

// execute runs the function and logs it. Like Google's front end, it turns any
// failure into a response.
func (s *Server) execute(e *execution, request *http.Request) *response {
	s.running.RLock()
	defer s.running.RUnlock()
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	log := s.startLog(e)
	out, err := s.run(e, request.WithContext(ctx), log)
	if err != nil {
		out = &response{status: http.StatusInternalServerError, header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}}
		switch {
		case errors.Is(err, framework.ErrUnavailable):
			out.status = http.StatusNotImplemented
		case errors.Is(err, errTimeout) && e.gen1():
			out.status = http.StatusRequestTimeout
		case errors.Is(err, errTimeout):
			out.status = http.StatusGatewayTimeout
		}
		out.body = []byte(strings.TrimSpace(err.Error()+"\n"+log.lastErrors()) + "\n")
		log.text("stderr", "ERROR", err.Error())
	}
	log.finish(request, out.status)
	return out
}

// direct never uses a proxy, and leaves a response as the function wrote it.
var direct = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

func (s *Server) run(e *execution, request *http.Request, log *executionLog) (*response, error) {
	if err := s.closing.Err(); err != nil {
		return nil, fmt.Errorf("the emulator is stopping: %w", err)
	}
	archive, err := s.openBlob(e.Archive)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	tree, err := s.trees.Unpack(e.Archive, archive)
	if err != nil {
		return nil, err
	}
	defer tree.Release()

	starting, cancel := context.WithTimeout(request.Context(), startupLimit)
	defer cancel()
	instance, err := framework.Start(starting, framework.Function{
		Tree: tree, Runtime: e.Runtime, EntryPoint: e.EntryPoint, Signature: e.signature(), Env: e.environment(),
		Stdout: log.stdout, Stderr: log.stderr,
	})
	if err != nil {
		return nil, err
	}
	defer instance.Stop()

	ctx, cancel := context.WithTimeout(request.Context(), e.Timeout)
	defer cancel()
	request.URL.Scheme, request.URL.Host = "http", instance.Addr
	request.Header.Set(executionHeader, e.id)
	out, err := roundTrip(request.WithContext(ctx))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w: its timeout is %s", errTimeout, e.Timeout)
	}
	return out, err
}

func roundTrip(request *http.Request) (*response, error) {
	reply, err := direct.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("the function ended without answering: %w", err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, reply.Body, maxPayload))
	if err != nil {
		return nil, fmt.Errorf("the function's response is cut short or over %d MB: %w", maxPayload>>20, err)
	}
	return &response{reply.StatusCode, reply.Header, body}, nil
}

func (e *execution) signature() framework.Signature {
	switch {
	case !e.Event:
		return framework.HTTP
	case e.gen1():
		return framework.Event
	}
	return framework.CloudEvent
}

// environment leaves out the function's secrets, as there is no Secret Manager here.
func (e *execution) environment() map[string]string {
	env := map[string]string{"K_SERVICE": e.at.ID}
	if !e.gen1() {
		env = map[string]string{"K_SERVICE": e.at.serviceID(), "K_CONFIGURATION": e.at.serviceID(), "K_REVISION": e.revision}
	}
	maps.Copy(env, e.Env)
	return env
}
