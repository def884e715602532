package builder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/shelf"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
)

// snapshot is the content of a recipe's inputs at one time.
type snapshot struct {
	inputs      map[string]input // by the path that the recipe uses
	watch       *watchSet
	fingerprint string
	taken       time.Time
}

type input struct {
	disk  string // resolved
	sum   [32]byte
	stamp disk.Stamp
}

// The sums of what has no content.
var sumAbsent, sumNotFile = [32]byte{}, [32]byte{1}

// snapshot hashes the inputs of a plan, of a run and of the spec. Even when it
// fails, it says what to watch.
func (p *pass) snapshot(ctx context.Context, plan recipe.Plan, more recipe.Inputs) (*snapshot, error) {
	s := &snapshot{inputs: map[string]input{}, watch: newWatchSet(), taken: time.Now()}
	named := slices.Concat(plan.Inputs.Files, more.Files)
	trees := slices.Concat(plan.Inputs.Trees, more.Trees)
	for _, path := range p.spec.Inputs {
		trees = append(trees, recipe.Tree{Dir: path})
	}

	var keys []string
	var files []*walk.File
	walked := map[scopeID]bool{}
	for _, t := range trees {
		tree, purpose := p.watchInput(s.watch, t)
		id := scopeID{root: t.Dir, purpose: purpose}
		generated := p.isOutput(tree.Root) && tree.Root != p.src
		if walked[id] || generated {
			continue
		}
		walked[id] = true
		if info, err := disk.Lstat(tree.Root); err != nil || info.Kind != disk.Dir {
			named = append(named, t.Dir)
			continue
		}
		tree.Bounds = []string{p.spec.Workspace}
		if slices.Contains(p.spec.Inputs, t.Dir) {
			tree.Bounds = []string{filepath.VolumeName(tree.Root) + string(filepath.Separator)} // read, not shipped
		}
		list, err := tree.Scan(ctx)
		if s.watch.addTree(t.Dir, purpose, tree, list); err != nil {
			return s, p.readFailure(err)
		}
		for _, f := range list.Files {
			keys, files = append(keys, filepath.Join(t.Dir, f.Path)), append(files, f)
		}
	}

	dirs := map[string]string{}
	slices.Sort(named)
	for _, path := range slices.Compact(named) {
		dir := filepath.Dir(path)
		if dirs[dir] == "" {
			dirs[dir] = p.names.Resolve(dir)
		}
		if p.isOutput(filepath.Join(dirs[dir], filepath.Base(path))) {
			continue
		}
		switch resolved, info, err := s.watch.addFile(p.names, path, dirs[dir]); {
		case err != nil:
			s.inputs[path] = input{disk: resolved, sum: sumAbsent}
		case info.Kind != disk.File:
			s.inputs[path] = input{disk: resolved, sum: sumNotFile}
		default:
			keys, files = append(keys, path), append(files, &walk.File{Disk: resolved, Stamp: info.Stamp})
		}
	}

	contents, err := p.files.Hash(ctx, files)
	if err != nil {
		return s, p.readFailure(err)
	}
	for i, c := range contents {
		s.inputs[keys[i]] = input{files[i].Disk, c.SHA256, c.Stamp}
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", plan.Salt, p.ignoreKey)
	for _, path := range slices.Sorted(maps.Keys(s.inputs)) {
		in := s.inputs[path]
		// Where a link leads counts too: a tool resolves further imports from there.
		fmt.Fprintf(sum, "%s%s\x00%s\x00", in.sum, path, in.disk)
	}
	s.fingerprint = hex.EncodeToString(sum.Sum(nil))
	return s, nil
}

// changedSince lists the inputs that changed during a run. Where the run itself
// brought an input to light, only its stamp can tell.
func (s *snapshot) changedSince(before *snapshot, start, end time.Time) []string {
	var changed []string
	for path, now := range s.inputs {
		was, known := before.inputs[path]
		created := !known && now.stamp.Changed != 0 && !now.stamp.Settled(before.taken) && before.watch.uses(path, false)
		edited, writtenMeanwhile := known && was.sum != now.sum, !known && now.stamp.Between(start, end)
		if edited || created || writtenMeanwhile {
			changed = append(changed, path)
		}
	}
	for path, was := range before.inputs {
		if _, kept := s.inputs[path]; !kept && was.sum != sumAbsent && s.watch.uses(path, false) && currentSum(path) == sumAbsent {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	return changed
}

// rewritten reports whether an input was written during a run and ended as it began.
func (s *snapshot) rewritten(before *snapshot) bool {
	for path, now := range s.inputs {
		if was, known := before.inputs[path]; known && was.sum == now.sum && was.stamp.Modified != now.stamp.Modified {
			return true
		}
	}
	return false
}

// run is a recipe at work. It is immutable.
type run struct {
	names  disk.Resolver
	before *snapshot
}

func (r *run) overtaken(changed []string) bool {
	paths := slices.Concat(changed, spellings(r.names, changed))
	named := map[string]bool{}
	for _, path := range paths {
		named[path] = true
	}
	known := map[string]bool{}
	for path, in := range r.before.inputs {
		known[path], known[in.disk] = true, true
		if (atOrAbove(named, path) || atOrAbove(named, in.disk)) && currentSum(path) != in.sum {
			return true
		}
	}
	added := false
	for root := range named {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case d.IsDir() && !r.before.watch.uses(path, true):
				return fs.SkipDir
			case d.Type().IsRegular() && !known[path] && r.before.watch.uses(path, false):
				added = true
				return fs.SkipAll
			}
			return nil
		})
	}
	return added
}

func atOrAbove(set map[string]bool, path string) bool {
	for ; !set[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// currentSum hashes a file without the cache, which a running build has to itself.
func currentSum(path string) [32]byte {
	f, err := disk.Open(path)
	if err != nil {
		return sumAbsent
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return sumNotFile
	}
	item, err := shelf.Describe(f)
	if err != nil {
		return sumAbsent
	}
	return item.SHA256
}
