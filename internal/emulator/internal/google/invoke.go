package google

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"

	v1 "google.golang.org/api/cloudfunctions/v1"

	"github.com/fnwatch/fnwatch/internal/runner"
)

// maxPayload is generation 2's limit on a request or a response.
const maxPayload = runner.MaxPayload

// invokeFunction serves a function's own address.
func (s *Server) invokeFunction(w http.ResponseWriter, r *http.Request) error {
	return s.forward(w, r, func(c *call) (*execution, error) {
		rec, err := c.read(refOf(r))
		switch {
		case err != nil:
			return nil, err
		case rec.Now.Gen2 != nil && rec.Now.Live != nil:
			return pickRevision(rec, "")
		case rec.Now.Gen1 != nil && rec.Now.Gen1.HttpsTrigger != nil:
			return pickGen1(rec)
		}
		return nil, missing(r.URL.Path)
	})
}

// invokeService serves the address of a service, or of one of its tags.
func (s *Server) invokeService(w http.ResponseWriter, r *http.Request) error {
	return s.forward(w, r, func(c *call) (*execution, error) {
		rec, err := c.readService(refOf(r))
		if err != nil {
			return nil, err
		}
		return pickRevision(rec, r.PathValue("tag"))
	})
}

func pickGen1(rec *record) (*execution, error) {
	if rec.Now.Live == nil {
		return nil, failedPrecondition.errorf("Function %s has never deployed successfully", rec.Ref.ID)
	}
	return newExecution(rec.Ref, "", true, rec.Now.Live), nil
}

// pickRevision follows a tag, or else draws by the traffic's weights.
func pickRevision(rec *record, tag string) (*execution, error) {
	svc, draw := rec.Now.Service, rand.Int64N(100)
	for _, t := range svc.Resource.Traffic {
		draw -= t.Percent
		drawn, tagged := tag == "" && draw < 0, tag != "" && tag == t.Tag
		if drawn || tagged {
			return runRevision(rec, svc.resolve(t))
		}
	}
	return nil, notFound.errorf("Service %s has no tag %q", rec.Ref.serviceID(), tag)
}

func runRevision(rec *record, id string) (*execution, error) {
	rev := rec.Now.Service.find(id)
	if rev == nil || rev.Workload == nil {
		return nil, failedPrecondition.errorf("Service %s has no ready revision that was built from a function's source", rec.Ref.serviceID())
	}
	return newExecution(rec.Ref, id, id == rec.Now.Service.latestReady(), rev.Workload), nil
}

// forward passes a request to the function that pick chooses, and its response back.
func (s *Server) forward(w http.ResponseWriter, r *http.Request, pick func(*call) (*execution, error)) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayload))
	if err != nil {
		return invalidArgument.errorf("Reading the request: %v", err)
	}
	request := r.Clone(r.Context())
	request.URL.Path, request.URL.RawPath = cmp.Or(r.PathValue("path"), "/"), ""
	// These hold the emulator's secret.
	request.Header.Del("Authorization")
	request.Header.Del("X-Serverless-Authorization")

	outcome, err := s.execute(func() (*execution, error) { return transact(s, pick) }, w, runner.Request{Request: request, Payload: body})
	_ = s.config.State.FlushLogs() // The response has been written.
	if outcome.CutShort {
		panic(http.ErrAbortHandler)
	}
	return err
}

// callGen1 reports a function's failure in the reply, not by its status.
func (s *Server) callGen1(w http.ResponseWriter, r *http.Request) error {
	input, err := decode[v1.CallFunctionRequest](r.Body)
	if err != nil {
		return err
	}
	body := []byte(input.Data)
	e, err := transact(s, func(c *call) (*execution, error) {
		rec, err := c.readFunction(r)
		if err != nil {
			return nil, err
		}
		e, err := pickGen1(rec)
		if t := rec.Now.Gen1.EventTrigger; err == nil && t != nil {
			data := cmp.Or(input.Data, "{}")
			body = fmt.Appendf(nil, `{"context":%s,"data":%s}`,
				encode(map[string]string{"eventId": e.id, "timestamp": stamp(c.now), "eventType": t.EventType, "resource": t.Resource}), data)
			err = require(json.Valid([]byte(data)), "The data for an event function must be JSON")
		}
		return e, err
	})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "/", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")

	response := httptest.NewRecorder()
	outcome, err := s.execute(func() (*execution, error) { return e, nil }, response, runner.Request{Request: request, Payload: body})
	if err := cmp.Or(err, s.config.State.FlushLogs()); err != nil {
		return err
	}
	reply := &v1.CallFunctionResponse{ExecutionId: e.id, Result: response.Body.String()}
	if outcome.Status >= http.StatusBadRequest {
		reply.Result, reply.Error = "", cmp.Or(strings.TrimSpace(reply.Result), http.StatusText(outcome.Status))
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}
