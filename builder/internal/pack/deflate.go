package pack

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"
)

// Changing either constant changes the bytes of every zip.
const (
	level = 6
	// Files are compressed in independent chunks, so that one large binary
	// uses every core and little memory.
	chunkSize = 1 << 20
)

// worker is the memory needed to read and compress one chunk.
type worker struct {
	in      []byte
	out     bytes.Buffer
	deflate *flate.Writer
}

var (
	// cores is capped because each busy worker holds about 3 MB.
	cores = min(runtime.GOMAXPROCS(0), 16)
	// busy bounds the workers in use, however many functions build at once.
	busy    = make(chan struct{}, cores)
	workers = sync.Pool{New: func() any { return &worker{in: make([]byte, chunkSize)} }}
)

func acquire(ctx context.Context) (*worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case busy <- struct{}{}:
		w := workers.Get().(*worker)
		w.out.Reset()
		return w, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *worker) release() {
	workers.Put(w)
	<-busy
}

// fill reads the next chunk. A short one is the last.
func (w *worker) fill(r io.Reader) ([]byte, error) {
	n, err := io.ReadFull(r, w.in)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return w.in[:n], err
}

// compress adds a chunk to w.out.
func (w *worker) compress(chunk []byte) {
	// With a valid level and a buffer to write to, none of these can fail.
	if w.deflate == nil {
		w.deflate, _ = flate.NewWriter(&w.out, level)
	}
	w.deflate.Reset(&w.out)
	_, _ = w.deflate.Write(chunk)
	if len(chunk) < chunkSize {
		_ = w.deflate.Close()
	} else {
		_ = w.deflate.Flush()
	}
}

// encodeSmall adds a file shorter than a chunk to w.out, compressed if that helps.
func (w *worker) encodeSmall(content []byte) (deflated bool) {
	start := w.out.Len()
	w.compress(content)
	if w.out.Len()-start < len(content) {
		return true
	}
	w.out.Truncate(start)
	w.out.Write(content)
	return false
}

// encode compresses a file of any size on all cores. It calls seen with each
// chunk of content and emit with each chunk of output, in order.
func encode(ctx context.Context, r io.Reader, seen func([]byte), emit func([]byte) error) (deflated bool, err error) {
	group, ctx := errgroup.WithContext(ctx)
	turn := make(chan struct{})
	close(turn)
	deflated = true
	for first, last := true, false; !last; first = false {
		w, err := acquire(ctx)
		if err != nil {
			if cause := group.Wait(); cause != nil {
				err = cause
			}
			return false, err
		}
		chunk, readErr := w.fill(r)
		seen(chunk)
		last = len(chunk) < chunkSize
		small := first && last
		mine, next := turn, make(chan struct{})
		turn = next
		group.Go(func() error {
			defer w.release()
			defer close(next)
			if small {
				deflated = w.encodeSmall(chunk)
			} else {
				w.compress(chunk)
			}
			<-mine
			if readErr != nil {
				return readErr
			}
			return emit(w.out.Bytes())
		})
	}
	err = group.Wait()
	return deflated, err
}
