package watcher

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A layout says where the roots really are. The system reports a folder's
// events under one name however many links lead to it, so watches are placed on
// real paths, and the layout translates back.
type layout struct {
	// roots maps a real path to the roots that lead to it.
	roots map[string][]string
	// links maps each link on the way to a root to its target.
	links map[string]string
	// waypoints maps a real path to the roots that change if it is replaced:
	// it is their real path, a link on the way there, or a folder above either.
	waypoints map[string][]string

	routes map[string]route
}

// A route is where a path leads, and the links that it passes.
type route struct {
	real  string
	links []string
}

func newLayout(roots map[string]bool) *layout {
	l := &layout{
		roots:     make(map[string][]string, len(roots)),
		links:     map[string]string{},
		waypoints: make(map[string][]string, len(roots)),
		routes:    make(map[string]route, len(roots)),
	}
	for root := range roots {
		r := l.resolve(root)
		l.roots[r.real] = append(l.roots[r.real], root)
		for _, stop := range append([]string{r.real}, r.links...) {
			for p := range upward(stop) {
				l.waypoints[p] = append(l.waypoints[p], root)
			}
		}
	}
	return l
}

// resolve differs from filepath.EvalSymlinks in that it lists the links, and
// has an answer for a path that dangles, loops or does not exist yet.
func (l *layout) resolve(path string) route {
	if r, ok := l.routes[path]; ok {
		return r
	}
	parent := filepath.Dir(path)
	if parent == path {
		return route{real: path}
	}
	above := l.resolve(parent)
	r := route{real: filepath.Join(above.real, filepath.Base(path)), links: above.links}
	l.routes[path] = r // A loop of links ends at this entry.
	target, err := os.Readlink(r.real)
	if err != nil {
		return r
	}
	l.links[r.real] = target
	if !filepath.IsAbs(target) {
		target = filepath.Join(above.real, target)
	}
	beyond := l.resolve(filepath.Clean(target))
	r = route{real: beyond.real, links: slices.Concat(r.links, []string{r.real}, beyond.links)}
	l.routes[path] = r
	return r
}

// sameLinks reports whether two layouts of the same roots agree.
func (l *layout) sameLinks(other *layout) bool { return maps.Equal(l.links, other.links) }

// covers reports whether a real path is a root or lies below one.
func (l *layout) covers(path string) bool { return len(l.spellings(path)) > 0 }

// spellings returns the names that a real path has under the roots.
func (l *layout) spellings(path string) []string {
	var names []string
	for top := range upward(path) {
		for _, root := range l.roots[top] {
			if name := filepath.Join(root, strings.TrimPrefix(path, top)); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
