package watcher

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Folders are made, moved and deleted faster than the watcher can follow, so it
// meets every event late. A reader that looks only where it is told must still
// end up knowing the tree, and every folder must still be watched.
func TestNoShuffleOfFoldersLosesAFileOrAWatch(t *testing.T) {
	t.Parallel()
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newSession(t, false, "fn/a/b/x.py")
			rng := rand.New(rand.NewPCG(seed, seed))
			folder := func() string {
				path := s.path("fn")
				for range 1 + rng.IntN(3) {
					path = filepath.Join(path, string(rune('a'+rng.IntN(3))))
				}
				return path
			}
			// Like a compiler's inputs: a folder that is gone must not be taken for a file.
			code := func(path string, isDir bool) bool { return isDir || strings.HasSuffix(path, ".py") }
			s.watch(code, "fn")
			before := s.files("fn")
			for i := range 40 {
				// Many moves are impossible, such as a folder into itself.
				switch dir := folder(); rng.IntN(8) {
				case 0:
					_ = os.RemoveAll(dir)
				case 1:
					s.watch(code, "fn")
				case 2, 3:
					s.must(os.MkdirAll(dir, 0o755))
					s.must(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".py")), nil, 0o644))
				default:
					_ = os.MkdirAll(filepath.Dir(dir), 0o755)
					_ = os.Rename(folder(), dir)
				}
			}
			after := s.files("fn")
			s.sees(slices.DeleteFunc(slices.Concat(before, after), func(name string) bool {
				return slices.Contains(before, name) && slices.Contains(after, name)
			})...)
			s.write(after...)
			s.seesOnly(after...)
		})
	}
}

// files lists the files below a folder, in order.
func (tr tree) files(dir string) []string {
	var names []string
	tr.must(fs.WalkDir(os.DirFS(tr.dir), dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	slices.Sort(names)
	return names
}
