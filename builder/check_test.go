package builder_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

func TestEmptyPackageIsRefused(t *testing.T) {
	s := newSite(t, tree{"fn/a.js": ""})
	s.refused("empty", "no content")
	s.spec.Exclude = []string{"*"}
	s.refused("empty", "exclude: *")
	s.ok(os.Remove(s.at("fn/a.js")))
	s.refused("empty", "no file")
}

func TestOversizedPackageIsRefusedUnreadWithItsLargestFolders(t *testing.T) {
	s := newSite(t, tree{"fn/a": "x", "fn/models/big": "", "fn/node_modules/@x/y/big": ""})
	s.ok(os.Truncate(s.at("fn/models/big"), 200<<20))
	s.ok(os.Truncate(s.at("fn/node_modules/@x/y/big"), 60<<20))
	s.spec.DependencyLayer = true
	s.refused("260 MiB", "250 MiB", "models/ (200 MiB), node_modules/@x/y/ (60 MiB)")
	same(t, s.cached("*.pack"), nil)
}

func TestSourceWithTooManyFilesIsRefusedUnread(t *testing.T) {
	files := tree{}
	for i := range 450 { // each link multiplies the folder
		files[fmt.Sprint("lib/", i)], files[fmt.Sprint("fn/", i)] = "x", "-> ../lib"
	}
	s := newSite(t, files)
	s.refused(s.spec.Src, "more than 200000 files")
	same(t, s.cached("*.pack"), nil)
}

func TestReadyZipThatLambdaCannotReadIsWarnedOf(t *testing.T) {
	s := newSite(t, nil)
	s.spec.Src = s.foreignZip("app.zip", tree{"bootstrap": "x", "data": "x", "fine": "x"}, map[string]fs.FileMode{"data": 0o600})
	s.warns(s.built(), "from using bootstrap, data;")
}

func TestBootstrapThatCannotStartIsRefused(t *testing.T) {
	elf := func(machine string) string { return "\x7fELF" + string(make([]byte, 14)) + machine + "\x00" }
	s := newSite(t, nil)
	s.spec.Platform = builder.Platform{Cloud: builder.AWS, Runtime: "provided.al2023", Architecture: "arm64"}
	for content, cause := range map[string]string{
		"#!/bin/sh\r\necho\r\n": "CRLF", elf("\x3e"): "built for x86_64", "\xcf\xfa\xed\xfe": "macOS", "MZ": "Windows",
	} {
		s.put(tree{"fn/bootstrap": content})
		s.refused("bootstrap", cause)
	}
	s.warns(s.saved(tree{"fn/bootstrap": elf("\xb7")}))
}

func TestFunctionsShareABuildButNotItsWarnings(t *testing.T) {
	s := newSite(t, tree{"fn/src/index.mjs": "x", "fn/pkg/app.py": "x", "fn/lib/a.jar": "x"})
	code := s.built().Code
	for _, c := range []struct{ runtime, handler, missing string }{
		{"nodejs22.x", "src/index.handler", ""},
		{"nodejs22.x", "index.handler", "index.js"},
		{"python3.12", "pkg.app.handler", ""},
		{"python3.12", "pkg.typo.handler", "pkg/typo.py"},
		{"java21", "a.B::handle", ""},
		{"provided.al2023", "", "bootstrap"},
	} {
		s.spec.Platform.Runtime, s.spec.Platform.Handler = c.runtime, c.handler
		a := s.built()
		same(t, a.Code == code, true)
		if c.missing == "" {
			s.warns(a)
		} else {
			s.warns(a, "no "+c.missing)
		}
	}
}

func TestSourceThatGooglesBuildWouldRejectIsRefused(t *testing.T) {
	for _, c := range []struct {
		runtime string
		files   tree
		cause   string
	}{
		{"python312", tree{"fn/main.py": "x", "fn/requirements.txt": ""}, ""},
		{"python312", tree{"fn/app.py": "x"}, "no main.py"},
		{"nodejs22", tree{"fn/package.json": `{"main": "dist/i.js", "scripts": {"build": "tsc"}}`}, ""},
		{"nodejs22", tree{"fn/package.json": `{"main": "./dist/i.js"}`, "fn/dist/i.js": "x", "fn/.gcloudignore": "dist"}, "left out by .gcloudignore:1: dist"},
		{"nodejs22", tree{"fn/package.json": `{,}`}, "package.json is not valid"},
		{"go123", tree{"fn/go.mod": "module example.com/f", "fn/f.go": "package f"}, ""},
		{"go123", tree{"fn/go.mod": "module example.com/f", "fn/f.go": "package f", "fn/vendor/modules.txt": ""}, "funcframework"},
		{"go123", tree{"fn/go.mod": "module example.com/f", "fn/f.go": "package main"}, "package main"},
	} {
		s := newSite(t, c.files)
		s.spec.Platform = builder.Platform{Cloud: builder.GCP, Runtime: c.runtime}
		if c.cause == "" {
			s.warns(s.built())
		} else {
			s.refused(c.cause)
		}
	}
	s := newSite(t, tree{"fn/app.py": "x"})
	s.spec.Platform = builder.Platform{Cloud: builder.GCP, Runtime: "python312", SourceFile: "app.py"}
	s.warns(s.built(), "no requirements.txt")

	s = newSite(t, tree{"fn/package.json": `{"main": "dist/i.js", "scripts": {"compile": "tsc"}}`})
	s.spec.Platform = builder.Platform{Cloud: builder.GCP, Runtime: "nodejs22", RunScripts: "compile", Native: true}
	s.warns(s.built(), "the local cloud does not run the script")
}

