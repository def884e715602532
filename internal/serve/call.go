package serve

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/runner"
)

const (
	// maxEvent is Lambda's limit, which counts the event around a body too.
	maxEvent = 6 << 20
	// maxEarly bounds a reply that is sent before its instance is free again. It fits a socket's
	// buffer, so that a caller who does not read holds up no other.
	maxEarly = 8 << 10
	// maxShown and maxLines bound what an Exchange holds of a body and of a log.
	maxShown = 16 << 10
	maxLines = 200
)

var requestTooLarge = event.Message(http.StatusRequestEntityTooLarge, "Request Entity Too Large")

// Exchange is a request and its response.
type Exchange struct {
	// ID names the request for [Server.Kept]. It and Function are empty if no route took it.
	ID, Function, Version string
	Began                 time.Time
	Took                  time.Duration
	Method, Path          string // the path has the query
	Header                http.Header
	// Body and Reply are the beginnings of the two bodies.
	Body, Reply []byte
	Status      int
	// Problem is what the function raised, or why it could not be called.
	Problem string
	Logs    []string
}

// call is a request in the hands of a function.
type call struct {
	*Server
	fn *Function
	w  *recorder

	mu       sync.Mutex // guards the logs
	finished bool
	Exchange
}

func (c *call) run(r *http.Request, body []byte) (cutShort bool) {
	target, err := c.fn.Await(r.Context())
	switch {
	case err != nil:
	case target.Cloud == runner.Google:
		cutShort, err = c.forward(target, r, body)
	default:
		cutShort, err = c.invoke(target, r, body)
	}
	if err != nil {
		c.Problem = err.Error()
		if cutShort = c.w.status != 0; !cutShort {
			http.Error(c.w, c.fn.Key+": "+c.Problem, http.StatusBadGateway)
		}
	}
	return cutShort
}

func (c *call) forward(target emulator.Target, r *http.Request, body []byte) (cutShort bool, err error) {
	outcome, err := c.cloud.Forward(target, c.w, runner.Request{Request: r, Payload: body, Log: c.log, Flush: true})
	if c.Version, c.w.status = outcome.Revision, outcome.Status; outcome.Problem != nil {
		c.Problem = outcome.Problem.Error()
	}
	return outcome.CutShort, err
}

func (c *call) invoke(target emulator.Target, r *http.Request, body []byte) (cutShort bool, err error) {
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	payload := event.Request{Method: r.Method, URL: r.URL, Header: r.Header, Body: body, Host: r.Host, SourceIP: source}.Gateway(c.fn.Format, c.fn.Routes)
	if len(payload) > maxEvent {
		c.Problem = "the request is over Lambda's limit of 6 MB, as an event"
		write(c.w, requestTooLarge)
		return false, nil
	}
	var problem error
	var result runner.Result
	var streamed bool
	respond := func(result runner.Result) {
		if c.w.status != 0 {
			return
		}
		reply := event.Failure(c.fn.Format)
		if !result.Failed && problem == nil {
			reply, problem = event.ReadReply(c.fn.Format, result.Payload)
		}
		if r.Method != http.MethodHead { // whose length is that of a body which the function did not give
			reply.Header.Set("Content-Length", strconv.Itoa(len(reply.Body)))
		}
		write(c.w, reply)
		_ = http.NewResponseController(c.w).Flush() // Only a caller that has gone can make this fail.
	}
	// As on Lambda, the function runs on if the caller leaves, and its instance stays warm.
	c.Version, result, err = c.cloud.Invoke(context.WithoutCancel(r.Context()), target, runner.Invocation{
		Event: payload, Log: c.log,
		Answered: func(result runner.Result) {
			if len(result.Payload) <= maxEarly {
				respond(result)
			}
		},
		Stream: func(contentType string, stream io.Reader) {
			problem = c.stream(contentType, stream)
			streamed = problem == nil
		},
	})
	if err != nil {
		return false, err
	}
	if respond(result); result.Failed {
		problem = errors.New(result.Problem())
	}
	if problem != nil {
		c.Problem = problem.Error()
	}
	return streamed && result.Failed, nil
}

// stream sends each part of a reply as the function writes it.
func (c *call) stream(contentType string, stream io.Reader) error {
	head, body, err := event.ReadStream(contentType, stream)
	if err != nil {
		return err
	}
	write(c.w, head)
	_, _ = io.Copy(flusher{c.w}, body) // The result tells of a function that fails, and a caller may leave.
	return nil
}

func (c *call) log(line runner.Line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished && len(c.Logs) < maxLines {
		c.Logs = append(c.Logs, line.Text)
	} else {
		c.listener.Printed(c.fn.Key, line.Text)
	}
}

func (c *call) finish() Exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished, c.Took, c.Status, c.Reply = true, time.Since(c.Began), c.w.status, c.w.start
	return c.Exchange
}

func write(w http.ResponseWriter, reply event.Reply) {
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // Only a caller that has gone can make this fail.
}

// recorder notes a response on its way out, and lays the CORS headers over the function's own.
type recorder struct {
	http.ResponseWriter
	cors   http.Header
	status int
	start  []byte
}

func (w *recorder) WriteHeader(status int) {
	if w.status = status; w.cors != nil {
		header := w.Header()
		header.Set("Access-Control-Expose-Headers", strings.Join(slices.Sorted(maps.Keys(header)), ", "))
		maps.Copy(header, w.cors)
		header.Add("Vary", "Origin")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *recorder) Write(p []byte) (int, error) {
	w.start = append(w.start, p[:min(len(p), maxShown-len(w.start))]...)
	return w.ResponseWriter.Write(p)
}

// Unwrap lets [http.ResponseController] flush the response.
func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
