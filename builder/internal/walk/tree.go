// Package walk lists the files that ship from a folder, and keeps the list up
// to date by reading again only the folders that a change touched.
package walk

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
)

// MaxFiles bounds a walk, so that "src: /usr" fails in seconds and in little memory.
const MaxFiles = 200_000

// ErrTooMany is the error of a walk that meets more than MaxFiles.
var ErrTooMany = fmt.Errorf("holds more than %d files and folders", MaxFiles)

// Tree is a folder or a single file, and how to walk it. Set its fields before
// the first Scan.
type Tree struct {
	// Root is a resolved path.
	Root   string
	Filter *filter.Filter
	Names  disk.Resolver
	// Bounds are the folders besides Root that links may lead into.
	Bounds []string
	// KeepLinks keeps as links those that stay inside the tree.
	KeepLinks bool
	// Lenient skips links that cannot be followed.
	Lenient bool

	top *folder
	// last is the last listing, which is Unchanged for as long as it holds.
	last Listing
}

// File is a file or link that ships.
type File struct {
	Path  string // in the package
	Disk  string // resolved
	Stamp disk.Stamp
	Link  string // the target, if it ships as a link
}

// Omission is a path that is left out, with a final slash if it is a folder.
type Omission struct{ Path, Rule string }

// Special is the rule that leaves out sockets, FIFOs and devices.
const Special = "not a regular file"

// Place is a folder on disk with its path in the package.
type Place struct{ Disk, Path string }

// Listing is what a scan found. Its files are in byte order of their paths,
// and must not be modified. A file whose folder was not read again is the same
// pointer as in the last listing.
type Listing struct {
	Files   []*File
	LeftOut []Omission
	// Followed are the folders that links led to.
	Followed []Place
	// Targets are the paths, present or not, that decide where links lead.
	Targets []string
	// VirtualEnvs are the folders that were left out for what is in them.
	VirtualEnvs []string
	// Unchanged is set if this is the last listing again.
	Unchanged bool
}

type folder struct {
	Place
	base    Place    // the tree's root or a followed link: links may stay inside it
	via     []string // the folders of the links followed to get here
	fresh   bool
	items   []item
	targets []string
	venv    bool

	// As of the last listing: how many items lie below it, and whether any is a link.
	// With no link, only a change on a folder's own path can concern it.
	count  int64
	linked bool
}

// item is a file, a folder to enter, or something that a rule leaves out.
type item struct {
	File
	sub  *folder
	rule string
}

// Forget makes the next Scan look again at paths, which may be folders or gone.
func (t *Tree) Forget(paths []string) {
	if t.top != nil && t.top.forget(paths) {
		t.last.Unchanged = false
	}
}

// forget reports whether f, or a folder below it, is to be read again.
func (f *folder) forget(paths []string) (stale bool) {
	if stale = slices.ContainsFunc(paths, f.dependsOn); stale {
		f.fresh = false
	} else if !f.linked {
		return false
	}
	for i := range f.items {
		if sub := f.items[i].sub; sub != nil && sub.forget(paths) {
			stale = true
		}
	}
	return stale
}

func (f *folder) dependsOn(path string) bool {
	return disk.Within(path, f.Disk) || disk.Within(f.Disk, path) ||
		slices.ContainsFunc(f.targets, func(target string) bool { return disk.Within(path, target) })
}

// Scan lists the tree. If it fails, the listing holds only Targets, and the
// next Scan starts afresh.
func (t *Tree) Scan(ctx context.Context) (Listing, error) {
	info, err := disk.Lstat(t.Root)
	if err != nil {
		return Listing{}, err
	}
	to := t.Filter.To
	if info.Kind == disk.Link || info.Kind == disk.Special {
		return Listing{}, fmt.Errorf("%s is neither a file nor a folder", t.Root)
	}
	if info.Kind == disk.File && to == "" {
		to = info.Name
	}
	if rule := t.Filter.Along("", "", to, info.Kind == disk.Dir); rule != "" {
		return Listing{LeftOut: []Omission{{to, rule}}}, nil
	}
	if info.Kind == disk.File {
		return Listing{Files: []*File{{Path: to, Disk: t.Root, Stamp: info.Stamp}}}, nil
	}

	if t.last.Unchanged {
		return t.last, nil
	}
	if t.top == nil {
		t.top = &folder{Place: Place{t.Root, to}, base: Place{t.Root, to}}
	}
	s := scan{Tree: t}
	s.group, s.ctx = errgroup.WithContext(ctx)
	s.group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	s.group.Go(func() error { return s.visit(t.top) })
	if err := s.group.Wait(); err != nil {
		t.top = nil
		if errors.Is(err, ErrTooMany) {
			err = fmt.Errorf("%s %w; name a smaller folder, or exclude some of it", t.Root, ErrTooMany)
		}
		return Listing{Targets: s.broken}, err
	}
	list := Listing{Files: make([]*File, 0, s.count.Load())}
	t.top.flatten(&list)
	t.last, t.last.Unchanged = list, true
	return list, nil
}

