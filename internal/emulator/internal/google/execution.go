package google

import (
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/runner"
)

const executionHeader = "Function-Execution-Id"

// execution is one invocation.
type execution struct {
	id       string
	at       ref
	revision string // Empty for generation 1.
	newest   bool
	*workload
}

func newExecution(at ref, revision string, newest bool, w *workload) *execution {
	return &execution{id: strings.ToLower(rand.Text()[:12]), at: at, revision: revision, newest: newest, workload: w}
}

func (e *execution) gen1() bool { return e.revision == "" }

// Outcome is how a request ended.
type Outcome struct {
	Revision string
	Status   int
	// Problem is why the function gave no response, or no whole one.
	Problem error
	// CutShort means that the response had begun, so its connection must be broken off.
	CutShort bool
}

// execute runs the function that pick chooses, and logs it. Like Google's front end, it turns any
// failure of the function into a response. An error is pick's, and means that nothing was written.
func (s *Server) execute(pick func() (*execution, error), w http.ResponseWriter, request runner.Request) (Outcome, error) {
	s.running.RLock()
	defer s.running.RUnlock()
	chosen := time.Now()
	e, err := pick()
	if err != nil {
		return Outcome{}, err
	}
	log, also := s.startLog(e), request.Log
	request.Log = func(line runner.Line) {
		if log.add(line); also != nil {
			also(line)
		}
	}
	request.Header.Set(executionHeader, e.id)
	w.Header().Set(executionHeader, e.id)
	status, err := s.config.Runner.Serve(s.spec(e, chosen), w, request)
	if errors.Is(err, runner.ErrReplaced) {
		if next, pickErr := pick(); pickErr == nil {
			status, err = s.config.Runner.Serve(s.spec(next, chosen), w, request)
		}
	}
	outcome := Outcome{Revision: e.revision, Status: status, Problem: err, CutShort: err != nil && status != 0}
	switch {
	case err == nil:
	case request.Context().Err() != nil:
		outcome.Status = statusClientClosed
	case status == 0:
		outcome.Status = e.statusOf(err)
		http.Error(w, strings.TrimSpace(err.Error()+"\n"+log.lastErrors()), outcome.Status)
		fallthrough
	default:
		log.text("stderr", "ERROR", err.Error())
	}
	log.finish(request.Request, outcome.Status)
	return outcome, nil
}

// statusClientClosed is what Cloud Run logs when a caller leaves.
const statusClientClosed = 499

func (e *execution) statusOf(err error) int {
	switch {
	case errors.Is(err, runner.ErrUnavailable):
		return http.StatusNotImplemented
	case errors.Is(err, runner.ErrTimeout) && e.gen1():
		return http.StatusRequestTimeout
	case errors.Is(err, runner.ErrTimeout):
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}

// spec describes e, which was read after the moment chosen. It leaves out the function's secrets,
// as there is no Secret Manager here.
func (s *Server) spec(e *execution, chosen time.Time) runner.Spec {
	spec := runner.Spec{
		ID: runner.ID{Cloud: runner.Google, Region: e.at.Region, Name: e.at.ID}, AsOf: chosen, Code: s.config.State.Code(e.Archive),
		Runtime: e.Runtime, Handler: e.EntryPoint, Signature: e.signature(), Timeout: e.Timeout, Env: e.Env,
		Labels: map[string]string{"K_SERVICE": e.at.ID},
	}
	if !e.gen1() {
		spec.Labels = map[string]string{"K_SERVICE": e.at.serviceID(), "K_CONFIGURATION": e.at.serviceID(), "K_REVISION": e.revision}
	}
	if !e.newest {
		spec.Version = e.revision
	}
	return spec
}

func (e *execution) signature() runner.Signature {
	switch {
	case !e.Event:
		return runner.HTTP
	case e.gen1():
		return runner.Event
	}
	return runner.CloudEvent
}
