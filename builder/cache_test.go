package builder_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"pgregory.net/rapid"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/builder/internal/disk"
)

// settle waits until the cache would trust a file's stamp.
func (s *site) settle(name string) {
	info, err := disk.Lstat(s.at(name))
	s.ok(err)
	for tick := time.Tick(5 * time.Millisecond); !info.Stamp.Settled(time.Now()); {
		<-tick
	}
}

func TestSameSizeEditWithItsTimePutBackShips(t *testing.T) {
	s := newSite(t, tree{"fn/a": "v0"})
	info, err := os.Stat(s.at("fn/a"))
	s.ok(err)
	s.settle("fn/a")
	for i := range 20 { // after the first, within a tick of the last build
		s.built()
		if i%2 == 0 {
			s.restart()
		}
		content := fmt.Sprint("v", (i+1)%10)
		s.ok(os.Chtimes(s.put(tree{"fn/a": content})[0], info.ModTime(), info.ModTime()))
		same(t, s.unzipped(s.built().Code), tree{"a": content})
	}
}

func TestUnchangedBuildWritesNothing(t *testing.T) {
	s := newSite(t, tree{"fn/a": prose(1, 900)})
	s.settle("fn/a")
	want := s.built().Digest()
	stamps := func() (all []disk.Info) {
		for _, path := range s.cached("*") {
			info, err := disk.Lstat(path)
			s.ok(err)
			all = append(all, info)
		}
		return all
	}
	before := stamps()
	same(t, len(before), 2) // the index and the pack, and no zip
	s.restart()
	same(t, s.built().Digest(), want)
	s.restart()
	same(t, stamps(), before)
}

func TestRebuildEqualsAColdBuild(t *testing.T) {
	t.Parallel()
	names := []string{"fn/a", "fn/a.js", "fn/d", "fn/d/a", "fn/d/e/f", "fn/d-e", "fn/node_modules/m", "fn/d/pyvenv.cfg", "lib/a", "lib/d/a"}
	name := rapid.SampledFrom(names)
	content := rapid.SampledFrom([]string{
		"", "1", "2", "#!/bin/sh", prose(1, 300), prose(2, 3000), prose(3, 3000), privateKey,
		"-> a", "-> d", "-> ../lib", "-> ../lib/a", "-> ../fn/d",
	})
	rapid.Check(t, func(rt *rapid.T) {
		s := newSite(propertyT{t, rt}, tree{"fn/keep": "x", "lib/a": "x"})
		s.spec.DependencyLayer = rapid.Bool().Draw(rt, "layer")
		_, _ = s.b.Build(t.Context(), s.spec)
		for range rapid.IntRange(1, 6).Draw(rt, "steps") {
			// An edit that the tree's shape does not allow just fails.
			path := s.at(name.Draw(rt, "name"))
			changed := []string{path}
			switch rapid.IntRange(0, 7).Draw(rt, "edit") {
			case 0:
				os.RemoveAll(path)
			case 1:
				changed = append(changed, s.at(name.Draw(rt, "to")))
				_ = os.Rename(path, changed[1])
			case 2:
				changed = s.put(tree{"fn/.fnwatchignore": rapid.SampledFrom([]string{"", "a", "d/"}).Draw(rt, "rule")})
			default:
				if os.MkdirAll(filepath.Dir(path), 0o755) != nil {
					continue
				}
				os.RemoveAll(path)
				if c := content.Draw(rt, "content"); strings.HasPrefix(c, "-> ") {
					_ = os.Symlink(c[3:], path)
				} else {
					_ = os.WriteFile(path, []byte(c), 0o644)
				}
			}
			// Only a file that has lain still is carried over from one build to the next.
			if _, err := os.Lstat(path); err == nil && rapid.IntRange(0, 5).Draw(rt, "pause") == 5 {
				s.settle(disk.Below(s.at(""), path))
			}
			// A watcher reports only what the inputs say they use.
			inputs := s.b.Inputs(s.spec)
			changed = slices.DeleteFunc(changed, func(p string) bool { return !inputs.Uses(p, false) })
			got, err := s.b.Rebuild(t.Context(), s.spec, changed)
			cold := builder.New(t.TempDir())
			want, coldErr := cold.Build(t.Context(), s.spec)
			same(s, err == nil, coldErr == nil)
			if err == nil {
				same(s, got.Digest(), want.Digest())
				same(s, got.Warnings, want.Warnings)
				same(s, s.zipOf(got.Code).SHA256, s.zipOf(want.Code).SHA256)
			}
			s.ok(cold.Close())
		}
	})
}