func (f *folder) flatten(list *Listing) {
	list.Targets = append(list.Targets, f.targets...)
	f.count, f.linked = int64(len(f.items)), len(f.targets) > 0
	if f.venv {
		list.VirtualEnvs = append(list.VirtualEnvs, f.Disk)
		list.LeftOut = append(list.LeftOut, Omission{f.Path + "/", filter.VirtualEnv})
	} else if len(f.via) > 0 && f.Place == f.base {
		list.Followed = append(list.Followed, f.Place)
	}
	for i := range f.items {
		switch it := &f.items[i]; {
		case it.sub != nil:
			it.sub.flatten(list)
			f.count, f.linked = f.count+it.sub.count, f.linked || it.sub.linked
		case it.rule == "":
			list.Files = append(list.Files, &it.File)
		case it.rule != filter.Silent:
			list.LeftOut = append(list.LeftOut, Omission{it.Path, it.rule})
		}
	}
}

// scan is one pass over a tree, on all cores.
type scan struct {
	*Tree
	ctx   context.Context
	group *errgroup.Group
	count atomic.Int64

	mu     sync.Mutex
	broken []string // the targets of links that failed the scan
}

func (s *scan) visit(f *folder) error {
	if f.fresh && !f.linked {
		return s.meet(f.count)
	}
	if !f.fresh {
		if err := s.read(f); err != nil {
			return err
		}
	}
	if err := s.meet(int64(len(f.items))); err != nil {
		return err
	}
	for i := range f.items {
		sub := f.items[i].sub
		handedOff := sub != nil && !sub.fresh && s.group.TryGo(func() error { return s.visit(sub) })
		if sub == nil || handedOff {
			continue
		}
		if err := s.visit(sub); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) meet(items int64) error {
	if s.count.Add(items) > MaxFiles {
		return ErrTooMany
	}
	return nil
}

func (s *scan) read(f *folder) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	infos, err := disk.List(f.Disk)
	if err != nil && !disk.Absent(err) {
		return err
	}
	old := f.items
	f.fresh, f.items, f.targets = true, nil, nil
	f.venv = f != s.top && !s.Filter.BroughtBack(f.Path, true) &&
		slices.ContainsFunc(infos, func(info disk.Info) bool { return info.Name == filter.VirtualEnvMarker })
	if f.venv {
		return nil
	}

	dir := strings.TrimSuffix(f.Disk, string(filepath.Separator)) + string(filepath.Separator)
	prefix := strings.TrimPrefix(f.Path+"/", "/")
	endsAlike := strings.HasSuffix(dir, prefix)
	f.items = make([]item, len(infos))
	for i, info := range infos {
		it := &f.items[i]
		it.Disk, it.Stamp = dir+info.Name, info.Stamp
		if endsAlike { // so one string can serve as both
			it.Path = it.Disk[len(dir)-len(prefix):]
		} else {
			it.Path = prefix + info.Name
		}
		it.rule = s.Filter.LeftOut(it.Path, it.Disk, info.Kind == disk.Dir)
		switch {
		case info.Kind == disk.Dir:
			if it.rule == "" {
				it.sub = &folder{Place: Place{it.Disk, it.Path}, base: f.base, via: f.via}
			}
			it.Path += "/" // so that sorting each folder sorts the whole tree
		case it.rule != "":
		case info.Kind == disk.Special:
			it.rule = Special
		case info.Kind == disk.Link:
			if err := s.link(f, it); err != nil {
				s.mu.Lock()
				s.broken = append(s.broken, f.targets...)
				s.mu.Unlock()
				return err
			}
		}
	}
	slices.SortFunc(f.items, func(a, b item) int { return strings.Compare(a.Path, b.Path) })
	f.keepSubfolders(old)
	return nil
}

// keepSubfolders carries over what is known of the folders that are still there.
func (f *folder) keepSubfolders(old []item) {
	for i := range f.items {
		it := &f.items[i]
		for len(old) > 0 && old[0].Path < it.Path {
			old = old[1:]
		}
		if len(old) == 0 {
			return
		}
		if was := old[0].sub; it.sub != nil && was != nil && was.Place == it.sub.Place && was.base == it.sub.base {
			it.sub = was
		}
	}
}
