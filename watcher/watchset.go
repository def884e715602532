package watcher

import "fmt"

// A watchSet is the set of folders that the system is watching.
type watchSet struct {
	notifier    notifier
	silentMount func(dir string) string
	ids         map[string]fileID
	dirs        map[fileID]string
}

func newWatchSet(n notifier, silentMount func(string) string) *watchSet {
	return &watchSet{notifier: n, silentMount: silentMount, ids: map[string]fileID{}, dirs: map[fileID]string{}}
}

func (w *watchSet) has(dir string) bool {
	_, ok := w.ids[dir]
	return ok
}

// add watches dir. It returns false with no error if dir is not a folder that can be read.
func (w *watchSet) add(dir string) (bool, error) {
	st, err := lstat(dir)
	if err != nil || !st.isDir {
		return false, nil
	}
	if id, ok := w.ids[dir]; ok {
		if id == st.id {
			return true, nil
		}
		w.remove(dir)
	}
	// A watch moves with its folder, and inotify allows a folder only one. If we
	// meet the folder here before hearing that it left, the old one must go first.
	if old, ok := w.dirs[st.id]; ok {
		if there, err := lstat(old); err != nil || there.id != st.id {
			w.remove(old)
			w.ids[old] = fileID{} // Still known as a folder when its event comes.
		}
	}
	if kind := w.silentMount(dir); kind != "" {
		return false, fmt.Errorf("%s is on a mount (%s) that gives no events for changes made from outside", dir, kind)
	}
	if err := w.notifier.Add(dir); outOfReach(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot watch %s: %w", dir, err)
	}
	w.ids[dir], w.dirs[st.id] = st.id, dir
	return true, nil
}

func (w *watchSet) remove(dir string) {
	_ = w.notifier.Remove(dir) // It fails when the watch has gone with its folder.
	if id := w.ids[dir]; w.dirs[id] == dir {
		delete(w.dirs, id)
	}
	delete(w.ids, dir)
}

func (w *watchSet) removeIf(unwanted func(dir string) bool) (removed []string) {
	for dir := range w.ids {
		if unwanted(dir) {
			w.remove(dir)
			removed = append(removed, dir)
		}
	}
	return removed
}
