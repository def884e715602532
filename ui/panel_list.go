package ui

import (
	"slices"
	"strings"
)

// functionList is the functions, the filter over them and the selection.
type functionList struct {
	all      []*function // by key
	shown    []*function // those that the filter lets through
	filter   string
	selected *function // nil only if none is shown
	top      int       // the first of shown that is on screen
}

// named returns a function, adding it if it is new.
func (l *functionList) named(key string) *function {
	i, found := slices.BinarySearchFunc(l.all, key, func(f *function, key string) int { return strings.Compare(f.key, key) })
	if !found {
		l.all = slices.Insert(l.all, i, &function{key: key})
	}
	return l.all[i]
}

// keep makes the list that of the sorted keys, as after an edit of the config.
func (l *functionList) keep(keys []string) {
	kept := make([]*function, len(keys))
	for i, key := range keys {
		kept[i] = l.named(key)
	}
	l.all = kept
}

// matches reports whether the filter is part of a function's key, or is its state or "failing".
func (l *functionList) matches(f *function) bool {
	if l.filter == "" {
		return true
	}
	filter := strings.ToLower(l.filter)
	state, _ := f.state()
	failing := filter == "failing" && f.health.failing()
	return strings.Contains(strings.ToLower(f.key), filter) || state == filter || failing
}

// refilter follows a change in the functions or the filter.
func (l *functionList) refilter() {
	l.shown = l.shown[:0]
	for _, f := range l.all {
		if l.matches(f) {
			l.shown = append(l.shown, f)
		}
	}
	l.move(0)
}

func (l *functionList) setFilter(filter string) {
	l.filter = filter
	l.refilter()
}

func (l *functionList) cursor() int {
	return max(slices.Index(l.shown, l.selected), 0)
}

func (l *functionList) move(rows int) {
	if len(l.shown) == 0 {
		l.selected = nil
		return
	}
	l.selected = l.shown[min(max(l.cursor()+rows, 0), len(l.shown)-1)]
}

// window returns the functions for height rows, scrolling no more than it takes
// to have the selection among them.
func (l *functionList) window(height int) []*function {
	cursor := l.cursor()
	l.top = max(min(l.top, cursor, len(l.shown)-height), cursor-max(height, 1)+1, 0)
	return l.shown[l.top:min(l.top+height, len(l.shown))]
}

func (l *functionList) anyBusy() bool {
	return slices.ContainsFunc(l.all, func(f *function) bool { return f.work != nil })
}
