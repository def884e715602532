// Package emulator is the local cloud: AWS Lambda and Google Cloud Functions, served over HTTP on
// loopback to the same SDKs that talk to the real ones.
//
// There is no daemon. Each process starts a server of its own, and those that share a folder are
// one cloud. The package imports nothing from the providers, so that it can disagree with them.
package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Options sets up a [Server]. Only Dir is required.
type Options struct {
	// Dir holds the cloud's state and its secret. It is created, private to the user, if need be.
	Dir string

	// InMemory makes a cheaper cloud, which no other server shares and which ends with this one.
	InMemory bool

	// Runner runs the functions, and is closed with the server. By default their code is unpacked in Dir.
	Runner *runner.Runner

	// Addr is the loopback address to listen on. The default is a free port of 127.0.0.1.
	Addr string

	// Latency is how long a creation, an update or an operation stays in progress. With zero, the
	// reply to the write still says that it is, and the next read finds it done.
	Latency time.Duration

	// Now is the cloud's clock, by default [time.Now]. Stopping it holds an update in progress.
	// The timeouts of running functions go by the real clock.
	Now func() time.Time

	// Account is the AWS account's id, by default 000000000000.
	Account string

	// Wrap, if set, sees every request before the secret is checked. It is where tests record
	// calls and inject faults.
	Wrap func(http.Handler) http.Handler

	// FailDeploy, if set, is asked with the function's name as each update of code or settings,
	// SnapStart snapshot or cloud build is accepted. A reason that it returns makes that work fail
	// late. It runs while the state is locked, so it must not call the server.
	FailDeploy func(function string) string

	// OtherOutcomes makes the Google side take the other plausible course wherever Google does not
	// document what it does, so that tests can cover both.
	OtherOutcomes bool
}

// Server is one listener of a local cloud.
type Server struct {
	addr   string
	now    func() time.Time
	state  *state.Store
	http   *http.Server
	amazon *amazon.Handler
	google *google.Server

	serving sync.RWMutex // each request holds it for reading
	closed  bool
}

// Start serves the local cloud in opts.Dir until the server is closed.
func Start(opts Options) (*Server, error) {
	if opts.Dir == "" {
		return nil, errors.New("local cloud: no folder was given for its state")
	}
	listener, err := listen(cmp.Or(opts.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("local cloud: %w", err)
	}
	open := state.Open
	if opts.InMemory {
		open = state.OpenInMemory
	}
	store, err := open(opts.Dir)
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("local cloud: %w", err)
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Runner == nil {
		opts.Runner = runner.New(runner.Options{Dir: filepath.Join(store.Dir(), "trees")})
	}
	s := &Server{
		addr: listener.Addr().String(), now: opts.Now, state: store,
		amazon: amazon.New(amazon.Config{
			State: store, Runner: opts.Runner, Latency: opts.Latency, Now: opts.Now, FailDeploy: opts.FailDeploy,
			Account: cmp.Or(opts.Account, "000000000000"),
		}),
		google: google.New(google.Config{State: store, Runner: opts.Runner, Latency: opts.Latency, Now: opts.Now, FailDeploy: opts.FailDeploy, OtherOutcomes: opts.OtherOutcomes}),
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	if opts.Wrap != nil {
		s.http.Handler = opts.Wrap(s.http.Handler)
	}
	go s.http.Serve(listener) //nolint:errcheck // It ends with Close.
	return s, nil
}

func listen(addr string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("%w; use an address such as 127.0.0.1:4566", err)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%q can be reached from other machines, and this server runs code; use an address such as 127.0.0.1:4566", addr)
	}
	return net.Listen("tcp", addr)
}

// URL returns the endpoint of every service, with no trailing slash.
func (s *Server) URL() string { return "http://" + s.addr }

// Secret returns what callers must send as their AWS access key id or Google bearer token.
// It belongs to the folder, and so outlasts the server.
func (s *Server) Secret() string { return s.state.Secret() }

// Close stops listening and kills the functions that this server is running. When it returns,
// nothing of the server's is using the folder. It may be called more than once.
func (s *Server) Close() error {
	err := s.http.Close()
	s.amazon.Close()
	s.google.Close()
	s.serving.Lock()
	defer s.serving.Unlock()
	s.closed = true
	return errors.Join(err, s.state.FlushLogs())
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.serving.RLock()
	defer s.serving.RUnlock()
	switch {
	case s.closed:
		http.Error(w, "the local cloud has stopped", http.StatusServiceUnavailable)
	case fromWebPage(r):
		http.Error(w, "the local cloud does not answer web pages, nor names other than localhost", http.StatusForbidden)
	case !s.authorized(r):
		refuse(w, r)
	case forGoogle(r):
		s.google.ServeHTTP(w, r)
	default:
		s.amazon.ServeHTTP(w, r)
	}
}

// forGoogle asks about AWS first, since a path in an S3 bucket can look like anything.
func forGoogle(r *http.Request) bool { return amazon.AccessKey(r) == "" && google.Matches(r) }

// Operation names the call that r makes, and reports whether it changes anything. Invoking a
// function does not count as a change.
//
// An AWS call is named like "lambda:UpdateFunctionCode", and fetching code through its signed URL is
// "lambda:DownloadCode". A Google call is named by its permission, like "cloudfunctions.functions.get".
func Operation(r *http.Request) (name string, write bool) {
	if forGoogle(r) {
		return google.Operation(r)
	}
	return amazon.Operation(r)
}