func TestFirstPushSaysWhatItWouldDrop(t *testing.T) {
	s := newSite(t, tree{"fn/main.py": "x", "fn/.env": "x"})
	deployed := &builder.Artifact{Code: s.opened(s.foreignZip("z.zip", tree{
		"app.py": "x", ".env": "x", "key.pem": privateKey, "requests-2.dist-info/METADATA": "x", "notes.txt": "x",
	}, nil))}
	next := s.built()
	secrets := []string{"the held-back file .env", "the held-back file key.pem"}
	same(t, builder.Losses(deployed, next, s.spec, "python3.12", "app.handler"),
		[]string{"the handler's file app.py", secrets[0], secrets[1], "all installed dependencies (Python packages)"})
	same(t, builder.Losses(deployed, deployed, s.spec, "python3.12", "app.handler"), nil)

	s.spec.Recipe, s.spec.Platform.Handler = builder.Command{}, "main.handler"
	same(t, builder.Losses(deployed, next, s.spec, "python3.12", "app.handler"), secrets)
	s.spec.Recipe = builder.Python{} // which has found nothing to install
	same(t, builder.Losses(deployed, next, s.spec, "python3.12", "app.handler"), append(secrets, "all installed dependencies (Python packages)"))
}

func TestZipThatExpandsWithoutEndIsRefused(t *testing.T) {
	s := newSite(t, nil)
	for declared, cause := range map[uint64]string{1 << 40: "more than 2 GiB", 1: "damaged"} {
		var buf bytes.Buffer
		zw := zip.NewWriter(&buf)
		w, err := zw.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: 100, UncompressedSize64: declared})
		s.ok(err)
		_, err = w.Write(make([]byte, 100))
		s.ok(err)
		s.ok(zw.Close())
		_, err = builder.Open(s.put(tree{"bomb.zip": buf.String()})[0], s.spec)
		s.errorHas(err, "bomb.zip", cause)
	}
}

func FuzzOpen(f *testing.F) {
	seeds := newSite(f, tree{"fn/a": prose(1, 200), "fn/l": "-> a"})
	for _, path := range []string{
		seeds.zipOf(seeds.built().Code).Path,
		seeds.foreignZip("z.zip", tree{"../a": "x", "/b": "x", "": "x", "v/pyvenv.cfg": "x", "bootstrap": "#!"}, nil),
	} {
		data, err := os.ReadFile(path)
		seeds.ok(err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := &site{TB: t, dir: t.TempDir(), spec: seeds.spec}
		s.ok(os.WriteFile(s.at("z.zip"), data, 0o600))
		a, err := builder.Open(s.at("z.zip"), s.spec)
		if err != nil {
			return
		}
		for i, e := range a.Entries() {
			if i > 0 && a.Entries()[i-1].Path >= e.Path {
				t.Fatalf("%q is out of order", e.Path)
			}
			if e.Size < 1<<20 {
				files, err := a.ReadFiles(t.Context(), []string{e.Path}, e.Size)
				s.ok(err)
				same(t, int64(len(files[e.Path])), e.Size)
			}
		}
	})
}

func TestWheelsForAnotherPlatformAreRefused(t *testing.T) {
	const module, amd64, arm64 = "fn/_c.cpython-312-linux-gnu.so", "\x3e\x00", "\xb7\x00"
	header := "\x7fELF" + string(make([]byte, 14))
	s := newSite(t, tree{module: header + amd64})
	spec := builder.Spec{Recipe: builder.Python{}, Platform: builder.Platform{Runtime: "python3.12"}}
	check := func(runtime, architecture string) error {
		_, err := builder.Check(t.Context(), s.built(), spec, builder.Platform{Runtime: runtime, Architecture: architecture})
		return err
	}
	s.ok(check("python3.12", "x86_64"))
	s.errorHas(check("python3.12", "arm64"), "built for x86_64", "architecture:")
	s.errorHas(check("python3.13", "x86_64"), "built for Python 3.12")
	spec.Platform.Architecture = "arm64" // so the module is a stray, and no choice of the recipe's
	s.ok(check("python3.12", "arm64"))
	s.put(tree{"fn/arm/_c.abi3.so": header + arm64})
	s.ok(check("python3.13", "arm64"))
}
