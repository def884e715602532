package watcher

import (
	"os"
	"path/filepath"
	"time"
)

const (
	// restPerScan keeps polling to about 5% of a core, whatever the tree's size or the mount's speed.
	restPerScan = 20
	// minRest is the pause for a small tree: short enough to feel immediate.
	minRest = 250 * time.Millisecond
	// maxRest keeps one stalled scan from putting off the next for minutes.
	maxRest = 10 * time.Second
	// coarseTick is the longest tick of a file system's clock, which is FAT's.
	coarseTick = 2 * time.Second
)

// A pollSource finds changes by comparing one scan of the roots with the next.
type pollSource struct {
	changes   *debouncer
	selection selection
	seen      snapshot
	timer     *time.Timer
	ticks     chan struct{}
}

// A snapshot holds a stamp for every used path, as spelled under its root.
type snapshot map[string]stamp

func newPollSource(sel selection, changes *debouncer) *pollSource {
	s := &pollSource{changes: changes, selection: sel, ticks: make(chan struct{}, 1)}
	s.timer = time.AfterFunc(maxRest, func() { signal(s.ticks) })
	s.seen = s.scan()
	return s
}

func (s *pollSource) wake() <-chan struct{} { return s.ticks }

func (s *pollSource) close() error {
	s.timer.Stop()
	return nil
}

func (s *pollSource) collect() error { return s.watch(s.selection) }

func (s *pollSource) watch(next selection) error {
	oldRoots, old := s.selection.roots, s.seen
	s.selection = next
	s.seen = s.scan()
	for path, now := range s.seen {
		before, existed := old[path]
		changed, appeared := existed && before != now, !existed && within(path, oldRoots)
		if changed || appeared {
			if usedBefore := existed && next.uses(path, before.isDir); usedBefore || next.uses(path, now.isDir) {
				s.changes.add(path)
			}
		}
	}
	for path, before := range old {
		if _, exists := s.seen[path]; !exists && within(path, next.roots) && next.uses(path, before.isDir) {
			s.changes.add(path)
		}
	}
	return nil
}

// scan takes a snapshot, and sets the timer for the next.
func (s *pollSource) scan() snapshot {
	began := time.Now()
	seen := make(snapshot, len(s.seen))
	for root := range s.selection.roots {
		if st, err := stat(root); err == nil {
			s.record(root, st, seen)
		} else if st, err := lstat(root); err == nil { // A link that dangles.
			s.record(root, st, seen)
		}
	}
	s.timer.Reset(rest(time.Since(began)))
	return seen
}

func (s *pollSource) record(path string, st stamp, seen snapshot) {
	if !st.isDir {
		st.racy = racy(st.ctime, time.Now())
		seen[path] = st
		return
	}
	seen[path] = stamp{isDir: true} // A folder's times also move for files that are not used.
	entries, _ := os.ReadDir(path)  // What cannot be read counts as gone.
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if s.selection.roots[child] || !s.selection.uses(child, entry.IsDir()) {
			continue
		}
		if st, err := lstat(child); err == nil {
			s.record(child, st, seen)
		}
	}
}

// rest returns the pause after a scan that took the given time.
func rest(scan time.Duration) time.Duration { return min(max(scan*restPerScan, minRest), maxRest) }

// racy reports whether a file could be edited again and keep this ctime: its
// file system counts whole seconds, and the tick may not be over.
func racy(ctime int64, now time.Time) bool {
	changed := time.Unix(0, ctime)
	return changed.Nanosecond() == 0 && now.Sub(changed).Abs() <= coarseTick
}
