package watcher

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A system is what the event source needs of the operating system, and where tests inject faults.
type system struct {
	// listen returns a notifier that puts its events in the queue.
	listen func(*queue) (notifier, error)
	// silentMount names dir's file system if changes to it can come without events.
	silentMount func(dir string) string
}

// A notifier has the system report on the entries of single folders.
type notifier interface {
	Add(dir string) error
	Remove(dir string) error
	Close() error
}

// An eventKind says how much of a path changed. The greater covers the lesser.
type eventKind int

const (
	modified eventKind = iota // its content or attributes
	replaced                  // it was created, removed or renamed
)

// maxQueued bounds the queue. A rescan is cheaper than this many events.
const maxQueued = 1 << 15

// A queue holds events until the watcher has time for them. It never makes the
// sender wait: fsnotify can deadlock if a watch is added while its events go unread.
type queue struct {
	wake chan struct{}

	mu     sync.Mutex
	events map[string]eventKind
	lost   bool
}

func newQueue() *queue { return &queue{wake: make(chan struct{}, 1)} }

func (q *queue) put(path string, kind eventKind) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.events == nil {
		q.events = map[string]eventKind{}
	}
	if len(q.events) < maxQueued {
		q.events[path] = max(kind, q.events[path])
	} else {
		q.lost = true
	}
	signal(q.wake)
}

// lose records that events were dropped.
func (q *queue) lose() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lost = true
	signal(q.wake)
}

func (q *queue) take() (events map[string]eventKind, lost bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	events, lost = q.events, q.lost
	q.events, q.lost = nil, false
	return events, lost
}

// signal leaves a token in wake, unless one is waiting there.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// An osNotifier is fsnotify, with a goroutine that empties it into a queue.
type osNotifier struct {
	*fsnotify.Watcher
	forwarding sync.WaitGroup
	barrier    barrier
}

// catchUp returns once the events for all earlier changes are in the queue.
func (n *osNotifier) catchUp() { n.barrier.wait(n.Add) }

func listen(q *queue) (notifier, error) {
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot listen for file events: %w", err)
	}
	n := &osNotifier{Watcher: w, barrier: barrier{passed: make(chan struct{}, 1)}}
	n.forwarding.Go(func() {
		for event := range w.Events {
			if n.barrier.takes(event.Name, event.Has(fsnotify.Write)) {
				continue
			}
			kind := modified
			if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
				kind = replaced
			}
			q.put(filepath.Clean(event.Name), kind)
		}
	})
	n.forwarding.Go(func() {
		for err := range w.Errors {
			// EINVAL only says that a folder was deleted right after it was moved.
			if !errors.Is(err, syscall.EINVAL) {
				q.lose()
			}
		}
	})
	return n, nil
}

func (n *osNotifier) Close() error {
	err := n.Watcher.Close()
	if err == nil {
		n.forwarding.Wait()
	}
	n.barrier.close()
	return err
}
