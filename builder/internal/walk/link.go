package walk

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
)

// maxHops is the length of the longest chain of links that Linux resolves.
const maxHops = 40

// link turns the link it into a link that ships, or into what it leads to.
func (s *scan) link(f *folder, it *item) error {
	text, err := os.Readlink(it.Disk)
	if err != nil {
		return err
	}
	refuse := func(cause, fix string) error {
		// A rule such as "node_modules/" is taken to mean the link too.
		if it.rule = s.Filter.LeftOut(it.Path, it.Disk, true); it.rule != "" {
			return nil
		}
		if s.Lenient {
			it.rule = filter.Silent
			return nil
		}
		return fmt.Errorf("the link %s -> %s %s; %s, or exclude it", it.Disk, text, cause, fix)
	}

	hops := s.hops(it.Disk)
	target, err := s.Names.Follow(it.Disk)
	if err != nil {
		f.targets = append(f.targets, hops...)
		if disk.Absent(err) {
			return refuse("leads to nothing", "create its target")
		}
		return refuse("never resolves", "point it at a file or folder")
	}
	if !disk.Within(s.Root, target) && !disk.WithinAny(s.Bounds, target) {
		return refuse("leaves the workspace", `ship its target with "include"`)
	}
	f.targets = append(append(f.targets, hops...), target)
	info, err := disk.Lstat(target)
	if err != nil {
		return err
	}
	isDir := info.Kind == disk.Dir
	if isDir {
		if it.rule = s.Filter.LeftOut(it.Path, it.Disk, true); it.rule != "" {
			return nil
		}
	}

	switch {
	case info.Kind == disk.Special:
		it.rule = Special
	case s.KeepLinks && s.staysInside(f, text, target, isDir):
		it.Link, it.Stamp = filepath.ToSlash(text), disk.Stamp{}
	case !isDir:
		it.rule = s.Filter.LeftOut(it.Path, target, false)
		it.Disk, it.Stamp = target, info.Stamp
	default:
		via := append(slices.Clone(f.via), f.Disk)
		if slices.ContainsFunc(via, func(dir string) bool { return disk.Within(target, dir) }) {
			return refuse("leads back to a folder that holds it", "point it elsewhere")
		}
		place := Place{target, it.Path}
		it.sub = &folder{Place: place, base: place, via: via}
		it.Path += "/"
	}
	return nil
}

// staysInside reports whether a link in f will still reach its target once the
// package is unpacked somewhere else.
func (s *scan) staysInside(f *folder, text, target string, isDir bool) bool {
	if filepath.IsAbs(text) {
		return false
	}
	rest := path.Join(disk.Below(f.base.Disk, f.Disk), filepath.ToSlash(text))
	return filepath.IsLocal(rest) &&
		s.Names.Resolve(filepath.Join(f.base.Disk, rest)) == target && // not so for "other-link/.."
		s.Filter.Along(f.base.Path, f.base.Disk, rest, isDir) == ""
}

// hops returns each path that a chain of links names, as written and as found. It follows
// the links among those paths' folders too, since a change to any of them leads elsewhere.
func (s *scan) hops(link string) []string {
	var hops []string
	for links, followed := []string{link}, 0; len(links) > 0 && followed < maxHops; links = links[1:] {
		next, err := os.Readlink(links[0])
		if err != nil {
			continue
		}
		if followed++; !filepath.IsAbs(next) {
			next = filepath.Join(filepath.Dir(links[0]), next)
		}
		next = filepath.Clean(next)
		found := s.Names.Locate(next)
		hops, links = append(hops, next, found), append(links, found)
		for dir := filepath.Dir(next); found != next && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Readlink(dir); err == nil {
				links = append(links, s.Names.Locate(dir))
				hops = append(hops, links[len(links)-1])
			}
		}
	}
	return slices.Compact(hops)
}
