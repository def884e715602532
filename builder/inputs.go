package builder

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/node"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// Inputs is what a build depends on. It is immutable.
type Inputs struct {
	// Roots are the absolute files and folders to watch, sorted. Some may not exist.
	Roots []string

	watch *watchSet
	above map[string]bool // the folders on the way to an input
	key   [32]byte
}

// Uses reports whether a change at path can change the build, or, for a folder,
// whether a change inside it can. It is cheap, and safe for concurrent use.
func (in Inputs) Uses(path string, isDir bool) bool {
	return in.watch != nil && (in.above[path] || in.watch.uses(path, isDir))
}

// Equal reports whether both have the same Roots, and Uses answers alike.
func (in Inputs) Equal(other Inputs) bool { return in.key == other.key }

// watchSet gathers inputs as a build meets them.
type watchSet struct {
	files  map[string]bool // true if it is a root, false if only another name for one
	scopes map[scopeID]scope
}

type scopeID struct{ root, path, purpose string }

// scope is a watched folder, less what its filter leaves out.
type scope struct {
	walk.Place  // resolved
	filter      *filter.Filter
	virtualEnvs []string
}

// inVirtualEnv spares the folder itself and its marker, since it ships once it
// stops being a virtual environment.
func (s scope) inVirtualEnv(rest string) bool {
	return slices.ContainsFunc(s.virtualEnvs, func(env string) bool {
		path := filepath.Join(s.Disk, rest)
		return disk.Within(env, path) && path != env && path != filepath.Join(env, filter.VirtualEnvMarker)
	})
}

func newWatchSet() *watchSet {
	return &watchSet{files: map[string]bool{}, scopes: map[scopeID]scope{}}
}

func (w *watchSet) uses(path string, isDir bool) bool {
	if _, ok := w.files[path]; ok {
		return true
	}
	for id, s := range w.scopes {
		if !disk.Within(id.root, path) {
			continue
		}
		rest := disk.Below(id.root, path)
		if s.filter.Along(s.Path, s.Disk, rest, isDir) == "" && !s.inVirtualEnv(rest) {
			return true
		}
	}
	return false
}

// addFile watches a file where it really is, given what its folder resolves to.
// It returns what the file itself resolves to.
func (w *watchSet) addFile(names disk.Resolver, path, dir string) (resolved string, info disk.Info, err error) {
	resolved = filepath.Join(dir, filepath.Base(path))
	if _, ok := w.files[path]; !ok {
		w.files[path] = false
	}
	w.files[resolved] = true
	if info, err = disk.Lstat(resolved); err == nil && info.Kind == disk.Link {
		resolved = names.Resolve(resolved)
		w.files[resolved] = true
		info, err = disk.Lstat(resolved)
	}
	return resolved, info, err
}

// addTree watches a tree that is spelled root, and where its links lead.
func (w *watchSet) addTree(root, purpose string, t *walk.Tree, list walk.Listing) {
	if t.Root == "/" {
		return // the whole disk, which the build refuses
	}
	w.scopes[scopeID{root, t.Filter.To, purpose}] = scope{walk.Place{Disk: t.Root, Path: t.Filter.To}, t.Filter, list.VirtualEnvs}
	for _, place := range list.Followed {
		w.scopes[scopeID{place.Disk, place.Path, purpose}] = scope{place, t.Filter, list.VirtualEnvs}
	}
	for _, target := range list.Targets {
		if !w.uses(target, false) {
			w.files[target] = true
		}
	}
}

// merge adds what other has and w lacks.
func (w *watchSet) merge(other *watchSet) {
	for path, isRoot := range other.files {
		w.files[path] = w.files[path] || isRoot
	}
	for id, s := range other.scopes {
		if _, ok := w.scopes[id]; !ok {
			w.scopes[id] = s
		}
	}
}

