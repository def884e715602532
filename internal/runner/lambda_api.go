package runner

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxResponse = 6_291_556
	// integrationType is a stream's content type when it starts with a status and headers.
	integrationType = "application/vnd.awslambda.http-integration-response"
)

// runtimeAPI is the server that one instance's runtime polls.
type runtimeAPI struct {
	addr   string
	server *http.Server
	closed chan struct{}

	// polled is closed when the runtime first asks for an event, which it does once it has loaded.
	polled  chan struct{}
	events  chan pendingEvent
	answers chan answer
}

type pendingEvent struct {
	Invocation
	deadline time.Time
}

// answer is a runtime's request that carries a result. Whoever receives it must read it or close done.
type answer struct {
	id      string // empty for an error at load
	failed  bool
	request *http.Request
	done    chan struct{}
}

func serveRuntimeAPI() (*runtimeAPI, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	api := &runtimeAPI{
		addr: listener.Addr().String(), closed: make(chan struct{}),
		polled: make(chan struct{}), events: make(chan pendingEvent), answers: make(chan answer),
	}
	notePoll := sync.OnceFunc(func() { close(api.polled) })
	const base = " " + loopback + "/2018-06-01/runtime"
	mux := http.NewServeMux()
	mux.HandleFunc("GET"+base+"/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		notePoll()
		api.next(w, r)
	})
	mux.HandleFunc("POST"+base+"/invocation/{id}/response", api.receive(false))
	mux.HandleFunc("POST"+base+"/invocation/{id}/error", api.receive(true))
	mux.HandleFunc("POST"+base+"/init/error", api.receive(true))
	api.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Runtimes send no credentials, so web pages are told by a header that browsers add.
		if r.Header.Get("Sec-Fetch-Site") != "" {
			http.Error(w, "the runtime API does not answer web pages", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})}
	go api.server.Serve(listener) //nolint:errcheck // It ends with close.
	return api, nil
}

func (api *runtimeAPI) close() {
	close(api.closed)
	_ = api.server.Close()
}

func (api *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	select {
	case <-r.Context().Done():
	case e := <-api.events:
		header := w.Header()
		header.Set("Content-Type", "application/json")
		header.Set("Content-Length", strconv.Itoa(len(e.Event)))
		header.Set("Lambda-Runtime-Aws-Request-Id", e.ID)
		header.Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(e.deadline.UnixMilli(), 10))
		header.Set("Lambda-Runtime-Invoked-Function-Arn", e.FunctionARN)
		if e.ClientContext != "" {
			header.Set("Lambda-Runtime-Client-Context", e.ClientContext)
		}
		_, _ = w.Write(e.Event) // A runtime that has gone is noticed by its exit.
	}
}

func (api *runtimeAPI) receive(failed bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a := answer{r.PathValue("id"), failed, r, make(chan struct{})}
		select {
		case api.answers <- a:
			<-a.done
			w.WriteHeader(http.StatusAccepted)
		case <-api.closed:
		}
	}
}

// read returns a result without a payload if the answer is cut short.
func (a answer) read(stream func(string, io.Reader)) Result {
	defer close(a.done)
	r, contentType := a.request, a.request.Header.Get("Content-Type")
	streamed := strings.EqualFold(r.Header.Get("Lambda-Runtime-Function-Response-Mode"), "streaming") || contentType == integrationType
	payload := []byte{}
	var err error
	if streamed && stream != nil {
		stream(contentType, r.Body)
	} else {
		payload, err = io.ReadAll(io.LimitReader(r.Body, maxResponse+1))
	}
	if _, restErr := io.Copy(io.Discard, r.Body); err != nil || restErr != nil {
		return Result{}
	}
	if len(payload) > maxResponse {
		return failure("Function.ResponseSizeTooLarge", fmt.Sprintf("Response payload size exceeded maximum allowed payload size (%d bytes).", maxResponse))
	}
	// A stream that fails midway says so after its end.
	if report, _ := base64.StdEncoding.DecodeString(r.Trailer.Get("Lambda-Runtime-Function-Error-Body")); len(report) > 0 {
		return Result{Payload: report, Failed: true}
	}
	return Result{Payload: payload, Failed: a.failed}
}
