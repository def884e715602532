// Package serve is the local address: one HTTP server in front of all of a project's functions.
// It stands in for API Gateway before Lambda, and passes requests on to Google's functions.
//
// It asks for no token, so it can only call functions. The local cloud's API is on another port.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/runner"
	"github.com/fnwatch/fnwatch/internal/serve/route"
)

const (
	defaultHost, defaultPort = "127.0.0.1", 3000
	portsTried               = 100
)

// Cloud calls functions.
type Cloud interface {
	Invoke(context.Context, emulator.Target, runner.Invocation) (version string, _ runner.Result, _ error)
	Forward(emulator.Target, http.ResponseWriter, runner.Request) (emulator.Outcome, error)
}

// Function is a function as the address knows it.
type Function struct {
	Key string
	// Routes are the requests that it takes. With none, it takes those under /KEY, less that prefix.
	Routes []route.Route
	Format event.Format
	// Await returns what to call, once that is the code which a request should get.
	// Its error is the response, with status 502.
	Await func(context.Context) (emulator.Target, error)
}

// Listener hears of the traffic, from several goroutines at once.
type Listener interface {
	Answered(Exchange)
	// Printed gives a line that a function printed when it had no request.
	Printed(function, line string)
}

// Server serves the address.
type Server struct {
	cloud    Cloud
	listener Listener
	socket   net.Listener
	host     string // as the user named it
	http     *http.Server
	table    atomic.Pointer[table]
	begin    sync.Once
	history  history
}

// table is the part of the config that may change while the server runs.
type table struct {
	origins  []string
	routes   []route.Route
	byRoute  map[route.Route]*Function
	unrouted map[string]*Function // by key
}

// Listen takes addr or, if that is empty, the first free port from the default one. Requests wait
// for the first call of [Server.Route].
func Listen(addr string, cloud Cloud, listener Listener) (*Server, error) {
	socket, err := listen(addr)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the functions: %w; name another address with --listen or local.listen", err)
	}
	s := &Server{cloud: cloud, listener: listener, socket: socket}
	s.table.Store(&table{})
	s.host, _, _ = net.SplitHostPort(addr)
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	return s, nil
}

func listen(addr string) (socket net.Listener, err error) {
	if addr != "" {
		return net.Listen("tcp", addr)
	}
	for port := defaultPort; port < defaultPort+portsTried && socket == nil; port++ {
		socket, err = net.Listen("tcp", net.JoinHostPort(defaultHost, strconv.Itoa(port)))
	}
	return socket, err
}

// Route sets the functions that are served, and the origins of the web pages that may call them.
func (s *Server) Route(functions []Function, origins []string) {
	t := &table{origins: origins, byRoute: map[route.Route]*Function{}, unrouted: map[string]*Function{}}
	for _, fn := range functions {
		if len(fn.Routes) == 0 {
			t.unrouted[fn.Key] = &fn
		}
		for _, r := range fn.Routes {
			t.routes, t.byRoute[r] = append(t.routes, r), &fn
		}
	}
	s.table.Store(t)
	s.begin.Do(func() {
		go s.http.Serve(s.socket) //nolint:errcheck // It ends with Close.
	})
}

// URL returns the address as this machine can call it, with no trailing slash.
func (s *Server) URL() string {
	addr := *s.socket.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.ParseIP(defaultHost)
	}
	return "http://" + addr.String()
}

// URLs lists where a function is served, each after its method if it takes only one.
func (s *Server) URLs(function string) (urls []string) {
	t := s.table.Load()
	if t.unrouted[function] != nil {
		return []string{s.URL() + "/" + url.PathEscape(function) + "/"}
	}
	for _, r := range t.routes {
		if t.byRoute[r].Key == function {
			urls = append(urls, strings.TrimPrefix(r.Method()+" "+s.URL()+cmp.Or(r.Path(), "/"), "ANY "))
		}
	}
	return urls
}

// Exposed reports whether other machines can reach the address.
func (s *Server) Exposed() bool { return !s.socket.Addr().(*net.TCPAddr).IP.IsLoopback() }

// Close stops listening, and breaks off the requests under way.
func (s *Server) Close() {
	_ = s.http.Close()
	_ = s.socket.Close() // It is still open if nothing was ever routed.
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t, out := s.table.Load(), &recorder{ResponseWriter: w}
	if err := s.admit(r, t.origins); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if out.cors = corsHeaders(r, t.origins); out.cors != nil && isPreflight(r) {
		out.WriteHeader(http.StatusNoContent)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, runner.MaxPayload))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		write(out, requestTooLarge)
		return
	} else if err != nil {
		return // The caller has left.
	}
	if cutShort := s.answer(out, r, body); cutShort {
		panic(http.ErrAbortHandler) // This breaks the connection off, so the caller knows.
	}
}

// answer passes a request to its function, and tells the listener how it went.
func (s *Server) answer(w *recorder, r *http.Request, body []byte) (cutShort bool) {
	table := s.table.Load()
	fn, target := table.find(r)
	if fn == nil {
		write(w, event.Message(http.StatusNotFound, "Not Found"))
		s.listener.Answered(Exchange{Began: time.Now(), Method: r.Method, Path: r.URL.RequestURI(), Status: w.status, Problem: "no function has a route for it; " + table.examples()})
		return false
	}
	c := &call{Server: s, w: w, fn: fn, Exchange: Exchange{
		ID: s.history.add(fn.Key, r, body), Began: time.Now(), Function: fn.Key,
		Method: r.Method, Path: r.URL.RequestURI(), Header: r.Header, Body: body[:min(len(body), maxShown)],
	}}
	r = r.Clone(r.Context())
	r.URL = target
	cutShort = c.run(r, body)
	s.listener.Answered(c.finish())
	return cutShort
}

// find returns the function that takes r, and r's URL as that function sees it.
func (t *table) find(r *http.Request) (*Function, *url.URL) {
	routes, path := t.routes, r.URL.EscapedPath()
	first, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	key, _ := url.PathUnescape(first)
	if t.unrouted[key] != nil {
		routes = append(slices.Clip(routes), route.Route("ANY /"+key), route.Route("ANY /"+key+"/{proxy+}"))
	}
	best, _ := route.Pick(routes, r.Method, path)
	if fn := t.byRoute[best]; fn != nil || best == "" {
		return fn, r.URL
	}
	inner := *r.URL
	inner.RawPath = "/" + rest
	inner.Path, _ = url.PathUnescape(inner.RawPath)
	return t.unrouted[key], &inner
}

// examples names a few requests that would reach a function.
func (t *table) examples() string {
	const most = 5
	var routes []string
	for _, key := range slices.Sorted(maps.Keys(t.unrouted)) {
		routes = append(routes, "/"+key+"/")
	}
	for _, r := range t.routes {
		routes = append(routes, string(r))
	}
	return "try " + strings.Join(routes[:min(len(routes), most)], ", ")
}
