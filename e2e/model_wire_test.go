package e2e_test

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

// listen serves handler at an address of its own, until stop is called.
func listen(t testing.TB, handler http.Handler) (address string, stop func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // It ends with Close.
	return listener.Addr().String(), server.Close
}

// shortcuts carries requests from Go's default transport, which the providers use for a local cloud,
// straight to their handlers. That spares a schedule a hundred trips through the kernel.
type shortcuts struct {
	handlers sync.Map // by address
	made     atomic.Int64
}

var inProcess = new(shortcuts)

func init() { http.DefaultTransport.(*http.Transport).RegisterProtocol("http", inProcess) }

// listen is like the function of that name. Its ports are above any that a socket can have.
func (s *shortcuts) listen(_ testing.TB, handler http.Handler) (address string, stop func() error) {
	address = fmt.Sprint("127.0.0.1:", 1<<16+s.made.Add(1))
	s.handlers.Store(address, handler)
	return address, func() error {
		s.handlers.Delete(address)
		return nil
	}
}

func (s *shortcuts) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	handler, ok := s.handlers.Load(r.URL.Host)
	if !ok {
		return nil, http.ErrSkipAltProtocol
	}
	received := r.Clone(r.Context())
	received.Host, received.Body = r.URL.Host, cmp.Or[io.ReadCloser](r.Body, http.NoBody)
	defer received.Body.Close()
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause == any(http.ErrAbortHandler) {
			err = cmp.Or(r.Context().Err(), io.EOF)
		} else if cause != nil {
			panic(cause)
		}
	}()
	reply := httptest.NewRecorder()
	handler.(http.Handler).ServeHTTP(reply, received)
	response := reply.Result()
	response.Request = r
	return response, nil
}
