package builder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/text/encoding/unicode"
)

// maxManifestSize bounds the files that checks read. Larger ones go unchecked.
const maxManifestSize = 1 << 20

// googleEntry returns the files by which a buildpack recognises a function.
func googleEntry(runtime string) handler {
	return handler{files: map[string][]string{
		"nodejs": {"index.js", "function.js", "package.json"},
		"python": {"main.py"},
		"go":     {"go.mod"},
		"ruby":   {"app.rb"},
		"php":    {"index.php"},
	}[language(runtime)]}
}

func language(runtime string) string { return strings.TrimRight(runtime, "0123456789.") }

// checkBuildpack refuses what Google's build would, minutes sooner. What only
// may fail there is a warning.
func checkBuildpack(ctx context.Context, a *Artifact, spec Spec, platform Platform) error {
	if spec.Recipe == nil && strings.EqualFold(path.Ext(spec.Src), ".jar") {
		return errors.New(`a jar goes to Google inside the zip, not as the zip; set "src" to a folder that holds it alone`)
	}
	require := func(file, fallback string) error {
		if file = place(cmp.Or(file, fallback)); !a.Code.has(file) {
			return buildpackNeeds(a, file)
		}
		return nil
	}
	expect := func(files ...string) {
		if !slices.ContainsFunc(files, a.Code.has) {
			a.warn("the package has no %s, which Google's %s build expects", strings.Join(files, " or "), platform.Runtime)
		}
	}
	switch language(platform.Runtime) {
	case "nodejs":
		expect("package.json")
		return checkNodeSource(ctx, a, platform)
	case "python":
		expect("requirements.txt", "pyproject.toml")
		return require(platform.SourceFile, "main.py")
	case "go":
		if err := require("", "go.mod"); err != nil {
			return err
		}
		return checkGoSource(ctx, a)
	case "ruby":
		return cmp.Or(require(platform.SourceFile, "app.rb"), require("", "Gemfile"))
	case "php":
		expect("composer.json")
		return require(platform.SourceFile, "index.php")
	case "java":
		if len(rootFiles(a.Code, ".jar")) != 1 {
			expect("pom.xml", "build.gradle", "build.gradle.kts", "single jar at its root")
		}
	}
	return nil
}

func buildpackNeeds(a *Artifact, file string) error {
	for _, l := range a.LeftOut {
		if l.Path == file || strings.HasSuffix(l.Path, "/") && strings.HasPrefix(file, l.Path) {
			return fmt.Errorf(`%s is left out by %s, and Google's build needs it; bring it back with "!%s"`, file, l.Rule, l.Path)
		}
	}
	return fmt.Errorf(`the package has no %s, which Google's build needs; add it, correct "src", or name another entry file as GOOGLE_FUNCTION_SOURCE under "build_env"`, file)
}

func rootFiles(a *Archive, ext string) []string {
	var names []string
	for _, e := range a.entries {
		if strings.HasSuffix(e.Path, ext) && !strings.Contains(e.Path, "/") {
			names = append(names, e.Path)
		}
	}
	return names
}

func checkNodeSource(ctx context.Context, a *Artifact, platform Platform) error {
	files, err := a.Code.ReadFiles(ctx, []string{"package.json"}, maxManifestSize)
	if err != nil {
		return err
	}
	var manifest struct {
		Main                  string
		Scripts, Dependencies map[string]json.RawMessage
	}
	if data, ok := files["package.json"]; ok {
		if data, err = unicode.UTF8BOM.NewDecoder().Bytes(data); err == nil {
			err = json.Unmarshal(data, &manifest)
		}
		if err != nil {
			return fmt.Errorf("package.json is not valid, so Google's build would fail: %w", err)
		}
	}
	vendored := func(name string) bool { return strings.HasPrefix(name, nodeModules+"/") }
	if platform.Vendored && len(manifest.Dependencies) > 0 && !a.Code.hasAny(vendored) {
		return errors.New("the package has no node_modules, and with GOOGLE_VENDOR_NPM_DEPENDENCIES Google installs none; install them, and add a .gcloudignore that does not list node_modules")
	}
	if manifest.Scripts["build"] != nil || manifest.Scripts["gcp-build"] != nil {
		return nil // the cloud may yet make the entry
	}
	main := place(cmp.Or(platform.SourceFile, manifest.Main))
	candidates := []string{"index.js", "function.js"}
	if main != "" {
		candidates = []string{main, main + ".js", path.Join(main, "index.js")}
	}
	switch {
	case slices.ContainsFunc(candidates, a.Code.has):
	case main != "" && a.Code.has("index.js"):
		a.warn("the package has no %s, which package.json names as main", main)
	default:
		return buildpackNeeds(a, candidates[0])
	}
	return nil
}

func checkGoSource(ctx context.Context, a *Artifact) error {
	sources := rootFiles(a.Code, ".go")
	if len(sources) == 0 {
		return errors.New("the package has no Go file beside go.mod, where Google's build looks for the function; move it there")
	}
	files, err := a.Code.ReadFiles(ctx, append(sources, "go.mod"), maxManifestSize)
	if err != nil {
		return err
	}
	module := modfile.ModulePath(files["go.mod"])
	if first, _, _ := strings.Cut(module, "/"); module != "" && !strings.Contains(first, ".") {
		return fmt.Errorf("go.mod names the module %s, and Google's build needs a dot in the first element; rename it, as in example.com/%[1]s", module)
	}
	var packages []string
	for _, name := range sources {
		if f, err := parser.ParseFile(token.NewFileSet(), name, files[name], parser.PackageClauseOnly); files[name] != nil && err == nil {
			packages = append(packages, f.Name.Name)
		}
	}
	slices.Sort(packages)
	switch packages = slices.Compact(packages); {
	case slices.Equal(packages, []string{"main"}):
		return errors.New("the function is in package main, which Google's build cannot import; rename the package")
	case len(packages) > 1:
		a.warn("the root has the Go packages %s, and Google's build expects one; exclude or move the rest", strings.Join(packages, ", "))
	}
	return nil
}
