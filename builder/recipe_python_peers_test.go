//go:build peers && unix

package builder_test

import (
	"archive/zip"
	"bytes"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// wheel saves a package in wheels. Its module's WORD is its version and tag.
func (r *repo) wheel(name, version, tag string, requires ...string) {
	r.Helper()
	r.wheelWith(name+"/__init__.py", "WORD = '"+version+" "+tag+"'\ndef main(): pass\n", name, version, tag, requires...)
}

// wheelWith saves a package in wheels that holds one file.
func (r *repo) wheelWith(file, content, name, version, tag string, requires ...string) {
	r.Helper()
	info := name + "-" + version + ".dist-info/"
	files := [][2]string{
		{file, content},
		{name + "-" + version + ".data/scripts/" + name + "-tool", "#!python\n"},
		{name + "-" + version + ".data/headers/" + name + ".h", ""},
		{info + "METADATA", "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n"},
		{info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n"},
		{info + "entry_points.txt", "[console_scripts]\n" + name + " = " + name + ":main\n"},
		{info + "RECORD", ""},
	}
	for _, requirement := range requires {
		files[3][1] += "Requires-Dist: " + requirement + "\n"
	}
	for _, file := range files {
		files[len(files)-1][1] += file[0] + ",,\n"
	}
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	for _, file := range files {
		entry, err := writer.Create(file[0])
		r.must(err)
		_, err = io.WriteString(entry, file[1])
		r.must(err)
	}
	r.must(writer.Close())
	r.save("wheels/"+name+"-"+version+"-"+tag+".whl", data.String())
}

const (
	pureWheel = "py3-none-any"
	noIndex   = "--no-index\n--find-links ../wheels\n"
)

// localPackage saves a package in libs/shared whose build, like setuptools',
// writes into its folder. It needs nothing from an index.
func (r *repo) localPackage(tag string) {
	r.saveAll(texts{
		"libs/shared/shared.py": "WORD = 'shared-1'\n",
		"libs/shared/pyproject.toml": `[project]
name = "shared"
version = "1"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
`,
		"libs/shared/backend.py": `import glob, os, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    os.makedirs("shared.egg-info", exist_ok=True)
    name = "shared-1-` + tag + `.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as z:
        files = ["shared.py"] + glob.glob("data/*")
        for file in files:
            z.writestr(file, open(file).read())
        z.writestr("shared-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: shared\nVersion: 1\n")
        z.writestr("shared-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ` + tag + `\n")
        z.writestr("shared-1.dist-info/RECORD", ",,\n".join(files) + ",,\nshared-1.dist-info/METADATA,,\nshared-1.dist-info/WHEEL,,\nshared-1.dist-info/RECORD,,\n")
    return name
`,
	})
}

// useInstaller leaves only python3, and uv if it is asked for, on PATH. It
// returns the count of the installer's calls.
func useInstaller(t *testing.T, name string) (calls func() int) {
	r, bin := &repo{T: t}, t.TempDir()
	calls = r.spyOn(bin, "python3", r.output(".", "python3", "-c", "import sys; print(sys.executable)"))
	if name == "uv" {
		calls = r.spyOn(bin, "uv", "uv")
	}
	t.Setenv("PATH", bin)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", "")
	t.Setenv("PIP_NO_CACHE_DIR", "1")
	t.Setenv("UV_OFFLINE", "1")
	t.Setenv("UV_CACHE_DIR", t.TempDir())
	return calls
}

func withEachInstaller(t *testing.T, test func(t *testing.T, calls func() int)) {
	for _, name := range []string{"pip", "uv"} {
		t.Run(name, func(t *testing.T) { test(t, useInstaller(t, name)) })
	}
}

// callPython unpacks a function and returns what its handler does.
func (r *repo) callPython(artifact *builder.Artifact) string {
	r.Helper()
	layer := ""
	if artifact.Layer != nil {
		layer = filepath.Join(r.unpack(artifact.Layer), "python")
	}
	return r.output(r.unpack(artifact.Code), "python3", "-S", "-c",
		"import sys; sys.path.append(sys.argv[1]); import app; print(app.handler({}, None))", layer)
}

func TestOneWheelGivesOneDigestFromAnyFolderAndInstaller(t *testing.T) {
	digests := map[string]bool{}
	withEachInstaller(t, func(t *testing.T, _ func() int) {
		r := newRepo(t, texts{
			"fn/app.py": `import importlib.metadata as m, greet
def handler(event, context): return greet.WORD, m.version("greet"), len(m.files("greet"))`,
			"fn/requirements.txt": "../wheels/greet-1.0-" + pureWheel + ".whl",
		})
		r.wheel("greet", "1.0", pureWheel)
		r.untouched()
		spec := r.spec("fn", builder.Python{}, pythonLambda)
		artifact := r.build(spec)
		const info = "greet-1.0.dist-info/"
		r.ships(artifact.Code, "app.py", "requirements.txt", "greet/__init__.py", info+"METADATA", info+"WHEEL", info+"RECORD", info+"entry_points.txt")
		r.holds(r.callPython(artifact), "('1.0 py3-none-any', '1.0', 5)")
		r.warns(artifact)
		digests[artifact.Digest()] = true

		if found := builder.Toolchains(t.Context(), spec); len(found) != 1 || found[0].Version == "" || !strings.HasSuffix(t.Name(), found[0].Name) {
			t.Errorf("Toolchains = %v", found)
		}
	})
	if len(digests) != 1 {
		t.Errorf("pip and uv give %d digests", len(digests))
	}
}

func TestPackagesFollowTheLockfileRuntimeAndArchitecture(t *testing.T) {
	withEachInstaller(t, func(t *testing.T, calls func() int) {
		r := newRepo(t, texts{"fn/app.py": "", "fn/requirements.txt": "-r ../lock.txt", "lock.txt": "--no-index\n-f wheels\nnative==1"})
		for _, tag := range []string{
			"cp313-cp313-manylinux_2_28_x86_64", "cp313-cp313-manylinux_2_39_x86_64", "cp313-cp313-macosx_11_0_arm64",
			"cp313-cp313-manylinux2014_aarch64", "cp310-cp310-manylinux1_x86_64", "cp310-cp310-manylinux_2_28_x86_64",
		} {
			r.wheel("native", "1", tag)
		}
		r.wheel("native", "2", pureWheel)
		installed := func(artifact *builder.Artifact) string { return r.text(artifact, "native/__init__.py") }

		spec := r.spec("fn", builder.Python{}, pythonLambda)
		r.holds(installed(r.build(spec)), "cp313-manylinux_2_28_x86_64")
		calls()
		r.holds(r.text(r.edit(spec, "fn/app.py", "edited"), "app.py"), "edited")
		r.restart()
		if r.build(spec); calls() != 0 {
			t.Error("the installer ran, though only source has changed")
		}

		arm, old := spec, spec
		arm.Platform.Architecture, old.Platform.Runtime = "arm64", "python3.10"
		r.holds(installed(r.build(arm)), "cp313-manylinux2014_aarch64")
		r.holds(installed(r.build(old)), "cp310-manylinux1_x86_64")
		r.holds(installed(r.edit(spec, "lock.txt", "--no-index\n-f wheels\nnative==2")), "2 py3")

		r.save("lock.txt", "--no-index\n-f wheels\nnative==3")
		r.fails(spec, "could not install fn/requirements.txt from wheels for Python 3.13 on Linux x86_64", "native==3")
		r.save("lock.txt", "\n\nnative=3")
		r.fails(spec, "lock.txt")
	})
}

func TestUnpinnedPackagesAreNamedEvenWhenAnotherPullsThemIn(t *testing.T) {
	withEachInstaller(t, func(t *testing.T, _ func() int) {
		r := newRepo(t, texts{
			"fn/app.py":           "import top, deep\ndef handler(event, context): return deep.WORD",
			"fn/requirements.txt": noIndex + "Top==1\n",
		})
		r.wheel("top", "1", pureWheel, "deep", `old; python_version < "3.9"`)
		r.wheel("deep", "1", pureWheel)
		platform := pythonLambda
		platform.Runtime = "python3.99"
		spec := r.spec("fn", builder.Python{}, platform)
		spec.DependencyLayer = true
		artifact := r.build(spec)
		r.warns(artifact, "does not pin deep, so")
		if strings.HasSuffix(t.Name(), "pip") {
			r.warns(artifact, "pip chose conditional dependencies for this machine")
		}
		r.ships(artifact.Code, "app.py", "requirements.txt")
		r.holds(r.callPython(artifact), "1 py3")
	})
}

func TestALocalPackageIsInstalledAsACopyAndWatched(t *testing.T) {
	withEachInstaller(t, func(t *testing.T, _ func() int) {
		r := newRepo(t, texts{
			"fn/app.py":           "import shared\ndef handler(event, context): return shared.WORD",
			"fn/requirements.txt": "--no-index\n-e ../libs/shared\n",
		})
		r.localPackage(pureWheel)
		r.untouched()
		spec := r.spec("fn", builder.Python{}, pythonLambda)
		r.warns(r.build(spec))
		r.holds(r.callPython(r.edit(spec, "libs/shared/shared.py", "WORD = 'shared-2'\n")), "shared-2")

		r.localPackage("py3-none-linux_x86_64")
		r.fails(spec, "shared was compiled for this machine")
	})
}

func TestAUVWorkspaceShipsWhatItsLockSays(t *testing.T) {
	useInstaller(t, "uv")
	const project = "[project]\nname = 'fn'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['greet', 'shared'%s]\n" +
		"[dependency-groups]\ndev = ['tester']\n[tool.uv.sources]\nshared = {workspace = true}\n"
	r := newRepo(t, texts{
		"pyproject.toml":    "[tool.uv]\nno-index = true\nfind-links = ['wheels']\n[tool.uv.workspace]\nmembers = ['fn', 'libs/shared']\n",
		"fn/pyproject.toml": strings.Replace(project, "%s", "", 1),
		"fn/app.py":         "import greet, shared\ndef handler(event, context): return greet.WORD, shared.WORD",
		"fn/main.py":        "",
	})
	r.localPackage(pureWheel)
	r.wheel("greet", "1", pureWheel)
	r.wheel("tester", "1", pureWheel)
	r.output(r.root, "uv", "lock")
	r.wheel("greet", "2", pureWheel)
	r.untouched()

	spec := r.spec("fn", builder.Python{}, pythonLambda)
	artifact := r.build(spec)
	r.warns(artifact)
	r.holds(r.callPython(artifact), "('1 py3-none-any', 'shared-1')")
	r.lacks(r.output(r.unpack(artifact.Code), "python3", "-c", "import os; print(os.listdir())"), "tester")
	r.holds(r.callPython(r.edit(spec, "libs/shared/shared.py", "WORD = 'shared-2'\n")), "shared-2")
	r.holds(r.text(r.build(r.spec("fn", builder.Python{}, pythonGoogle)), "requirements.txt"), "greet==1", "./_local/1/shared")

	r.output(r.root, "uv", "lock", "--upgrade")
	r.holds(r.callPython(r.build(spec)), "2 py3")
	r.save("fn/pyproject.toml", strings.Replace(project, "%s", ", 'tester'", 1))
	r.fails(spec, "uv lock")
}

func TestAWheelRebuiltUnderItsOldNameShips(t *testing.T) {
	const (
		wheel = "wheels/greet-1-" + pureWheel + ".whl"
		list  = "fn/requirements.txt"
	)
	for name, c := range map[string]struct {
		installer string
		files     texts
		variable  string
	}{
		"pip, find-links":    {"pip", texts{list: noIndex + "greet==1"}, ""},
		"pip, environment":   {"pip", nil, "PIP_FIND_LINKS"},
		"uv, find-links":     {"uv", texts{list: noIndex + "greet==1"}, ""},
		"uv, by path":        {"uv", texts{list: "../" + wheel}, ""},
		"uv, environment":    {"uv", texts{list: "--no-index\ngreet==1"}, "UV_FIND_LINKS"},
		"uv, uv.toml":        {"uv", texts{"uv.toml": "[pip]\nno-index = true\nfind-links = ['wheels']"}, ""},
		"uv, pyproject.toml": {"uv", texts{"pyproject.toml": "[[tool.uv.index]]\nurl = './wheels'\nformat = 'flat'\ndefault = true"}, ""},
		"uv, local index":    {"uv", texts{list: "-i ../index\ngreet==1", "index/greet/index.html": `<a href="../../` + wheel + `">greet</a>`}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			calls := useInstaller(t, c.installer)
			if c.variable != "" {
				t.Setenv(c.variable, "../wheels")
			}
			r := newRepo(t, texts{"fn/app.py": "", list: "greet==1"})
			r.saveAll(c.files)
			spec := r.spec("fn", builder.Python{}, pythonLambda)
			for _, word := range []string{"first", "second"} {
				r.wheelWith("greet.py", word, "greet", "1", pureWheel)
				r.holds(r.text(r.build(spec), "greet.py"), word)
			}
			if !r.watches(spec, wheel) {
				t.Errorf("%s is not watched", wheel)
			}
			calls()
			if r.build(spec); calls() != 0 {
				t.Error("the installer ran, though nothing has changed")
			}
		})
	}
}

func TestAFolderThatALocalPackageNamesByURLIsAnInput(t *testing.T) {
	withEachInstaller(t, func(t *testing.T, _ func() int) {
		r := newRepo(t, texts{"fn/app.py": "", "fn/requirements.txt": "--no-index\n../libs/top"})
		r.localPackage(pureWheel)
		requirement := "shared @ " + (&url.URL{Scheme: "file", Path: r.path("libs/shared")}).String()
		r.wheel("top", "1", pureWheel, requirement)
		r.saveAll(texts{
			"libs/top/pyproject.toml": "[project]\nname = 'top'\nversion = '1'\ndependencies = ['" + requirement + "']\n" +
				"[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
			"libs/top/backend.py": "import os, shutil\ndef build_wheel(folder, *_, **__):\n" +
				"    return os.path.basename(shutil.copy('" + r.path("wheels/top-1-"+pureWheel+".whl") + "', folder))\n",
		})
		spec := r.spec("fn", builder.Python{}, pythonLambda)
		r.build(spec)
		r.holds(r.text(r.edit(spec, "libs/shared/shared.py", "edited"), "shared.py"), "edited")
	})
}

func TestALocalPackagesSecretsAreHeldBackAndADependencysShip(t *testing.T) {
	withEachInstaller(t, func(t *testing.T, _ func() int) {
		r := newRepo(t, texts{"fn/app.py": "", "fn/requirements.txt": noIndex + "-e ../libs/shared\ntls==1"})
		r.localPackage(pureWheel)
		r.wheelWith("tls/test.pem", privateKey, "tls", "1", pureWheel)
		spec := r.spec("fn", builder.Python{}, pythonLambda)
		clean := r.build(spec)
		r.holds(r.text(clean, "tls/test.pem"), privateKey)

		r.saveAll(texts{"libs/shared/data/prod.env": "A=1", "libs/shared/data/key.pem": privateKey})
		artifact := r.build(spec)
		r.warns(artifact, "held back data/prod.env", "held back data/key.pem")
		same(t, artifact.Digest(), clean.Digest())

		spec.Exclude = []string{"!key.pem"}
		r.holds(r.text(r.build(spec), "data/key.pem"), privateKey)
	})
}