func TestASaveJudgesAgainWhatItCanAffectInOtherFolders(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, saved tree }{
		"an installer's record no longer has a key": {
			tree{"fn/lib/test.pem": privateKey, "fn/lib/.env": "A=1", "fn/lib.dist-info/RECORD": "lib/test.pem,\nlib/.env,\n"},
			tree{"fn/lib.dist-info/RECORD": ""},
		},
		"git now ignores a list of settings": {tree{"fn/etc/secrets.json": "{}"}, tree{".gitignore": "secrets.json", "fn/a": "2"}},
		"an edit keeps the warnings":         {tree{"fn/lib/cafe\u0301": "1", "fn/lib/.env": "A=1"}, tree{"fn/a": "2"}},
		"a link's target is held back":       {tree{"fn/bin/link": "-> ../lib/key", "fn/lib/key": "1"}, tree{"fn/lib/key": privateKey}},
		"a folder is included twice":         {nil, tree{"shared/a": "2"}},
		"the pack is mostly stale":           {tree{"fn/lib/kept": prose(1, 300), "fn/a": prose(2, 90000)}, tree{"fn/a": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, tree{"fn/a": "1", "shared/a": "1"})
			s.spec.Include = slices.Repeat([]builder.Include{{From: s.at("shared"), To: "shared"}}, 2)
			s.settle("shared/a")
			s.put(c.before)
			for name := range c.before {
				s.settle(name)
			}
			s.built()
			for _, edit := range []tree{c.saved, {"fn/a": "3"}} {
				got, want := s.saved(edit), s.cold()
				same(t, s.zipOf(got.Code).SHA256, s.zipOf(want.Code).SHA256)
				same(t, got.Warnings, want.Warnings)
				same(t, got.LeftOut, want.LeftOut)
			}
		})
	}
}

func TestLayerSavingIsWhatALayerTakesOutOfTheZip(t *testing.T) {
	t.Parallel()
	s := newSite(t, tree{"fn/index.js": "1", "fn/node_modules/m/a.js": prose(1, 9000), "fn/node_modules.txt": "own", "fn/z.js": "own"})
	first := s.built()
	edited := s.saved(tree{"fn/index.js": "2"})
	whole := s.zipOf(edited.Code).Size
	s.spec.DependencyLayer = true
	layered := s.built()
	same(t, edited.LayerSaving(first), whole-s.zipOf(layered.Code).Size)
	same(t, layered.LayerSaving(layered), 0)

	s.spec.DependencyLayer = false
	same(t, s.saved(tree{"fn/node_modules/m/a.js": "upgraded"}).LayerSaving(edited), 0)
}

// propertyT sends failures to rapid, which shrinks them.
type propertyT struct {
	testing.TB
	rapid *rapid.T
}

func (p propertyT) Fatal(args ...any)                 { p.rapid.Fatal(args...) }
func (p propertyT) Fatalf(format string, args ...any) { p.rapid.Fatalf(format, args...) }

func TestDamagedCacheNeverReachesAZip(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"cut":     func(b []byte) []byte { return b[:len(b)/2] },
		"flipped": func(b []byte) []byte { b[len(b)/2] ^= 1; return b },
	}
	for _, pattern := range []string{"index", "*.pack", "zips/*.zip"} {
		for how, damage := range damages {
			t.Run(pattern+" "+how, func(t *testing.T) {
				s := newSite(t, tree{"fn/a": prose(1, 9000), "fn/b": prose(2, 1<<20+1), "fn/c": "c"})
				s.settle("fn/c")
				s.zipOf(s.built().Code)
				s.restart()
				path := s.cached(pattern)[0]
				data, err := os.ReadFile(path)
				s.ok(err)
				s.ok(os.WriteFile(path, damage(data), 0o600))
				for _, edit := range []tree{nil, {"fn/c": "d"}, {"fn/c": "e"}} {
					s.put(edit)
					same(t, s.zipOf(s.built().Code).SHA256, s.zipOf(s.cold().Code).SHA256)
				}
			})
		}
	}
}

func TestDeletingTheCacheUnderDevLosesNothing(t *testing.T) {
	s := newSite(t, tree{"fn/a": "1", "fn/b": "1"})
	first := s.built()
	s.zipOf(first.Code)
	s.ok(os.RemoveAll(s.at(".fnwatch")))
	same(t, s.unzipped(s.saved(tree{"fn/a": "2"}).Code), tree{"a": "2", "b": "1"})
	same(t, s.unzipped(first.Code), tree{"a": "1", "b": "1"})
}

