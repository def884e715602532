// Package buildpack tells whether Google's buildpacks would find what they
// need in a function's source. It checks layout and compiles nothing.
package buildpack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Language returns the language of a runtime: "nodejs" for "nodejs22".
func Language(runtime string) string { return strings.TrimRight(runtime, "0123456789") }

// Check returns the reason why building source would fail. env holds the
// build's environment variables.
func Check(source fs.FS, runtime string, env map[string]string) error {
	switch Language(runtime) {
	case "nodejs":
		return checkNode(source)
	case "python":
		return cmp.Or(
			needOne(source, cmp.Or(env["GOOGLE_FUNCTION_SOURCE"], "main.py")),
			needOne(source, "requirements.txt", "pyproject.toml"))
	case "go":
		return checkGo(source)
	case "java":
		if jars, _ := fs.Glob(source, "*.jar"); len(jars) == 1 {
			return nil
		}
		return needOne(source, "pom.xml", "build.gradle", "build.gradle.kts")
	case "ruby":
		return cmp.Or(needOne(source, "app.rb"), needOne(source, "Gemfile"))
	case "php":
		return cmp.Or(needOne(source, "index.php"), needOne(source, "composer.json"))
	}
	return nil
}

func needOne(source fs.FS, names ...string) error {
	for _, name := range names {
		if _, err := fs.Stat(source, path.Clean(name)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s does not exist at the root of the source", strings.Join(names, " or "))
}

func checkNode(source fs.FS) error {
	data, err := fs.ReadFile(source, "package.json")
	if err != nil {
		return needOne(source, "package.json")
	}
	var manifest struct{ Main string }
	// npm accepts a byte order mark.
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &manifest); err != nil {
		return fmt.Errorf("reading package.json: %w", err)
	}
	if manifest.Main != "" {
		return needOne(source, manifest.Main)
	}
	return needOne(source, "index.js", "function.js")
}

func checkGo(source fs.FS) error {
	data, err := fs.ReadFile(source, "go.mod")
	if err != nil {
		return needOne(source, "go.mod")
	}
	if info, err := fs.Stat(source, "go.mod"); err != nil || info.Mode()&0o200 == 0 {
		return errors.New("go.mod exists but is not writable")
	}
	module := modfile.ModulePath(data)
	if first, _, _ := strings.Cut(module, "/"); !strings.Contains(first, ".") {
		return fmt.Errorf("the module path in go.mod must have a dot in its first element, and is %q", module)
	}
	if needOne(source, "vendor") == nil {
		if err := needOne(source, "vendor/github.com/GoogleCloudPlatform/functions-framework-go/funcframework"); err != nil {
			return err
		}
	}
	packages := map[string]bool{}
	files, _ := fs.Glob(source, "*.go")
	for _, name := range files {
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		packages[file.Name.Name] = true
	}
	if len(packages) != 1 || packages["main"] {
		return fmt.Errorf("the root must hold exactly one importable Go package, and holds %q", slices.Sorted(maps.Keys(packages)))
	}
	return nil
}
