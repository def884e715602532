package builder_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// prose returns n bytes of compressible text that depend only on seed.
func prose(seed uint64, n int) string {
	random := rand.NewPCG(seed, 0)
	words := strings.Fields("const let return function if else await export import from { } ( ) ; \n = => value error result")
	var b strings.Builder
	for b.Len() < n {
		r := random.Uint64()
		if b.WriteString(words[r%uint64(len(words))] + " "); r>>60 == 0 {
			fmt.Fprintf(&b, "name%d ", r>>8%1000)
		}
	}
	return b.String()[:n]
}

func goldenTree() tree {
	return tree{
		"fn/bootstrap":       "start\n",
		"fn/a-b.js":          prose(1, 5000),
		"fn/a/b.js":          prose(2, 70_000),
		"fn/a/empty":         "",
		"fn/bin/tool":        "#!/bin/sh\n",
		"fn/large.txt":       prose(3, 2<<20+17),
		"fn/whole-chunk.txt": prose(4, 1<<20),
		"fn/link.js":         "-> a/b.js",
		"fn/naïve café.txt":  "line\r\n",
	}
}

func TestDigestAndZipNeverChange(t *testing.T) {
	files := goldenTree()
	s := newSite(t, files)
	a := s.built()

	manifest := "fnwatch-tree-v1\n"
	want := tree{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode := map[string]string{"fn/bootstrap": "755", "fn/bin/tool": "755", "fn/link.js": "link"}[name]
		if mode == "" {
			mode = "644"
		}
		manifest += fmt.Sprintf("%s %x %s\x00", mode, sha256.Sum256([]byte(strings.TrimPrefix(files[name], "-> "))), name[3:])
		want[name[3:]] = files[name]
	}
	same(t, a.Digest(), fmt.Sprintf("%x", sha256.Sum256([]byte(manifest))))
	same(t, s.unzipped(a.Code), want)
	same(t, []string{a.Digest(), s.zipOf(a.Code).SHA256}, []string{"80faae3aace8bcfce0d0ebb89d7c1a3d6f234d6924defccec8626c83be7a5d71", "hPh4vYFfM2/kzN9IIFZq2cMywj/mFVMjHQ3dqii1FbU="})
}

func TestLayeredDigestNeverChanges(t *testing.T) {
	same(t, builder.Combine("aa", ""), "aa")
	same(t, builder.Combine("aa", "bb"), fmt.Sprintf("%x", sha256.Sum256([]byte("fnwatch-layered-v1\naa\nbb\n"))))
}

func TestTimesOrderZoneAndModesAreNoChange(t *testing.T) {
	files := tree{"fn/a.js": prose(1, 900), "fn/lib/b.js": "b", "fn/z.js": "z"}
	first := newSite(t, files)
	want := first.built()

	t.Setenv("TZ", "Pacific/Kiritimati")
	s := newSite(t, nil)
	for i, name := range []string{"fn/z.js", "fn/lib/b.js", "fn/a.js"} {
		path := s.put(tree{name: files[name]})[0]
		s.ok(os.Chmod(path, []fs.FileMode{0o600, 0o664, 0o777}[i]))
		s.ok(os.Chtimes(path, time.Unix(1, 0), time.Date(2049, 1, i, 0, 0, 0, 0, time.UTC)))
	}
	got := s.built()
	same(t, got.Digest(), want.Digest())
	same(t, s.zipOf(got.Code).SHA256, first.zipOf(want.Code).SHA256)
}

func TestModeComesFromContentAndPatterns(t *testing.T) {
	s := newSite(t, tree{
		"fn/bootstrap": "x", "fn/elf": "\x7fELF", "fn/plain": "x", "fn/script": "#!/bin/sh",
		"fn/sub/bootstrap": "x", "fn/tools/deep/run": "x",
	})
	s.spec.Executable = []string{"tools/*"}
	var modes []builder.Mode
	for _, e := range s.built().Code.Entries() {
		modes = append(modes, e.Mode)
	}
	same(t, modes, []builder.Mode{"755", "755", "644", "755", "644", "755"})
}

func TestLineEndingsAreAChangeThatDiffCanShow(t *testing.T) {
	s := newSite(t, tree{"fn/app.py": "a\nb\n", "fn/big": prose(1, 100), "fn/old": "x"})
	before := s.built()
	s.ok(os.Remove(s.at("fn/old")))
	s.put(tree{"fn/app.py": "a\r\nb\r\n", "fn/new": "x"})
	after := s.built()
	same(t, builder.Compare(before.Code, after.Code), builder.Changes{Added: []string{"new"}, Changed: []string{"app.py"}, Removed: []string{"old"}})

	for _, old := range []*builder.Archive{before.Code, s.opened(s.zipOf(before.Code).Path)} {
		got, err := old.ReadFiles(t.Context(), []string{"app.py", "big", "new"}, 50)
		s.ok(err)
		same(t, got, map[string][]byte{"app.py": []byte("a\nb\n")})
	}
}

