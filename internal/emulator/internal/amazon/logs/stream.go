package logs

import (
	"sync"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

const (
	streamLabel = "stream"
	tailSize    = 4096 // what Invoke returns for LogType Tail
)

func logName(region, group string) string { return "aws " + region + " " + group }

// Stream writes one log stream. It is safe for concurrent use.
type Stream struct {
	cloud  *wire.Cloud
	log    string
	labels map[string]string

	mu   sync.Mutex
	tail []byte
}

// NewStream returns a stream. Its group comes to exist with the first line.
func NewStream(cloud *wire.Cloud, region, group, name string) *Stream {
	return &Stream{cloud: cloud, log: logName(region, group), labels: map[string]string{streamLabel: name}}
}

// Add records one line.
func (s *Stream) Add(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tail = append(append(s.tail, line...), '\n')
	s.tail = s.tail[max(0, len(s.tail)-tailSize):]
	// As on Lambda, a log that cannot be written does not fail the function.
	_ = s.cloud.State.AppendLog(s.log, state.LogEntry{Time: s.cloud.Now(), Text: line, Labels: s.labels})
}

// Tail returns the last 4 KB of the stream.
func (s *Stream) Tail() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tail
}
