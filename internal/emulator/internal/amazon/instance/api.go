package instance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const maxResponse = 6_291_556

// runtimeAPI is the server that a runtime polls. It lives for one invocation.
type runtimeAPI struct {
	in     Invocation
	addr   string
	server *http.Server
	taken  atomic.Bool

	began  chan time.Time // when the runtime took the event
	result chan Result
}

func serveRuntimeAPI(in Invocation) (*runtimeAPI, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	api := &runtimeAPI{in: in, addr: listener.Addr().String(), began: make(chan time.Time, 1), result: make(chan Result, 1)}

	// Runtimes send no credentials, so the patterns name the host to keep web pages out.
	const base = " 127.0.0.1/2018-06-01/runtime"
	mux := http.NewServeMux()
	mux.HandleFunc("GET"+base+"/invocation/next", api.next)
	mux.HandleFunc("POST"+base+"/invocation/"+in.ID+"/response", api.receive(false))
	mux.HandleFunc("POST"+base+"/invocation/"+in.ID+"/error", api.receive(true))
	mux.HandleFunc("POST"+base+"/init/error", api.receive(true))
	api.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go api.server.Serve(listener) //nolint:errcheck // It ends with close.
	return api, nil
}

func (api *runtimeAPI) close() { _ = api.server.Close() }

// next gives out the event, and leaves the runtime waiting when it asks for another.
func (api *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	if api.taken.Swap(true) {
		<-r.Context().Done()
		return
	}
	now := time.Now()
	api.began <- now
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(api.in.Event)))
	header.Set("Lambda-Runtime-Aws-Request-Id", api.in.ID)
	header.Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(now.Add(api.in.Timeout).UnixMilli(), 10))
	header.Set("Lambda-Runtime-Invoked-Function-Arn", api.in.FunctionARN)
	if api.in.ClientContext != "" {
		header.Set("Lambda-Runtime-Client-Context", api.in.ClientContext)
	}
	_, _ = w.Write(api.in.Event) // a runtime that has gone is noticed by its exit
}

func (api *runtimeAPI) receive(failed bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		payload, err := io.ReadAll(io.LimitReader(r.Body, maxResponse+1))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		result := Result{Payload: payload, Failed: failed}
		if len(payload) > maxResponse {
			result = Failure("Function.ResponseSizeTooLarge",
				fmt.Sprintf("Response payload size exceeded maximum allowed payload size (%d bytes).", maxResponse))
		}
		select {
		case api.result <- result:
			w.WriteHeader(http.StatusAccepted)
		default:
			http.Error(w, "this invocation has been answered", http.StatusForbidden)
		}
	}
}
