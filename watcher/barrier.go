package watcher

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// barrierPatience bounds the wait for an event that the system has dropped.
const barrierPatience = time.Second

// A barrier waits until the events for all earlier changes have arrived. It writes to a file of its
// own, and waits for that event, as inotify reports all of a listener's events in order. Other
// systems promise no order, so there it does nothing.
type barrier struct {
	open   sync.Once
	file   atomic.Pointer[os.File]
	passed chan struct{}
}

// wait is called by one goroutine at a time.
func (b *barrier) wait(watch func(path string) error) {
	b.open.Do(func() { b.create(watch) })
	file := b.file.Load()
	if file == nil {
		return
	}
	select {
	case <-b.passed: // It came after its wait had been given up.
	default:
	}
	if _, err := file.WriteAt([]byte{0}, 0); err == nil {
		select {
		case <-b.passed:
		case <-time.After(barrierPatience):
		}
	}
}

// create leaves no file behind: the watch lasts for as long as the file is open.
func (b *barrier) create(watch func(path string) error) {
	if runtime.GOOS != "linux" {
		return
	}
	file, err := os.CreateTemp("", "fnwatch-barrier")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if b.file.Store(file); watch(file.Name()) != nil {
		b.close()
	}
}

// takes reports whether an event is the barrier's own, and if so acts on it.
func (b *barrier) takes(path string, isWrite bool) bool {
	file := b.file.Load()
	own := file != nil && file.Name() == path
	if own && isWrite {
		signal(b.passed)
	}
	return own
}

func (b *barrier) close() {
	if file := b.file.Swap(nil); file != nil {
		file.Close()
	}
}