// freeze returns w as Inputs. Nothing may be added to it afterwards.
func (w *watchSet) freeze() Inputs {
	in := Inputs{watch: w, above: map[string]bool{}}
	roots := maps.Clone(w.files)
	lines := slices.Collect(maps.Keys(w.files))
	deep := map[string]bool{}   // roots that are watched to any depth
	linked := map[string]bool{} // roots that a walk from above would not reach
	filterKeys := map[*filter.Filter]string{}
	for id, s := range w.scopes {
		roots[id.root] = true
		deep[id.root] = deep[id.root] || !s.filter.Shallow
		linked[id.root] = id.root != s.Disk
		if filterKeys[s.filter] == "" {
			filterKeys[s.filter] = shortHash(s.filter.Key())
		}
		lines = append(lines, fmt.Sprintf("%q %q %q %s", id.root, s.Place, s.virtualEnvs, filterKeys[s.filter]))
	}
	for root, isRoot := range roots {
		if !isRoot {
			continue
		}
		covered := false
		for dir, parent := root, filepath.Dir(root); parent != dir; dir, parent = parent, filepath.Dir(parent) {
			in.above[parent] = true
			covered = covered || deep[parent]
		}
		if !covered || linked[root] {
			in.Roots = append(in.Roots, root)
		}
	}
	slices.Sort(in.Roots)
	slices.Sort(lines)
	sum := sha256.New()
	for _, line := range slices.Concat(in.Roots, lines) {
		_, _ = io.WriteString(sum, line+"\x00")
	}
	sum.Sum(in.key[:0])
	return in
}

// watchIgnoreFiles starts a set with the ignore files.
func (r *rules) watchIgnoreFiles() *watchSet {
	w := newWatchSet()
	for _, file := range r.read {
		_, _, _ = w.addFile(r.names, file, r.names.Resolve(filepath.Dir(file)))
	}
	return w
}

const shipped = "shipped"

// watchMount watches a mount that has not been walked.
func (r *rules) watchMount(w *watchSet, m mount) {
	if m.built {
		return
	}
	if m.zip {
		_, _, _ = w.addFile(r.names, m.from, r.names.Resolve(filepath.Dir(m.from)))
		return
	}
	root := r.names.Resolve(m.from)
	w.addTree(m.from, shipped, &walk.Tree{Root: root, Filter: r.shipFilter(m, root)}, walk.Listing{})
}

// watchInput watches a folder that a build reads, and returns it for walking.
func (r *rules) watchInput(w *watchSet, t recipe.Tree) (tree *walk.Tree, purpose string) {
	root := r.names.Resolve(t.Dir)
	tree = &walk.Tree{Root: root, Filter: r.inputFilter(root, t.Shallow, t.Ignore), Names: r.names, Lenient: true}
	purpose = fmt.Sprint(t.Shallow, t.Ignore)
	w.addTree(t.Dir, purpose, tree, walk.Listing{})
	return tree, purpose
}

func (r *rules) watchAsInputs(w *watchSet, paths []string) {
	for _, path := range paths {
		r.watchInput(w, recipe.Tree{Dir: path})
	}
}

// foreseeInputs returns what is known of a spec's inputs without building it.
func foreseeInputs(spec Spec, cachePath string) Inputs {
	r, _ := loadRules(spec, cachePath) // a broken ignore file is watched, and fails the build
	w := r.watchIgnoreFiles()
	if spec.Recipe == nil {
		r.watchMount(w, r.sourceMount())
	} else {
		r.foreseeRecipe(w, spec)
	}
	for _, m := range includeMounts(spec) {
		r.watchMount(w, m)
	}
	r.watchAsInputs(w, spec.Inputs)
	return w.freeze()
}

func (r *rules) foreseeRecipe(w *watchSet, spec Spec) {
	var plan recipe.Plan
	if rec, err := newRecipe(spec, new(node.Pool)); err == nil {
		plan = rec.Plan()
		rec.Close()
	}
	r.setGenerated(plan)
	for _, file := range plan.Inputs.Files {
		if !r.isOutput(file) {
			_, _, _ = w.addFile(r.names, file, r.names.Resolve(filepath.Dir(file)))
		}
	}
	for _, t := range plan.Inputs.Trees {
		r.watchInput(w, t)
	}
	if _, isCommand := spec.Recipe.(Command); !isCommand {
		r.watchAsInputs(w, []string{spec.Src})
	}
}

func (r *rules) setGenerated(plan recipe.Plan) { r.generated = spellings(r.names, plan.Generated) }

func (r *rules) isOutput(path string) bool {
	return disk.Within(r.cachePath, path) || disk.WithinAny(r.generated, path)
}
