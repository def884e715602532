package static

import (
	"encoding/hex"
	"path"
	"slices"
	"sort"
	"strings"
)

// Lambda unpacks the code and the layers into these folders. Google's are
// different, but nothing there depends on them.
const (
	taskRoot  = "/var/task/"
	layerRoot = "/opt/"
)

// Archive is a list of files in byte order of their paths.
type Archive interface {
	// Digest is equal for archives with the same files.
	Digest() string
	Len() int
	Entry(i int) Entry
	// Read may be called concurrently.
	Read(i int) ([]byte, error)
	// Misfit says why a native module cannot load on the target, or returns "".
	Misfit(i int) string
}

// Entry is a file in an archive. A link's content is its target.
type Entry struct {
	Path string
	Sum  *[32]byte
	Link bool
}

// tree is a package as the runtime sees it on disk. Its paths are absolute.
type tree struct {
	archives map[string]Archive // by where they are unpacked
	files    map[string]*file   // those that were asked for
	linked   bool
	// folded maps paths in lower case to their own spelling. While it is
	// ignoringCase, the tree answers as a Mac's or a Windows disk would.
	folded       map[string]string
	ignoringCase bool
	err          error // the first failure to read

	manifests map[string]*manifest // by folder
	installed map[string]bool      // the top-level names of Python's dependencies
}

// file is a file in a tree, with what is known of it.
type file struct {
	Entry
	mount      string
	index      int
	dependency bool

	facts   *Facts
	trusted bool   // facts came from the bundler
	links   []link // where each import in facts leads
	id      string
}

// link is where an import leads: to a file, to a problem, or out of sight.
type link struct {
	to      []*file
	problem string
	doubt   doubt
}

func (f *file) abs() string { return f.mount + f.Path }

// key names the file's content, and all else that decides how it is parsed.
func (f *file) key() string {
	if f.id == "" {
		f.id = hex.EncodeToString(f.Sum[:16]) + path.Ext(f.Path)
		if f.dependency {
			f.id += "+"
		}
	}
	return f.id
}

func archivesOf(pkg Package) map[string]Archive {
	archives := map[string]Archive{taskRoot: pkg.Code}
	if pkg.Layer != nil {
		archives[layerRoot] = pkg.Layer
	}
	return archives
}

func newTree(pkg Package) *tree {
	t := &tree{archives: archivesOf(pkg), files: map[string]*file{}, manifests: map[string]*manifest{}}
	for _, a := range t.archives {
		for i := 0; i < a.Len() && !t.linked; i++ {
			t.linked = a.Entry(i).Link
		}
	}
	return t
}

// update moves the tree on to another package. It reports false, and the tree is
// of no more use, if an import might lead elsewhere in that one.
func (t *tree) update(pkg Package) bool {
	archives := archivesOf(pkg)
	if len(archives) != len(t.archives) {
		return false
	}
	for mount, next := range archives {
		last := t.archives[mount]
		if last.Digest() == next.Digest() {
			continue
		}
		if last.Len() != next.Len() {
			return false
		}
		for i := range next.Len() {
			was, now := last.Entry(i), next.Entry(i)
			switch {
			case was.Path != now.Path, was.Link != now.Link:
				return false
			case *was.Sum == *now.Sum:
			case now.Link, steersImports(now.Path):
				return false
			default:
				if f := t.files[mount+now.Path]; f != nil {
					f.Sum, f.facts, f.links, f.id = new(*now.Sum), nil, nil, ""
				}
			}
		}
	}
	t.archives = archives
	return true
}

func steersImports(name string) bool {
	base := path.Base(name)
	return base == "package.json" || slices.Contains(npmLocks, base) || base == "RECORD" || path.Ext(base) == ".node"
}

func inPackage(name string) bool {
	return strings.HasPrefix(name+"/", taskRoot) || strings.HasPrefix(name+"/", layerRoot)
}

// seek returns the first entry whose path starts with prefix, or nil.
func (t *tree) seek(prefix string) (a Archive, mount string, index int) {
	for _, mount := range []string{taskRoot, layerRoot} {
		rest, below := strings.CutPrefix(prefix, mount)
		if a := t.archives[mount]; below && a != nil {
			i := sort.Search(a.Len(), func(i int) bool { return a.Entry(i).Path >= rest })
			if i < a.Len() && strings.HasPrefix(a.Entry(i).Path, rest) {
				return a, mount, i
			}
		}
	}
	return nil, "", 0
}

// entry returns the file or link with exactly that path, or nil.
func (t *tree) entry(name string) *file {
	if f := t.files[name]; f != nil {
		return f
	}
	a, mount, i := t.seek(name)
	if a == nil || a.Entry(i).Path != name[len(mount):] {
		return nil
	}
	f := &file{Entry: a.Entry(i), mount: mount, index: i, dependency: mount == layerRoot || strings.Contains(name, "/node_modules/")}
	f.Sum = new(*f.Sum) // so as not to keep the archive's entries alive
	t.files[name] = f
	return f
}

// file returns the file that a path leads to, or nil.
func (t *tree) file(name string) *file { return t.entry(t.real(name)) }

func (t *tree) isDir(name string) bool {
	a, _, _ := t.seek(t.real(name) + "/")
	return a != nil
}

// real returns a clean path with its links resolved.
func (t *tree) real(name string) string {
	const maxLinks = 40
	if name = path.Clean(name); t.ignoringCase {
		if spelled, ok := t.folded[strings.ToLower(name)]; ok {
			name = spelled
		}
	}
	for end, followed := 1, 0; t.linked && end <= len(name) && followed < maxLinks; end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		if f := t.entry(name[:end]); f != nil && f.Link {
			target := string(t.content(f))
			if !path.IsAbs(target) {
				target = path.Join(path.Dir(name[:end]), target)
			}
			name, end, followed = path.Join(target, name[end:]), 0, followed+1
		}
	}
	return name
}

func (t *tree) read(f *file) ([]byte, error) { return t.archives[f.mount].Read(f.index) }

// content is read for code that has no way to fail. The check reports the failure when it ends.
func (t *tree) content(f *file) []byte {
	data, err := t.read(f)
	if t.err == nil {
		t.err = err
	}
	return data
}

// inOtherCase returns the file that find would return if letter case did not count.
func (t *tree) inOtherCase(find func() *file) *file {
	if t.folded == nil {
		t.folded = map[string]string{}
		for mount, a := range t.archives {
			for i := range a.Len() {
				for name := mount + a.Entry(i).Path; len(name) > len(mount); name = path.Dir(name) {
					lower := strings.ToLower(name)
					if _, known := t.folded[lower]; known {
						break
					}
					t.folded[lower] = name
				}
			}
		}
	}
	manifests := t.manifests
	t.ignoringCase, t.manifests = true, map[string]*manifest{}
	defer func() { t.ignoringCase, t.manifests = false, manifests }()
	return find()
}

func wrongCase(name string, found *file) string {
	return name + " is not in the package, but " + found.Path + " is; make the letter case match, as it counts in the cloud"
}
