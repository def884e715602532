//go:build peers && unix

package builder_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/fnwatch/fnwatch/builder"
)

// lockAsPipenv writes the lock that "pipenv lock" would. That command itself makes a
// virtual environment, for which it may download from the public index.
func (r *repo) lockAsPipenv(index string) {
	sources := `"sources":[{"name":"own","url":"` + index + `","verify_ssl":false}]`
	pipfile := sha256.Sum256([]byte(`{"_meta":{"requires":{},` + sources + `},"default":{"left":"*"},"develop":{"lint":"*"}}`))
	locked := func(name string) string {
		wheel, err := os.ReadFile(r.path("index/" + name + "/" + name + "-1.0-" + pureWheel + ".whl"))
		r.must(err)
		return fmt.Sprintf(`%q: {"version": "==1.0", "hashes": ["sha256:%x"]}`, name, sha256.Sum256(wheel))
	}
	r.save("fn/Pipfile.lock", fmt.Sprintf(`{"_meta": {"hash": {"sha256": "%x"}, "pipfile-spec": 6, "requires": {}, %s}, "default": {%s, %s}, "develop": {%s}}`,
		pipfile, sources, locked("left"), locked("right"), locked("lint")))
}

// The index on loopback gains a newer version after the lock is made, which must not ship.
func TestPoetryAndPipenvProjectsInstallAsLocked(t *testing.T) {
	for tool, c := range map[string]struct {
		file string
		text func(index, more string) string
	}{
		"poetry": {"pyproject.toml", func(index, more string) string {
			return "[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = 'own'\nurl = '" + index + "'\n" +
				"[tool.poetry.group.dev.dependencies]\nlint = '*'\n[tool.poetry.dependencies]\npython = '^3.9'\nleft = '*'\n" + more
		}},
		"pipenv": {"Pipfile", func(index, more string) string {
			return "[[source]]\nname = 'own'\nverify_ssl = false\nurl = '" + index + "'\n[dev-packages]\nlint = '*'\n[packages]\nleft = '*'\n" + more
		}},
	} {
		t.Run(tool, func(t *testing.T) {
			r := newRepo(t, texts{"fn/app.py": "import left, right\ndef handler(e, c): return left.WORD + right.WORD\n"})
			for _, variable := range []string{"POETRY_CACHE_DIR", "PIPENV_CACHE_DIR", "WORKON_HOME", "UV_CACHE_DIR"} {
				t.Setenv(variable, t.TempDir())
			}
			t.Setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
			publish := func(name, version string, requires ...string) {
				r.wheel(name, version, pureWheel, requires...)
				file := name + "-" + version + "-" + pureWheel + ".whl"
				r.must(os.MkdirAll(r.path("index/"+name), 0o755))
				r.must(os.Rename(r.path("wheels/"+file), r.path("index/"+name+"/"+file)))
			}
			publish("left", "1.0", "right")
			publish("right", "1.0")
			publish("lint", "1.0")
			index := httptest.NewServer(http.FileServer(http.Dir(r.path("index"))))
			defer index.Close()
			r.save("fn/"+c.file, c.text(index.URL, ""))
			if tool == "pipenv" {
				r.save("fn/pyproject.toml", "[tool.black]\n")
				r.lockAsPipenv(index.URL)
			} else {
				r.output(r.path("fn"), tool, "lock")
			}
			publish("right", "2.0")

			spec := r.spec("fn", builder.Python{}, builder.Platform{Runtime: "python3.12", Handler: "app.handler"})
			artifact := r.build(spec)
			r.warns(artifact)
			dir := r.unpack(artifact.Code)
			r.holds(r.output(dir, "python3", "-c", "import app; print(app.handler(0, 0))"), "1.0 "+pureWheel+"1.0")
			r.lacks(r.output(dir, "ls"), "lint")

			r.save("fn/"+c.file, c.text(index.URL, "right = '*'\n"))
			r.fails(spec, "reading fn/", ".lock failed")
		})
	}
}
