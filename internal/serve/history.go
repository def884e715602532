package serve

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/fnwatch/fnwatch/internal/runner"
)

// The history holds this many requests, or fewer if their bodies are large.
const (
	maxKept      = 500
	maxKeptBytes = runner.MaxPayload
)

// history is the last requests, in memory only, as they may hold secrets.
type history struct {
	mu       sync.Mutex
	requests []Kept // The oldest is first.
	bytes    int
	count    int
}

// Kept is a request that can be replayed.
type Kept struct {
	id, Function string
	request      *http.Request
	body         []byte
}

func (h *history) add(function string, r *http.Request, body []byte) (id string) {
	request := &http.Request{Method: r.Method, URL: r.URL, Header: r.Header, Host: r.Host, RemoteAddr: r.RemoteAddr}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count++
	id = strconv.Itoa(h.count)
	h.requests, h.bytes = append(h.requests, Kept{id, function, request, body}), h.bytes+len(body)
	for len(h.requests) > maxKept || h.bytes > maxKeptBytes {
		h.bytes -= len(h.requests[0].body)
		h.requests[0], h.requests = Kept{}, h.requests[1:]
	}
	return id
}

func (h *history) last(matches func(Kept) bool) (Kept, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, k := range slices.Backward(h.requests) {
		if matches(k) {
			return k, true
		}
	}
	return Kept{}, false
}

// Kept returns the request of an [Exchange].
func (s *Server) Kept(id string) (Kept, error) {
	k, found := s.history.last(func(k Kept) bool { return k.id == id })
	if !found {
		return k, errors.New("that request is no longer kept; send it again yourself")
	}
	return k, nil
}

// Last returns a function's last request, if one is kept.
func (s *Server) Last(function string) (Kept, bool) {
	return s.history.last(func(k Kept) bool { return k.Function == function })
}

// Replay sends a request again, to the code that now answers it. Only the listener gets the response.
func (s *Server) Replay(ctx context.Context, k Kept) {
	s.answer(&recorder{ResponseWriter: nobody{}}, k.request.WithContext(ctx), k.body)
}

// nobody takes the response to a replay.
type nobody http.Header

func (n nobody) Header() http.Header       { return http.Header(n) }
func (nobody) WriteHeader(int)             {}
func (nobody) Write(p []byte) (int, error) { return len(p), nil }
func (nobody) Flush()                      {}
