package watcher

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// A session is a real watcher on a real folder.
type session struct {
	tree
	*Watcher
	marks int
}

// bothWays runs a test once with the system's events and once with polling.
func bothWays(t *testing.T, files []string, test func(*testing.T, *session)) {
	t.Parallel()
	for name, poll := range map[string]bool{"events": false, "polling": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, poll, files...)
			test(t, s)
			select {
			case status := <-s.Status():
				if status.Polling != poll {
					t.Errorf("the watcher changed to %+v", status)
				}
			default:
			}
		})
	}
}

func newSession(t *testing.T, poll bool, files ...string) *session {
	tr := newTree(t, append(files, "marks/0")...)
	w := New(Options{Debounce: 5 * time.Millisecond, Poll: poll, Repository: tr.dir})
	t.Cleanup(func() { tr.must(w.Close()) })
	return &session{tree: tr, Watcher: w}
}

func (s *session) watch(uses func(string, bool) bool, roots ...string) {
	s.Watch(s.paths(append(roots, "marks")...), uses)
}

// changes returns all that has been reported since the last call. It knows that
// nothing more is coming by making a change of its own, and waiting for that.
func (s *session) changes() Batch {
	s.t.Helper()
	s.marks++
	mark := fmt.Sprintf("marks/%d", s.marks)
	s.must(os.Mkdir(s.path(mark), 0o755))
	var all Batch
	for !slices.Contains(all.Paths, s.path(mark)) || s.Unsettled() {
		b := next(s.t, s.Batches())
		if b.Rescan || !slices.IsSorted(b.Paths) {
			s.t.Fatalf("got %+v, want sorted paths", b)
		}
		all.Paths = append(all.Paths, b.Paths...)
	}
	// A poll may have passed the other roots before it found the mark.
	s.do(s.collect)
	for s.Unsettled() {
		all.Paths = append(all.Paths, next(s.t, s.Batches()).Paths...)
	}
	all.Paths = slices.DeleteFunc(all.Paths, func(p string) bool { return strings.HasPrefix(p, s.path("marks")) })
	slices.Sort(all.Paths)
	return Batch{Paths: slices.Compact(all.Paths)}
}

// sees checks that the files were reported, themselves or by a folder above them.
func (s *session) sees(names ...string) {
	s.t.Helper()
	b := s.changes()
	for _, path := range s.paths(names...) {
		if !covers(b, path) {
			s.t.Fatalf("%s is not in %q", path, b.Paths)
		}
	}
}

// seesOnly checks that exactly these paths, given in order, were reported.
func (s *session) seesOnly(names ...string) {
	s.t.Helper()
	if got, want := s.changes().Paths, s.paths(names...); !slices.Equal(got, want) {
		s.t.Fatalf("got %q, want %q", got, want)
	}
}

// follows checks that edits to a file are seen from now on.
func (s *session) follows(name string) {
	s.t.Helper()
	s.write(name)
	s.seesOnly(name)
}

func TestWritingCreatingAndDeletingAreSeen(t *testing.T) {
	bothWays(t, []string{"fn/app.py", "fn/lib/old.py", "fn/same.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		s.write("fn/app.py", "fn/lib/new.py", "elsewhere.py")
		s.remove("fn/lib/old.py")
		s.seesOnly("fn/app.py", "fn/lib/new.py", "fn/lib/old.py")
	})
}

func TestSavingByRenameIsSeenEveryTime(t *testing.T) {
	bothWays(t, []string{"fn/app.py", "fnwatch.yaml"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn", "fnwatch.yaml")
		for range 2 {
			for _, name := range []string{"fn/app.py", "fnwatch.yaml"} {
				s.write(name + ".tmp")
				s.move(name+".tmp", name)
			}
			s.seesOnly("fn/app.py", "fnwatch.yaml")
		}
	})
}

func TestScratchFilesAndUnusedFoldersAreNotReported(t *testing.T) {
	bothWays(t, []string{"fn/app.py", "fn/__pycache__/app.pyc", "fn/lib/a.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		s.write("fn/4913", "fn/.app.py.swp", "fn/__pycache__/app.pyc", "fn/lib/__pycache__/a.pyc")
		s.seesOnly()
		s.remove("fn/4913")
		s.remove("fn/__pycache__")
		s.remove("fn/lib/__pycache__")
		s.seesOnly()
	})
}

func TestASameSizeEditWithItsTimePutBackIsSeen(t *testing.T) {
	bothWays(t, []string{"fn/app.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		path := s.path("fn/app.py")
		before, err := lstat(path)
		s.must(err)
		for now := before; now.ctime == before.ctime; now, _ = lstat(path) { // The clock moves in ticks.
			s.must(os.WriteFile(path, []byte("y"), 0o644))
			s.must(os.Chtimes(path, time.Time{}, time.Unix(0, before.mtime)))
		}
		s.seesOnly("fn/app.py")
	})
}

func TestAFolderMovedInIsSeenAndThenWatched(t *testing.T) {
	bothWays(t, []string{"fn/app.py", "download/lib/deep/a.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		s.move("download/lib", "fn/lib")
		s.sees("fn/lib/deep/a.py")
		s.follows("fn/lib/deep/a.py")
	})
}

func TestFilesWrittenStraightAfterMkdirAreSeen(t *testing.T) {
	bothWays(t, []string{"fn/app.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		var files []string
		for i := range 9 {
			files = append(files, fmt.Sprintf("fn/%d/a/b/c/x.py", i))
		}
		s.write(files...)
		s.sees(files...)
		s.write(files...)
		s.seesOnly(files...)
	})
}

