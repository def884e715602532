package watcher

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// An eventSource follows the system's events. It watches folders only, since a
// watch on a file is lost when an editor saves by renaming.
//
// It takes an event as no more than a path to look at, so neither their order
// nor their age matters. A folder is always watched before it is read and
// reported after, which leaves no gap for a write to fall into.
type eventSource struct {
	queue     *queue
	watches   *watchSet
	changes   *debouncer
	workspace string

	selection selection
	layout    *layout
	// skipped holds the unwatched folders next to watched ones, so that one is
	// still known to have been a folder once it is gone.
	skipped map[string]bool
}

func newEventSource(sys system, workspace string, changes *debouncer) (*eventSource, error) {
	q := newQueue()
	n, err := sys.listen(q)
	if err != nil {
		return nil, err
	}
	return &eventSource{
		queue:     q,
		watches:   newWatchSet(n, sys.silentMount),
		changes:   changes,
		workspace: workspace,
		layout:    newLayout(nil),
	}, nil
}

func (s *eventSource) wake() <-chan struct{} { return s.queue.wake }

func (s *eventSource) close() error { return s.watches.notifier.Close() }

func (s *eventSource) watch(next selection) error {
	s.selection = next
	return s.placeAll()
}

// placeAll brings every watch in line with the selection and the disk.
func (s *eventSource) placeAll() error {
	next := newLayout(s.selection.roots)
	for {
		s.layout, s.skipped = next, map[string]bool{}
		if err := s.place(); err != nil {
			return err
		}
		// A link may have changed before the folder that holds it was watched.
		if next = newLayout(s.selection.roots); next.sameLinks(s.layout) {
			return nil
		}
	}
}

func (s *eventSource) place() error {
	workspace := map[string]bool{}
	if real, err := filepath.EvalSymlinks(s.workspace); err == nil {
		workspace[real] = true
	}
	guarded, entered := map[string]bool{}, map[string]bool{}
	for link := range s.layout.links {
		if err := s.guard(link, workspace, guarded); err != nil {
			return err
		}
	}
	for root := range s.layout.roots {
		if err := s.guard(root, workspace, guarded); err != nil {
			return err
		}
		if err := s.enter(root, entered); err != nil {
			return err
		}
	}
	for _, dir := range s.watches.removeIf(func(dir string) bool { return !guarded[dir] && !entered[dir] }) {
		// The event for a folder that has just gone will no longer show that it was one.
		if st, _ := lstat(dir); !st.isDir {
			s.report(s.usedNames(dir, true))
		}
	}
	return nil
}

// guard watches the folders above path, to see it appear or be replaced. Outside
// the workspace it stops at the nearest one that exists: those above are busy
// with other people's files, and seldom move.
func (s *eventSource) guard(path string, workspace, guarded map[string]bool) error {
	dir := filepath.Dir(path)
	if guarded[dir] {
		return nil
	}
	guarded[dir] = true
	if !within(filepath.Dir(dir), workspace) {
		if ok, err := s.watches.add(dir); ok || err != nil {
			return err
		}
	}
	if err := s.guard(dir, workspace, guarded); err != nil {
		return err
	}
	_, err := s.watches.add(dir)
	return err
}

// enter watches dir, if it is a folder, and the used folders below it.
func (s *eventSource) enter(dir string, entered map[string]bool) error {
	if entered[dir] {
		return nil
	}
	if ok, err := s.watches.add(dir); !ok {
		return err
	}
	entered[dir] = true
	entries, err := os.ReadDir(dir)
	if err != nil && !outOfReach(err) {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := s.enterIfUsed(filepath.Join(dir, entry.Name()), entered); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *eventSource) enterIfUsed(dir string, entered map[string]bool) error {
	if len(s.usedNames(dir, true)) == 0 {
		s.skipped[dir] = true
		return nil
	}
	return s.enter(dir, entered)
}

// usedNames returns the names under which a real path is to be reported.
func (s *eventSource) usedNames(path string, isDir bool) []string {
	return slices.DeleteFunc(s.layout.spellings(path), func(name string) bool {
		return !s.selection.uses(name, isDir)
	})
}

func (s *eventSource) collect() error {
	events, lost := s.queue.take()
	if lost {
		// The lost events may have been for folders, so no watch can be trusted.
		s.watches.removeIf(func(string) bool { return true })
		err := s.placeAll()
		s.changes.rescan()
		return err
	}
	var u update
	for path, kind := range events {
		s.examine(path, kind, &u)
	}
	if err := s.rewatch(u); err != nil {
		return err
	}
	s.report(u.report)
	return nil
}

func (s *eventSource) report(names []string) {
	for _, name := range names {
		s.changes.add(name)
	}
}

// An update is what a group of events calls for.
type update struct {
	report   []string
	stale    map[string]bool // paths whose watches, and those below, may follow folders that left
	arrived  []string        // folders to enter
	rerouted bool            // a root may now lead elsewhere
}

func (s *eventSource) examine(path string, kind eventKind, u *update) {
	wasDir := s.watches.has(path) || s.skipped[path]
	if kind == modified && wasDir {
		return // The files in a folder have events of their own.
	}
	now, err := lstat(path)
	exists := err == nil
	if exists {
		u.report = append(u.report, s.usedNames(path, now.isDir)...)
	}
	if becameFile := wasDir && !now.isDir; !exists || becameFile {
		u.report = append(u.report, s.usedNames(path, wasDir)...)
	}
	if now.isDir && s.layout.covers(path) {
		u.arrived = append(u.arrived, path)
	}

	roots := s.layout.waypoints[path]
	_, wasLink := s.layout.links[path]
	rerouted := len(roots) > 0 && kind == replaced && (wasDir || wasLink || now.isDir || now.isLink)
	if rerouted {
		u.rerouted = true
		for _, root := range roots {
			if s.selection.uses(root, true) || s.selection.uses(root, false) {
				u.report = append(u.report, root)
			}
		}
	}
	if wasDir || rerouted {
		if u.stale == nil {
			u.stale = map[string]bool{}
		}
		u.stale[path] = true
	}
}

func (s *eventSource) rewatch(u update) error {
	if len(u.stale) > 0 {
		s.watches.removeIf(func(dir string) bool { return within(dir, u.stale) })
		maps.DeleteFunc(s.skipped, func(dir string, _ bool) bool { return within(dir, u.stale) })
	}
	if u.rerouted {
		return s.placeAll()
	}
	entered := map[string]bool{}
	for _, dir := range u.arrived {
		// With its parent unwatched, the folder is either reached from further
		// up, or is now behind a link.
		if s.watches.has(filepath.Dir(dir)) {
			if err := s.enterIfUsed(dir, entered); err != nil {
				return err
			}
		}
	}
	return nil
}

// outOfReach reports whether err means that a path is gone or private, which is
// no fault of the watcher's.
func outOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR)
}
