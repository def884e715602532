package watcher

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const debounce = 100 * time.Millisecond

// A rig is a watcher on a real folder, with a fake clock and only the events
// and faults that the test gives it.
type rig struct {
	tree
	*Watcher
	os *fakeOS
}

type fakeOS struct {
	listenErr error
	addErr    func(dir string) error
	mounts    map[string]string

	queue   *queue
	watched map[string]bool
}

func (f *fakeOS) Add(dir string) error {
	if f.addErr != nil {
		if err := f.addErr(dir); err != nil {
			return err
		}
	}
	f.watched[dir] = true
	return nil
}

func (f *fakeOS) Remove(dir string) error {
	delete(f.watched, dir)
	return nil
}

func (f *fakeOS) Close() error {
	clear(f.watched)
	return nil
}

// withRig runs test with the folder fn watched. Faults, if not nil, prepares the system.
func withRig(t *testing.T, faults func(tree, *fakeOS), test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTree(t, "fn/app.py", "fn/lib/util.py", ".git/HEAD")
		f := &fakeOS{watched: map[string]bool{}}
		if faults != nil {
			faults(tr, f)
		}
		w := start(Options{Debounce: debounce, Repository: tr.dir}, system{
			listen:      func(q *queue) (notifier, error) { f.queue = q; return f, f.listenErr },
			silentMount: func(dir string) string { return f.mounts[dir] },
		})
		defer w.Close()
		w.Watch(tr.paths("fn"), sources)
		test(t, rig{tr, w, f})
	})
}

// announce sends the events for changes to these paths.
func (r rig) announce(names ...string) {
	for _, path := range r.paths(names...) {
		r.os.queue.put(path, replaced)
	}
	synctest.Wait()
}

func (r rig) save(names ...string) {
	r.write(names...)
	r.announce(names...)
}

// silence checks that no batch comes for a while.
func (r rig) silence(while time.Duration) {
	r.t.Helper()
	select {
	case b := <-r.Batches():
		r.t.Fatalf("got %+v too early", b)
	case <-time.After(while):
	}
}

// pass lets time go by with nobody reading.
func (r rig) pass(while time.Duration) {
	<-time.After(while)
	synctest.Wait()
}

// delivers checks the next batch, and returns how long it took to come.
func (r rig) delivers(names ...string) time.Duration {
	r.t.Helper()
	began := time.Now()
	if got, want := next(r.t, r.Batches()), r.paths(names...); got.Rescan || !slices.Equal(got.Paths, want) {
		r.t.Fatalf("got %+v, want %q", got, want)
	}
	return time.Since(began)
}

func (r rig) asksForRescan() {
	r.t.Helper()
	if got := next(r.t, r.Batches()); !got.Rescan || len(got.Paths) > 0 {
		r.t.Fatalf("got %+v, want only a rescan", got)
	}
}

func (r rig) watches(dirs ...string) {
	r.t.Helper()
	synctest.Wait()
	if got, want := slices.Sorted(maps.Keys(r.os.watched)), r.paths(dirs...); !slices.Equal(got, want) {
		r.t.Fatalf("watching %q, want %q", got, want)
	}
}