func TestDamagedCopyOfAnEditedFileIsAnErrorAndThenMended(t *testing.T) {
	s := newSite(t, tree{"fn/a": "old"})
	old := s.built()
	s.put(tree{"fn/a": "new"})
	s.ok(os.Truncate(s.cached("*.pack")[0], 0))
	_, err := old.Code.Zip(t.Context())
	s.errorHas(err, s.at("fn/a"), "build again")
	same(t, s.unzipped(s.built().Code), tree{"a": "new"})
}

func TestUnusableCacheIsNamed(t *testing.T) {
	newSite(t, tree{"fn/a": "x", ".fnwatch": "a file"}).refused("cannot use the build cache", ".fnwatch")
}

func TestDigestDescribesTheZipWhileFilesAreRewritten(t *testing.T) {
	s := newSite(t, tree{"fn/keep": "x"})
	versions := []string{prose(1, 1<<20+500), prose(2, 9000), prose(3, 1<<20+500), ""}
	ctx, stop := context.WithCancel(t.Context())
	var writer, builders sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_ = os.WriteFile(s.at("fn/busy"), []byte(versions[i%len(versions)]), 0o644)
		}
	})
	artifacts := make(chan *builder.Artifact, 24)
	for _, b := range []*builder.Builder{s.b, s.b, s.process()} {
		builders.Go(func() {
			for range cap(artifacts) / 3 {
				a, err := b.Build(ctx, s.spec)
				if err != nil {
					t.Error(err)
					return
				}
				artifacts <- a
			}
		})
	}
	builders.Wait()
	stop()
	writer.Wait()
	close(artifacts)
	for a := range artifacts {
		files := s.unzipped(a.Code)
		for _, e := range a.Code.Entries() {
			same(t, sha256.Sum256([]byte(files[e.Path])), e.SHA256)
		}
	}
	same(t, s.built().Digest(), s.cold().Digest())
}

func TestZipOutlivesLaterBuildsAndTheCacheStaysBounded(t *testing.T) {
	s := newSite(t, tree{"fn/a": "first"})
	uploading := s.built().Code
	path := s.zipOf(uploading).Path
	s.b = s.process()
	noise := make([]byte, 0, 512<<10)
	for sum := sha256.Sum256(nil); len(noise) < cap(noise); sum = sha256.Sum256(sum[:]) {
		noise = append(noise, sum[:]...)
	}
	for i := range 40 {
		s.zipOf(s.saved(tree{"fn/a": fmt.Sprint(i, string(noise))}).Code)
		runtime.GC() // which releases the zips that nobody holds
	}
	_, err := os.Stat(path)
	s.ok(err)
	runtime.KeepAlive(uploading)

	var size int64
	s.ok(filepath.Walk(s.at(".fnwatch"), func(path string, info os.FileInfo, err error) error {
		if size += info.Size(); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v, so it is not private", path, info.Mode())
		}
		return err
	}))
	if size > 10<<20 {
		t.Errorf("the cache holds %d bytes after 20 MB of saves", size)
	}
}

func TestCacheOfAnOldConfigIsRemoved(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x"})
	s.built()
	s.restart()
	longAgo := time.Now().AddDate(0, -1, 0)
	s.ok(os.Chtimes(filepath.Dir(s.cached("index")[0]), longAgo, longAgo))
	s.spec.Exclude = []string{"b"}
	s.built()
	same(t, len(s.cached("index")), 1)
}

func TestSaveDuringACancelledBuildIsNotLost(t *testing.T) {
	s := newSite(t, tree{"fn/a": "1"})
	s.built()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.b.Rebuild(ctx, s.spec, s.put(tree{"fn/a": "2"})); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	same(t, s.unzipped(s.saved(nil).Code), tree{"a": "2"})
}

func TestABuildGoesRoundASuspendedOneOfTheSameSource(t *testing.T) {
	s := newSite(t, tree{"fn/a": "old"})
	s.built()
	locks, err := filepath.Glob(s.at(".fnwatch/cache/locks/*"))
	s.ok(err)
	suspended := flock.New(locks[0])
	s.ok(errors.Join(suspended.Lock(), os.Chtimes(locks[0], time.Time{}, time.Now().Add(-time.Minute))))
	defer suspended.Close()

	s.put(tree{"fn/a": "new"})
	same(t, s.unzipped(s.built().Code), tree{"a": "new"})
}
