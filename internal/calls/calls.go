// Package calls words a request or an event for a function's own cloud, and reads its reply.
package calls

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
)

// Format returns the format of fn's HTTP events.
func Format(fn config.Function) event.Format {
	if fn.Local.PayloadV1 {
		return event.V1
	}
	return event.V2
}

// HTTP returns the call that brings fn a request such as "POST /orders?x=1", in any cloud.
func HTTP(fn config.Function, line string, body []byte) (deployer.Call, error) {
	request, err := event.ParseRequest(line, body)
	switch {
	case err != nil:
		return deployer.Call{}, err
	case fn.Cloud == builder.GCP:
		return deployer.Call{Method: request.Method, Path: request.URL.RequestURI(), Header: request.Header, Payload: body}, nil
	}
	return deployer.Call{Payload: request.Gateway(Format(fn), fn.Local.Routes)}, nil
}

// HTTPResponse returns what the caller of an [HTTP] would get. A status from 400 is a failure.
func HTTPResponse(fn config.Function, r deployer.Response) deployer.Response {
	if fn.Cloud == builder.GCP {
		return r
	}
	if r.Failure != "" {
		r.Status = event.Failure(Format(fn)).Status // The function's error says more than the gateway's body.
		return r
	}
	reply, err := event.ReadReply(Format(fn), r.Body)
	if r.Status = reply.Status; err != nil {
		r.Failure = err.Error()
		return r
	}
	if r.Body = reply.Body; r.Status >= http.StatusBadRequest {
		r.Failure = fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status))
	}
	return r
}

// Event returns the call that brings fn data in an event of one of [event.Kinds] other than
// http, in any cloud.
func Event(fn config.Function, kind string, data []byte) (deployer.Call, error) {
	wrap := event.ForLambda
	if fn.Cloud == builder.GCP {
		wrap = event.ForGoogle
	}
	e, err := wrap(kind, event.Source{Region: cmp.Or(fn.Deploy.Region, "us-east-1"), Background: fn.Deploy.Settings.GCP.Generation == 1}, data)
	return deployer.Call{Payload: e.Payload, Header: e.Header}, err
}
