package google

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"

	v1 "google.golang.org/api/cloudfunctions/v1"
)

// maxPayload is generation 2's limit on a request or a response.
const maxPayload = 32 << 20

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
	return newExecution(rec.Ref, "", rec.Now.Live), nil
}

// pickRevision follows a tag, or else draws by the traffic's weights.
func pickRevision(rec *record, tag string) (*execution, error) {
	svc, draw := rec.Now.Service, rand.Int64N(100)
	for _, t := range svc.Resource.Traffic {
		if draw -= t.Percent; tag == "" && draw < 0 || tag != "" && tag == t.Tag {
			rev := svc.find(svc.resolve(t))
			if rev == nil || rev.Workload == nil {
				return nil, failedPrecondition.errorf("Service %s has no ready revision that was built from a function's source", rec.Ref.serviceID())
			}
			return newExecution(rec.Ref, rev.id(), rev.Workload), nil
		}
	}
	return nil, notFound.errorf("Service %s has no tag %q", rec.Ref.serviceID(), tag)
}

// forward passes a request to the function that pick chooses, and its response back.
func (s *Server) forward(w http.ResponseWriter, r *http.Request, pick func(*call) (*execution, error)) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayload))
	if err != nil {
		return invalidArgument.errorf("Reading the request: %v", err)
	}
	e, err := transact(s, pick)
	if err != nil {
		return err
	}
	request := r.Clone(r.Context())
	request.RequestURI, request.Body, request.ContentLength, request.TransferEncoding = "", payload(body), int64(len(body)), nil
	request.URL.Path, request.URL.RawPath = cmp.Or(r.PathValue("path"), "/"), ""
	// These hold the emulator's secret.
	request.Header.Del("Authorization")
	request.Header.Del("X-Serverless-Authorization")

	response := s.execute(e, request)
	maps.Copy(w.Header(), response.header)
	w.Header().Set(executionHeader, e.id)
	w.WriteHeader(response.status)
	_, _ = w.Write(response.body) // Only a caller that has gone can make this fail.
	return nil
}

func payload(body []byte) io.ReadCloser {
	if len(body) == 0 {
		return http.NoBody
	}
	return io.NopCloser(bytes.NewReader(body))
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
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "/", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")

	response := s.execute(e, request)
	reply := &v1.CallFunctionResponse{ExecutionId: e.id, Result: string(response.body)}
	if response.status >= http.StatusBadRequest {
		reply.Result, reply.Error = "", cmp.Or(strings.TrimSpace(reply.Result), http.StatusText(response.status))
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}
