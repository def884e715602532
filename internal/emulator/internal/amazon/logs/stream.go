package logs

import (
	"cmp"
	"sync"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const (
	streamLabel = "stream"
	tailSize    = 4096 // what Invoke returns for LogType Tail

	// Lines are written in batches, so that a noisy function does not hog the state's lock.
	batchDelay = 100 * time.Millisecond
	batchBytes = 64 << 10
)

func logName(region, group string) string { return "aws " + region + " " + group }

// Stream writes one log stream. It is safe for concurrent use.
type Stream struct {
	cloud  *wire.Cloud
	log    string
	labels map[string]string

	mu        sync.Mutex
	batch     []state.LogEntry
	batchSize int
	timer     *time.Timer
	tail      []byte
	err       error
}

// NewStream returns a stream, which must be closed. Its group comes to exist with the first line.
func NewStream(cloud *wire.Cloud, region, group, name string) *Stream {
	return &Stream{cloud: cloud, log: logName(region, group), labels: map[string]string{streamLabel: name}}
}

// Add records one line.
func (s *Stream) Add(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tail = append(append(s.tail, line...), '\n')
	s.tail = s.tail[max(0, len(s.tail)-tailSize):]

	if len(s.batch) == 0 {
		s.timer = time.AfterFunc(batchDelay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.flush()
		})
	}
	s.batch = append(s.batch, state.LogEntry{Time: s.cloud.Now(), Text: line, Labels: s.labels})
	if s.batchSize += len(line) + 1; s.batchSize >= batchBytes {
		s.flush()
	}
}

// Close writes what is left, and returns the last 4 KB of the stream.
func (s *Stream) Close() (tail []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	return s.tail, s.err
}

func (s *Stream) flush() {
	if len(s.batch) == 0 {
		return
	}
	s.timer.Stop()
	s.err = cmp.Or(s.err, s.cloud.State.AppendLog(s.log, s.batch...))
	s.batch, s.batchSize = nil, 0
}
