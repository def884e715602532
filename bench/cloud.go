package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

// A call is a request that a server received.
type call struct {
	operation string
	writes    bool
	path      string
	arrived   time.Time // when its last byte had been read
}

// function returns the name of the Lambda function that the call is about, or "".
func (c call) function() string {
	_, rest, _ := strings.Cut(c.path, "/functions/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func count(calls []call, matches func(call) bool) int {
	n := 0
	for _, c := range calls {
		if matches(c) {
			n++
		}
	}
	return n
}

// A recorder notes the calls that pass through a handler.
type recorder struct {
	mu    sync.Mutex
	calls []call
}

func (rec *recorder) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{path: r.URL.Path}
		c.operation, c.writes = emulator.Operation(r)
		body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
		if _, err := body.ReadFrom(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		c.arrived = time.Now()
		rec.mu.Lock()
		rec.calls = append(rec.calls, c)
		rec.mu.Unlock()
		r.Body = io.NopCloser(body)
		next.ServeHTTP(w, r)
	})
}

// take returns the calls since it was last called.
func (rec *recorder) take() []call {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	calls := rec.calls
	rec.calls = nil
	return calls
}

// emulate points p at an empty emulator in this process, until stop is called.
func (b *bench) emulate(p *project) (rec *recorder, stop func(), err error) {
	dir, err := os.MkdirTemp(b.scratch, "cloud-")
	if err != nil {
		return nil, nil, err
	}
	rec = &recorder{}
	server, err := emulator.Start(emulator.Options{Dir: dir, Account: account, Wrap: rec.wrap})
	if err != nil {
		return nil, nil, err
	}
	for name, value := range server.Env() {
		p.env = append(p.env, name+"="+value)
	}
	return rec, func() { _ = server.Close() }, nil
}

// emulatedDev runs dev against an empty emulator, until stop is called.
func (b *bench) emulatedDev(ctx context.Context, p *project) (dev *session, rec *recorder, stop func(), err error) {
	rec, stopEmulator, err := b.emulate(p)
	if err != nil {
		return nil, nil, nil, err
	}
	if dev, err = p.dev(ctx); err != nil {
		stopEmulator()
		return nil, nil, nil, err
	}
	return dev, rec, func() { dev.stop(); stopEmulator() }, nil
}
