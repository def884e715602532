package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/buildpack"
	"github.com/fnwatch/fnwatch/internal/size"
)

const (
	loopback = "127.0.0.1"
	// startupLimit is Cloud Run's. It is not part of a function's timeout.
	startupLimit = 4 * time.Minute
	// MaxPayload is Cloud Run's limit on a request, and on a response that is not streamed.
	MaxPayload = 32 << 20
)

// Signature is how Google's Functions Framework calls a function.
type Signature string

// The signatures that all the frameworks know.
const (
	HTTP       Signature = "http"
	Event      Signature = "event"
	CloudEvent Signature = "cloudevent"
)

// Request is one request for a Google function.
type Request struct {
	*http.Request
	// Payload stands in for the body, so that another instance can take the request if one has ended.
	Payload []byte
	// Log receives what the function prints, also after it has answered, until its next call.
	Log func(Line)
	// Flush sends the response on at once, without waiting for its last lines to reach Log.
	Flush bool
}

// httpServer is the way to an instance that serves HTTP.
type httpServer struct {
	addr      string
	transport *http.Transport
}

// Serve passes a request to a Google function, and its response to w as it is written. The status
// is zero if nothing was written; with an error, any other means that the response was cut short.
func (r *Runner) Serve(spec Spec, w http.ResponseWriter, request Request) (status int, err error) {
	err = r.call(request.Context(), spec, request.Log, func(ctx context.Context, in *instance) (err error) {
		status, err = in.proxy(ctx, w, request)
		unreached, _ := errors.AsType[*net.OpError](err)
		switch cause := context.Cause(ctx); {
		case err == nil:
			if request.Flush {
				_ = http.NewResponseController(w).Flush() // Only a caller that has gone can make this fail.
			}
			return nil
		case errors.Is(cause, ErrTimeout):
			err = cause
		case cause != nil:
			return cause // The caller has left, which is no fault of the instance.
		case in.called && unreached != nil && unreached.Op == "dial":
			err = errNotTaken
		default:
			err = fmt.Errorf("the function ended without answering: %w", err)
		}
		in.stop()
		return err
	})
	return status, err
}

var (
	quiet       = log.New(io.Discard, "", 0)
	copyBuffers = bufferPool{sync.Pool{New: func() any { return new([32 << 10]byte) }}}
)

func (in *instance) proxy(ctx context.Context, w http.ResponseWriter, request Request) (status int, err error) {
	var crashed bool
	proxy := httputil.ReverseProxy{
		Transport: in.server.transport, ErrorLog: quiet, BufferPool: &copyBuffers,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", in.server.addr, r.In.URL.RawQuery
			r.SetXForwarded()
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.ContentLength > MaxPayload {
				return fmt.Errorf("its response is over %s; stream it instead", size.Format(MaxPayload))
			}
			status, crashed = reply.StatusCode, reply.Header.Get("X-Google-Status") == "crash"
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { status, err = 0, cause },
	}
	defer func() {
		// This is how the proxy reports a response that breaks off.
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // It is never wrapped.
			err = errors.New("the response was cut short")
		} else if cause != nil {
			panic(cause)
		}
		if crashed {
			in.stop() // The framework is about to exit, and must not be given the next call.
		}
	}()
	out := request.WithContext(ctx)
	out.Body, out.ContentLength, out.TransferEncoding = io.NopCloser(bytes.NewReader(request.Payload)), int64(len(request.Payload)), nil
	proxy.ServeHTTP(w, out)
	return status, err
}

type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte    { return b.pool.Get().(*[32 << 10]byte)[:] }
func (b *bufferPool) Put(buf []byte) { b.pool.Put((*[32 << 10]byte)(buf)) }

// startGoogle returns once the function accepts connections. It installs nothing and uses no network.
func (in *instance) startGoogle(ctx context.Context) (err error) {
	p := in.pool
	var cmd command
	var packages map[string]string
	switch buildpack.Language(p.spec.Runtime) {
	case "nodejs":
		cmd, packages, err = p.nodeFramework(ctx)
	case "python":
		cmd, err = p.pythonFramework(ctx)
	case "go":
		cmd, err = p.goFramework(ctx)
	default:
		err = fmt.Errorf("%w: the local cloud runs Node.js, Python and Go, and this is %s", ErrUnavailable, p.spec.Runtime)
	}
	if err != nil {
		return err
	}
	port, err := reservePort()
	if err != nil {
		return err
	}
	// A connection is dropped before the function's server would drop it, which could lose a request.
	in.server = &httpServer{net.JoinHostPort(loopback, port), &http.Transport{DisableCompression: true, IdleConnTimeout: time.Second}}
	env := map[string]string{"PORT": port, "FUNCTION_TARGET": p.spec.Handler, "FUNCTION_SIGNATURE_TYPE": string(p.spec.Signature)}
	if err := in.launch(cmd, env, packages); err != nil {
		return err
	}
	return in.awaitListening(ctx)
}

// reservePort returns a free port that the system will give to no other program while a function
// loads, as its requests would then go to that program. It leaves a closed connection on the port,
// which lingers for a minute and bars all but a server that asks for it by number.
func reservePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return "", err
	}
	defer listener.Close()
	addr := listener.Addr().(*net.TCPAddr)
	caller, err := net.DialTCP("tcp", nil, addr)
	if err != nil {
		return "", err
	}
	defer caller.Close()
	accepted, err := listener.Accept()
	if err != nil {
		return "", err
	}
	return strconv.Itoa(addr.Port), accepted.Close() // The end that closes first lingers.
}

func (in *instance) awaitListening(ctx context.Context) error {
	for retry, limit := time.Tick(2*time.Millisecond), in.pool.startLimit(startupLimit); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-limit:
			return &LoadError{Reason: fmt.Sprintf("the function did not start in %s", startupLimit)}
		case <-in.exited:
			return &LoadError{Reason: fmt.Sprintf("the function did not start: %s", in.state)}
		case <-retry:
			if conn, err := new(net.Dialer).DialContext(ctx, "tcp", in.server.addr); err == nil {
				return conn.Close()
			}
		}
	}
}
