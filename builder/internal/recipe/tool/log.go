package tool

import (
	"bytes"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// logLimit is about a hundred lines: room for a compiler's errors, which come
// last, without the pages of progress before them.
const logLimit = 8 << 10

// Log keeps the end of what programs print. It is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	tail []byte
	cut  bool
}

// Write appends p, and forgets the oldest output beyond the limit.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail = append(l.tail, p...)
	if over := len(l.tail) - logLimit; over > 0 {
		l.tail, l.cut = l.tail[over:], true
	}
	return len(p), nil
}

// String returns the output as plain text.
func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := string(l.tail)
	if l.cut {
		text = "…\n" + text[bytes.IndexByte(l.tail, '\n')+1:]
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return strings.TrimSpace(ansi.Strip(text))
}
