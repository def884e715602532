package builder_test

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/fnwatch/fnwatch/builder"
)

var (
	pythonLambda = builder.Platform{Cloud: builder.AWS, Runtime: "python3.13", Handler: "app.handler"}
	pythonGoogle = builder.Platform{Cloud: builder.GCP, Runtime: "python313", Handler: "handler"}
)

func TestPythonWithoutDependenciesNeedsNoInstaller(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	r := newRepo(t, texts{"fn/app.py": "pass"})
	spec := r.spec("fn", builder.Python{}, builder.Platform{})
	r.ships(r.build(spec).Code, "app.py")
	r.ships(r.edit(spec, "fn/requirements.txt", "# later\n--no-index\n").Code, "app.py", "requirements.txt")
	r.save("fn/requirements.txt", "six==1.0")
	r.fails(spec, `set "runtime"`)
}

func TestGoogleGetsPythonWithNothingInstalled(t *testing.T) {
	t.Parallel()
	const list = "Flask==3.0.0  # the web\r\nrequests>=2\r\nsix==1.*\r\nlib @ git+https://example.com/lib@main\r\n"
	r := newRepo(t, texts{"fn/main.py": "", "fn/requirements.txt": list})
	artifact := r.build(r.spec("fn", builder.Python{}, pythonGoogle))
	r.ships(artifact.Code, "main.py", "requirements.txt")
	r.holds(r.text(artifact, "requirements.txt"), list)
	r.warns(artifact, "fn/requirements.txt does not pin lib, requests, six, so")
}

func TestGoogleGetsRequirementsThatStandAlone(t *testing.T) {
	t.Setenv("TOKEN", "hunter2-hunter2")
	powershell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("six==1.16.0\r\n")
	r := newRepo(t, texts{
		"fn/main.py": "",
		"fn/requirements.txt": `--extra-index-url https://me:${TOKEN}@example.com/simple
-r ../common.txt
-e ../libs/shared[fast]
six
flask==3.0.0 \
    --hash=sha256:00
`,
		"common.txt":                 "-c pins.txt\n-r fn/requirements.txt\n",
		"pins.txt":                   powershell,
		"libs/shared/pyproject.toml": "",
		"libs/shared/shared.py":      "",
		"libs/shared/build/stale.py": "",
	})
	r.must(err)
	spec := r.spec("fn", builder.Python{}, pythonGoogle)
	artifact := r.build(spec)
	r.ships(artifact.Code, "main.py", "requirements.txt", "requirements-included-1.txt", "requirements-included-2.txt",
		"_local/1/shared/pyproject.toml", "_local/1/shared/shared.py")
	r.holds(r.text(artifact, "requirements.txt"), "${TOKEN}", "\n-r requirements-included-1.txt\n./_local/1/shared[fast]\n", "--hash=sha256:00")
	r.holds(r.text(artifact, "requirements-included-1.txt"), "-c requirements-included-2.txt")
	r.warns(artifact)
	r.holds(r.text(r.edit(spec, "pins.txt", "six==1.17.0"), "requirements-included-2.txt"), "1.17.0")
	r.holds(r.text(r.edit(spec, "libs/shared/shared.py", "edited"), "_local/1/shared/shared.py"), "edited")
}

func TestGoogleGetsAProjectsDependenciesAsRequirements(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"fn/main.py": "", "fn/pyproject.toml": "\ufeff[project]\r\ndependencies = ['six==1.0', 'idna==3.0; os_name == \"posix\"']\r\n"})
	r.holds(r.text(r.build(r.spec("fn", builder.Python{}, pythonGoogle)), "requirements.txt"), "six==1.0\nidna==3.0; os_name == \"posix\"\n")
}

func TestMistakesInPythonDependenciesSayHowToFixThem(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]texts{
		"requirements.txt:2: base.txt does not exist": {"requirements.txt": "six\n-r base.txt"},
		"requirements.txt:1: lib does not exist":      {"requirements.txt": "./lib"},
		"pyproject.toml:2:":                           {"pyproject.toml": "[project]\nname = "},
		"run: poetry lock":                            {"pyproject.toml": "[tool.poetry.dependencies]\nsix = '1'"},
		"run: uv lock":                                {"pyproject.toml": "[tool.uv.sources]\nlib = {path = '../lib'}"},
		"has dynamic dependencies":                    {"pyproject.toml": "[project]\ndynamic = ['dependencies']"},
		"run: pipenv lock":                            {"Pipfile": ""},
	} {
		r := newRepo(t, files)
		r.fails(r.spec(".", builder.Python{}, pythonLambda), want)
	}
}

func TestPythonWithNoListSaysSoAndNamesOneAbove(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{"services/fn/app.py": "pass", "../requirements.txt": "beyond the config"})
	spec := r.spec("services/fn", builder.Python{}, pythonLambda)
	r.warns(r.build(spec), "services/fn has no requirements.txt or pyproject.toml", "add one")
	r.warns(r.edit(spec, "requirements.txt", "six==1.0"), `set "requirements: ../../requirements.txt"`)
	r.warns(r.edit(spec, "services/fn/requirements.txt", ""))
}

func TestALocalPackagesSourcesAreNeverSoughtOnTheIndex(t *testing.T) {
	t.Parallel()
	r := newRepo(t, texts{
		"fn/main.py":          "",
		"libs/pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']\n[tool.uv.sources]\nc = {workspace = true}",
		"libs/a/pyproject.toml": `[project]
name = "a"
dependencies = ["My_B[fast]>=1"]
[tool.uv.sources]
my-b = {path = "../b"}
tester = {path = "../tester"}`,
		"libs/b/pyproject.toml": "[project]\nname = 'my-b'\noptional-dependencies = {fast = ['c'], slow = ['d']}\n[tool.uv.sources]\nd = {path = '../d'}",
		"libs/c/pyproject.toml": "[project]\nname = 'c'\ndependencies = ['a']",
	})
	spec := r.spec("fn", builder.Python{}, pythonGoogle)
	r.save("fn/requirements.txt", "../libs/a")
	r.fails(spec, "libs/a takes my-b from tool.uv.sources", "add ../libs/b to fn/requirements.txt")
	r.save("fn/requirements.txt", "../libs/a\n../libs/b")
	r.fails(spec, "libs/b takes c from tool.uv.sources", "add its folder, its URL, or its name and index")
	r.warns(r.edit(spec, "fn/requirements.txt", "../libs/a\n../libs/b\n-e ../libs/c"))
}