func TestARenamedFolderIsWatchedUnderItsNewName(t *testing.T) {
	bothWays(t, []string{"fn/old/deep/a.py"}, func(t *testing.T, s *session) {
		s.watch(sources, "fn")
		s.move("fn/old", "fn/brand/new")
		s.sees("fn/old/deep/a.py", "fn/brand/new/deep/a.py")
		s.follows("fn/brand/new/deep/a.py")

		s.move("fn/brand", "outside")
		s.sees("fn/brand/new/deep/a.py")
		s.write("outside/new/deep/a.py")
		s.seesOnly()
	})
}

func TestARootThatComesLaterIsWatched(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, s *session) {
		s.watch(sources, "services/api/dist", "services/ready.zip")
		s.write("services/api/dist/a.js", "services/ready.zip")
		s.sees("services/api/dist/a.js", "services/ready.zip")
		s.follows("services/api/dist/a.js")
	})
}

func TestARootIsStillWatchedAfterItIsReplaced(t *testing.T) {
	ways := map[string]func(*session){
		"deleted and made again": func(s *session) { s.remove("a/b/dist") },
		"renamed away":           func(s *session) { s.move("a/b/dist", "a/b/old") },
		"a folder above renamed": func(s *session) { s.move("a", "old") },
	}
	t.Parallel()
	for name, displace := range ways {
		t.Run(name, func(t *testing.T) {
			bothWays(t, []string{"a/b/dist/lib/old.js"}, func(t *testing.T, s *session) {
				s.watch(sources, "a/b/dist")
				displace(s)
				s.write("a/b/dist/lib/new.js")
				s.sees("a/b/dist/lib/old.js", "a/b/dist/lib/new.js")
				s.follows("a/b/dist/lib/new.js")
			})
		})
	}
}

func TestARootOutsideTheWorkspaceSurvivesLosingItsParents(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, s *session) {
		outside := newTree(t, "a/b/lib/x.py")
		s.Watch([]string{outside.path("a/b/lib"), s.path("marks")}, sources)
		for _, change := range []func(){
			func() { outside.remove("a") },
			func() { outside.write("a/b/lib/x.py") },
		} {
			change()
			if b := s.changes(); !covers(b, outside.path("a/b/lib/x.py")) {
				t.Fatalf("x.py is not in %q", b.Paths)
			}
		}
	})
}

func TestPathsAreSpelledAsUnderEachRoot(t *testing.T) {
	bothWays(t, []string{"libs/shared/a.py", "fn/app.py"}, func(t *testing.T, s *session) {
		s.link("fn/shared", "../libs/shared")
		s.link("alias", "libs")
		s.watch(sources, "fn", "fn/shared", "libs", "libs/shared", "alias/shared/a.py")
		s.write("libs/shared/a.py")
		s.seesOnly("alias/shared/a.py", "fn/shared/a.py", "libs/shared/a.py")
	})
}

func TestARootFollowsItsLinkWhenThatIsPointedElsewhere(t *testing.T) {
	bothWays(t, []string{"v1/src/a.py", "v2/src/a.py"}, func(t *testing.T, s *session) {
		s.link("current", "v1")
		s.watch(sources, "current/src")
		s.link("current", "v2")
		s.sees("current/src/a.py")
		s.write("v1/src/b.py", "v2/src/c.py")
		s.seesOnly("current/src/c.py")
	})
}

func TestLinksInsideARootAreNotFollowed(t *testing.T) {
	bothWays(t, []string{"fn/app.py", "libs/a.py"}, func(t *testing.T, s *session) {
		s.link("fn/libs", "../libs")
		s.watch(sources, "fn")
		s.link("fn/self", ".")
		s.write("libs/a.py")
		s.seesOnly("fn/self")
	})
}

func TestARootThatLoopsIsWatchedOnceMended(t *testing.T) {
	bothWays(t, []string{"real/a.py"}, func(t *testing.T, s *session) {
		s.link("ping", "pong")
		s.link("pong", "ping")
		s.watch(sources, "ping")
		s.link("pong", "real")
		s.sees("ping/a.py")
		s.follows("ping/a.py")
	})
}

func TestChangingWhatIsWatchedLosesNothingThatStays(t *testing.T) {
	files := []string{"stays/a.py", "stays/__pycache__/a.pyc", "goes/a.py", "comes/a.py", "comes/quiet.py"}
	bothWays(t, files, func(t *testing.T, s *session) {
		s.watch(sources, "stays", "goes")
		s.write("stays/a.py")
		s.watch(everything, "stays", "comes")
		s.write("goes/a.py", "comes/a.py", "stays/__pycache__/a.pyc")
		b := s.changes()
		for name, want := range map[string]bool{
			"stays/a.py": true, "stays/__pycache__/a.pyc": true, "comes/a.py": true,
			"goes/a.py": false, "comes/quiet.py": false,
		} {
			if got := covers(b, s.path(name)); got != want {
				t.Errorf("%s reported: %t, want %t", name, got, want)
			}
		}
	})
}

func TestAClosedWatcherDoesNothing(t *testing.T) {
	s := newSession(t, false)
	s.must(s.Close())
	s.watch(everything)
	s.Missed()
	if _, open := <-s.Batches(); open || s.Unsettled() {
		t.Error("the watcher still has batches to give")
	}
}

func BenchmarkWatchingTheSame2000RootsAgain(b *testing.B) {
	tr := newTree(b)
	var roots []string
	for i := range 2000 {
		tr.write(fmt.Sprintf("functions/%d/index.js", i))
		roots = append(roots, tr.path(fmt.Sprintf("functions/%d", i)))
	}
	w := New(Options{Repository: tr.dir})
	defer w.Close()
	w.Watch(roots, everything)
	for b.Loop() {
		w.Watch(roots, everything)
	}
}
