package shelf

import (
	"crypto/sha256"
	"io"
	"sync"
)

const (
	blockSize = 256 << 10
	// inFlight lets filling, hashing and writing each have a block, and one spare.
	inFlight = 4
)

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// hashingWriter hashes and writes on goroutines of their own. Each takes about
// as long as producing the zip does, so overlapping them halves the wait.
type hashingWriter struct {
	block []byte
	size  int64
	full  chan []byte
	done  sync.WaitGroup
	sum   [32]byte
	err   error
}

func newHashingWriter(out io.Writer) *hashingWriter {
	w := &hashingWriter{full: make(chan []byte, inFlight/2)}
	hashed := make(chan []byte, inFlight/2)
	w.done.Go(func() {
		defer close(hashed)
		sum := sha256.New()
		for block := range w.full {
			sum.Write(block)
			hashed <- block
		}
		sum.Sum(w.sum[:0])
	})
	w.done.Go(func() {
		for block := range hashed {
			if w.err == nil {
				_, w.err = out.Write(block)
			}
			blocks.Put((*[blockSize]byte)(block[:blockSize]))
		}
	})
	return w
}

// Write never fails: finish reports what went wrong.
func (w *hashingWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if w.block == nil {
			w.block = blocks.Get().(*[blockSize]byte)[:0]
		}
		n := min(len(rest), blockSize-len(w.block))
		w.block, rest = append(w.block, rest[:n]...), rest[n:]
		if len(w.block) == blockSize {
			w.full <- w.block
			w.block = nil
		}
	}
	w.size += int64(len(p))
	return len(p), nil
}

func (w *hashingWriter) finish() ([32]byte, error) {
	if w.block != nil {
		w.full <- w.block
	}
	close(w.full)
	w.done.Wait()
	return w.sum, w.err
}