func TestAnotherToolsZipOfTheSameFilesIsUnchanged(t *testing.T) {
	s := newSite(t, tree{"fn/app.py": prose(1, 900), "fn/run.sh": "#!/bin/sh\n"})
	deployed := s.foreignZip("deployed.zip", tree{
		"./app.py": prose(1, 900), "run.sh": "#!/bin/sh\n",
		"__pycache__/app.pyc": "x", ".git/HEAD": "x", "lib/.DS_Store": "x", "env/pyvenv.cfg": "x", "env/lib/a.py": "x",
	}, nil)
	opened := s.opened(deployed)
	same(t, opened.Digest(), s.built().Digest())
	same(t, s.zipOf(opened).Path, deployed)
}

func TestDeployedFilesThatWeExcludeOrHoldBackStillCount(t *testing.T) {
	s := newSite(t, nil)
	s.spec.Exclude = []string{"*.md", "!__pycache__"}
	opened := s.opened(s.foreignZip("z.zip", tree{".env": "x", "README.md": "x", "__pycache__/a.pyc": "x"}, nil))
	s.ships(opened, ".env", "README.md", "__pycache__/a.pyc")
}

func TestZipThatCannotWorkDiffersFromOneThatCan(t *testing.T) {
	files := tree{"bootstrap": "#!/bin/sh\n", "bin/tool": "x", "data": "x"}
	s := newSite(t, tree{"fn/bootstrap": "#!/bin/sh\n", "fn/bin/tool": "x", "fn/data": "x"})
	s.spec.Executable = []string{"bin/*"}
	working := map[string]fs.FileMode{"bootstrap": 0o755, "bin/tool": 0o775, "data": 0o777}
	built := s.built().Code
	same(t, s.opened(s.foreignZip("z.zip", files, working)).Digest(), built.Digest())
	for name, mode := range map[string]fs.FileMode{"bootstrap": 0o644, "bin/tool": 0o744, "data": 0o600} {
		broken := maps.Clone(working)
		broken[name] = mode
		same(t, builder.Compare(s.opened(s.foreignZip("z.zip", files, broken)), built).Changed, []string{name})
	}
}

func TestOurZipReadsBackTheSameUnderAnyConfig(t *testing.T) {
	s := newSite(t, tree{"fn/a.js": "a", "fn/tool": "x", "fn/l": "-> a.js", "fn/.git/HEAD": "x", "fn/node_modules/m/i.js": "m"})
	s.spec.Exclude, s.spec.Executable, s.spec.DependencyLayer = []string{"!.git"}, []string{"tool"}, true
	a := s.built()
	s.spec.Exclude, s.spec.Executable, s.spec.Platform.Cloud = nil, []string{"a.js"}, builder.GCP
	for _, archive := range []*builder.Archive{a.Code, a.Layer} {
		same(t, s.opened(s.zipOf(archive).Path).Entries(), archive.Entries())
	}
}

func TestReadyZipShipsAsItIsAndRezippingIsNoChange(t *testing.T) {
	files := tree{"a.js": "a", "b.js": "b", "__pycache__/x.pyc": "1", ".env": "K=v"}
	s := newSite(t, nil)
	s.spec.Src = s.foreignZip("app.jar", files, nil)
	original, err := os.ReadFile(s.spec.Src)
	s.ok(err)
	a := s.built()
	s.warns(a, ".env")
	s.watches(true, "app.jar")

	s.foreignZip("app.jar", files, map[string]fs.FileMode{"a.js": 0o755})
	same(t, s.built().Digest(), a.Digest())
	uploaded, err := os.ReadFile(s.zipOf(a.Code).Path)
	s.ok(err)
	same(t, uploaded, original)
	same(t, s.opened(s.zipOf(a.Code).Path).Digest(), a.Digest())

	files["__pycache__/x.pyc"] = "2"
	s.foreignZip("app.jar", files, nil)
	differ(t, s.built().Digest(), a.Digest())

	s.put(tree{"app.jar": string(original[:len(original)/2])})
	s.refused("app.jar", "not a complete zip")
}

func TestReadyZipWithIncludesIsRepacked(t *testing.T) {
	s := newSite(t, tree{"conf/a.json": "{}"})
	s.spec.Src = s.foreignZip("app.zip", tree{"lib/a.js": "a"}, nil)
	s.spec.Include = []builder.Include{{From: s.at("conf"), To: "conf"}}
	same(t, s.unzipped(s.built().Code), tree{"conf/a.json": "{}", "lib/a.js": "a"})

	s.foreignZip("app.zip", tree{"../escape": "x"}, nil)
	s.refused("../escape", "outside the package")
}
