package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// A log is a folder of numbered segments, of which the last two are kept.
	segmentSize = 1 << 20

	batchDelay = 20 * time.Millisecond
	batchBytes = 64 << 10
)

// LogEntry is one line of a log.
type LogEntry struct {
	// ID is set on reading. It is positive, never changes and grows along a log.
	ID     int64             `json:"-"`
	Time   time.Time         `json:"time"`
	Text   string            `json:"text"`
	Labels map[string]string `json:"labels,omitempty"`
}

// unwritten holds log entries for a moment, so that no call waits for the state's lock and a noisy
// function does not hog it.
type unwritten struct {
	writing sync.Mutex // keeps batches in order

	mu    sync.Mutex
	lines map[string]*bytes.Buffer // by log
	size  int
	timer *time.Timer
}

// AppendLog adds entries to the named log, which keeps its newest one to two megabytes. Other
// processes can read them after a few milliseconds, or after [Store.FlushLogs].
func (s *Store) AppendLog(name string, entries ...LogEntry) error {
	u := &s.unwritten
	u.mu.Lock()
	if u.lines == nil {
		u.lines, u.timer = map[string]*bytes.Buffer{}, time.AfterFunc(batchDelay, func() { _ = s.FlushLogs() })
	}
	if u.lines[name] == nil {
		// The leading newline ends any line that a killed process left unfinished.
		u.lines[name] = bytes.NewBufferString("\n")
	}
	var err error
	for _, e := range entries {
		err = cmp.Or(err, json.NewEncoder(u.lines[name]).Encode(e))
		u.size += len(e.Text)
	}
	full := u.size >= batchBytes
	u.mu.Unlock()
	if full {
		return cmp.Or(err, s.FlushLogs())
	}
	return err
}

// FlushLogs writes the entries that have been appended so far.
func (s *Store) FlushLogs() error {
	u := &s.unwritten
	u.writing.Lock()
	defer u.writing.Unlock()
	u.mu.Lock()
	batch, timer := u.lines, u.timer
	u.lines, u.size = nil, 0
	u.mu.Unlock()
	if batch == nil {
		return nil
	}
	timer.Stop()
	return s.locked(func() (err error) {
		for name, lines := range batch {
			err = cmp.Or(err, appendLines(s.path("logs", shortHash(name)), lines))
		}
		return err
	})
}

func appendLines(dir string, lines *bytes.Buffer) error {
	path, err := openSegment(dir)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(f)
	return errors.Join(err, f.Close())
}

// ReadLog returns the named log in the order written, or nil if nothing ever was.
func (s *Store) ReadLog(name string) ([]LogEntry, error) {
	if err := s.FlushLogs(); err != nil {
		return nil, err
	}
	dir := s.path("logs", shortHash(name))
	var numbers []int
	var contents [][]byte
	err := s.lockedOrFrozen(func(bool) (err error) {
		numbers, err = segments(dir)
		for _, n := range numbers {
			content, err := os.ReadFile(segmentPath(dir, n))
			if err != nil {
				return err
			}
			contents = append(contents, content)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var entries []LogEntry
	for i, content := range contents {
		id := int64(numbers[i]) << 32
		for line := range bytes.Lines(content) {
			id++
			if e := (LogEntry{ID: id}); json.Unmarshal(line, &e) == nil {
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

// openSegment returns the path of the segment that takes new entries, dropping old ones for it.
func openSegment(dir string) (string, error) {
	numbers, err := segments(dir)
	if err != nil {
		return "", err
	}
	if len(numbers) == 0 {
		return segmentPath(dir, 0), os.MkdirAll(dir, dirMode)
	}
	last := numbers[len(numbers)-1]
	if info, err := os.Stat(segmentPath(dir, last)); err != nil || info.Size() < segmentSize {
		return segmentPath(dir, last), err
	}
	return segmentPath(dir, last+1), ignoreMissing(os.Remove(segmentPath(dir, last-1)))
}

func segments(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, ignoreMissing(err)
}

func segmentPath(dir string, n int) string { return filepath.Join(dir, strconv.Itoa(n)) }
