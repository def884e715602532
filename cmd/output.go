package cmd

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"
)

// lastWords is how long a write may take once the command has been interrupted.
const lastWords = time.Second

var errNotRead = errors.New("the output is not being read")

// interruptible is a stream whose writes give up after an interrupt, so that Ctrl-C
// ends a command whose reader has stalled.
type interruptible struct {
	*os.File
	interrupted <-chan struct{}
	abandoned   atomic.Bool
}

// untilInterrupted wraps w if it is a file, as a process's own streams are.
func (a *app) untilInterrupted(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		return &interruptible{File: file, interrupted: a.interrupted}
	}
	return w
}

func (w *interruptible) WriteString(s string) (int, error) { return w.Write([]byte(s)) }

func (w *interruptible) Write(p []byte) (int, error) {
	if w.abandoned.Load() {
		return 0, errNotRead
	}
	// An inherited pipe is in blocking mode, where deadlines do not work.
	var n int
	var err error
	done, p := make(chan struct{}), bytes.Clone(p)
	go func() {
		defer close(done)
		n, err = w.File.Write(p)
	}()
	select {
	case <-done:
		return n, err
	case <-w.interrupted:
	}
	select {
	case <-done:
		return n, err
	case <-time.After(lastWords):
		w.abandoned.Store(true)
		return 0, errNotRead
	}
}
