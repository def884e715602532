package buildpack_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google/buildpack"
)

func TestBuildNamesWhatTheSourceLacks(t *testing.T) {
	type files map[string]string
	const module, passes = "module example.com/f", "<nil>"
	for _, tc := range []struct {
		runtime string
		files   files
		want    string
	}{
		{"nodejs22", files{"index.js": ""}, "package.json does not exist"},
		{"nodejs22", files{"package.json": "{", "index.js": ""}, "reading package.json"},
		{"nodejs22", files{"package.json": `{"main": "dist/a.js"}`, "index.js": ""}, "dist/a.js does not exist"},
		{"nodejs22", files{"package.json": "\ufeff" + `{"main": "./dist/a.js"}`, "dist/a.js": ""}, passes},
		{"python312", files{"src/main.py": "", "requirements.txt": ""}, "main.py does not exist"},
		{"python312", files{"main.py": ""}, "requirements.txt or pyproject.toml"},
		{"go122", files{"go.mod": module, "f.go": "package f"}, passes},
		{"go122", files{"go.mod": "module f", "f.go": "package f"}, "must have a dot"},
		{"go122", files{"go.mod": module, "f.go": "package main"}, "importable"},
		{"go122", files{"go.mod": module, "f.go": "package f", "f_test.go": "package f_test"}, "exactly one"},
		{"go122", files{"go.mod": module, "f.go": "package f", "vendor/modules.txt": ""}, "funcframework"},
		{"java21", files{"f.jar": ""}, passes},
		{"java21", files{"f.jar": "", "g.jar": ""}, "pom.xml"},
		{"ruby33", files{"app.rb": ""}, "Gemfile"},
	} {
		source := fstest.MapFS{}
		for name, content := range tc.files {
			source[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
		}
		if got := fmt.Sprint(buildpack.Check(source, tc.runtime, nil)); !strings.Contains(got, tc.want) {
			t.Errorf("%s with %q: got %s, want %s", tc.runtime, tc.files, got, tc.want)
		}
	}
}
