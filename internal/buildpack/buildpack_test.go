package buildpack_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fnwatch/fnwatch/internal/buildpack"
)

func TestOnlyWhatIsSureToFailIsRefused(t *testing.T) {
	type texts = map[string]string
	const (
		module    = "module example.com/f"
		passes    = "{[] } <nil>"
		scripts   = "GOOGLE_NODE_RUN_SCRIPTS"
		vendoring = "GOOGLE_VENDOR_NPM_DEPENDENCIES"
		entry     = "GOOGLE_FUNCTION_SOURCE"
	)
	script := func(name string) texts {
		return texts{"package.json": `{"main": "dist/a.js", "scripts": {"` + name + `": "tsc"}}`}
	}
	for _, c := range []struct {
		runtime    string
		files, env texts
		want       string
	}{
		{"nodejs22", texts{"index.js": ""}, nil, "no package.json, which Google's nodejs22 build expects] } <nil>"},
		{"nodejs22", texts{"package.json": "{", "index.js": ""}, nil, "package.json is not valid"},
		{"nodejs22", texts{"package.json": "\ufeff{}", "function.js": ""}, nil, "save it without one] } <nil>"},
		{"nodejs22", texts{"package.json": "{}"}, nil, `name the entry file as "main"`},
		{"nodejs22", texts{"package.json": "{}", "app.js": ""}, texts{entry: "app.js"}, "fails Google's build of a Node function"},
		{"nodejs22", texts{"package.json": `{"main": "./dist/a.js"}`, "dist/a.js": ""}, nil, passes},
		{"nodejs22", texts{"package.json": `{"main": "dist/a.js"}`, "index.js": ""}, nil, "has no dist/a.js"},
		{"nodejs22", texts{"package.json": `{"main": "app"}`, "app.js": ""}, nil, "with its extension"},
		{"nodejs22", script("build"), nil, "{[] dist/a.js} <nil>"},
		{"nodejs22", script("postinstall"), texts{scripts: ""}, "{[] dist/a.js} <nil>"},
		{"nodejs22", script("compile"), texts{scripts: "lint, compile"}, "{[] dist/a.js} <nil>"},
		{"nodejs22", script("build"), texts{scripts: ""}, "has no dist/a.js"},
		{"nodejs22", texts{"package.json": "{}", "index.js": "", "pnpm-lock.yaml": ""}, nil, "add it to the dependencies"},
		{"nodejs22", texts{"package.json": `{"dependencies": {"a": "1"}}`, "index.js": ""}, texts{vendoring: "true"}, "has no node_modules"},
		{"nodejs22", texts{"package.json": `{"dependencies": {"a": "1"}}`, "index.js": "", "yarn.lock": ""}, texts{vendoring: "true"}, passes},
		{"python312", texts{"src/main.py": "", "requirements.txt": ""}, nil, "as GOOGLE_FUNCTION_SOURCE"},
		{"python312", texts{"app.py": ""}, texts{entry: "app.py"}, "build expects] } <nil>"},
		{"python312", texts{"main.py": "", "pyproject.toml": "[project]"}, nil, "does not add functions-framework"},
		{"python312", texts{"main.py": "", "pyproject.toml": `dependencies = ["Functions_Framework"]`}, nil, passes},
		{"go122", texts{"go.mod": module, "f.go": "package f"}, nil, passes},
		{"go122", texts{"f.go": "package f"}, nil, `has no go.mod, which Google's build needs; add it, or correct "src"`},
		{"go122", texts{"go.mod": "module f", "f.go": "package f"}, nil, "needs a dot"},
		{"go122", texts{"go.mod": module, "f.go": "package main"}, nil, "cannot import"},
		{"go122", texts{"go.mod": module, "f.go": "package f", "f_test.go": "package f_test"}, nil, "f.go and f_test.go"},
		{"go122", texts{"go.mod": module, "f.go": "package f", "vendor/modules.txt": ""}, nil, "funcframework"},
		{"java21", texts{"f.jar": ""}, nil, passes},
		{"java21", texts{"build.gradle.kts": ""}, nil, "build expects] } <nil>"},
		{"ruby33", texts{"app.rb": "", "Gemfile": ""}, nil, "has no Gemfile.lock"},
		{"ruby33", texts{"f.rb": "", "gems.rb": "", "gems.locked": ""}, texts{entry: "f.rb"}, passes},
		{"php83", texts{"f.php": "", "composer.json": "{}"}, texts{entry: "f.php"}, passes},
	} {
		source := fstest.MapFS{}
		for name, content := range c.files {
			source[name] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := fmt.Sprint(buildpack.Check(buildpack.FS(source), c.runtime, buildpack.EnvOf(c.env))); !strings.Contains(got, c.want) {
			t.Errorf("%s with %q and %q: got %s, want %s", c.runtime, c.files, c.env, got, c.want)
		}
	}
}
