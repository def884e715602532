package importer

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// handlersIn returns what may be handlers in one file, and the signature that they match.
func handlersIn(file string) (s signature, text string, found []candidate) {
	for _, s := range signatures {
		if !slices.Contains(s.extensions, filepath.Ext(file)) {
			continue
		}
		if text == "" {
			text = readSource(file)
		}
		if found = s.find(file, text); len(found) > 0 {
			return s, text, found
		}
	}
	return signature{}, "", nil
}

// function describes the named handler in a file under top, keyed by its folder.
func (s signature) function(file, text, handler, top string) Function {
	ext := filepath.Ext(file)
	src, module := filepath.Dir(file), stem(filepath.Base(file))
	switch {
	case slices.Contains(javaScript, ext):
		src, module = nodePackage(src, module, top)
	case ext == ".py" && s.cloud == builder.AWS:
		src, module = pythonRoot(src, module, text, top)
	}
	f := Function{Key: filepath.Base(src), Cloud: s.cloud, Src: src, Runtime: s.runtime, Handler: handler}
	if f.Key == "src" {
		f.Key = filepath.Base(filepath.Dir(src))
	}
	if s.cloud == builder.GCP {
		// Google builds from source, but the local cloud runs no build script.
		if strings.HasSuffix(ext, "ts") {
			f.Recipe = builder.Node{Sourcemap: true, External: []string{"*"}}
		}
		return f
	}
	f.Handler = module + "." + handler
	switch ext {
	case ".go":
		f.Recipe, f.Handler = builder.Go{}, "bootstrap"
	case ".ts", ".mts", ".cts":
		f.Recipe = builder.Node{}
	case ".js", ".mjs", ".cjs":
		if importsFromAbove(text, src, top) {
			f.Recipe = builder.Node{}
		}
	case ".py":
		f.Recipe = pythonRecipe(src, top)
	}
	return f
}

var nodeImport = lazy.Regexp(`(?:require\(|from)\s*['"](\.\./|(?:@[\w.-]+/)?\w[\w.-]*)`)

// importsFromAbove reports whether a module in src, which is no package of its own,
// needs a file or a dependency of a folder above. Only a bundle would hold those.
func importsFromAbove(text, src, top string) bool {
	if src == top || exists(src, "package.json") {
		return false
	}
	dir := filepath.Dir(src)
	for dir != top && !exists(dir, "package.json") {
		dir = filepath.Dir(dir)
	}
	dependencies := readManifest(dir).Dependencies
	return slices.ContainsFunc(nodeImport().FindAllStringSubmatch(text, -1), func(m []string) bool { return m[1] == "../" || dependencies[m[1]] != "" })
}

// nodePackage moves a module under a package's src folder up to the package, all
// of which it needs.
func nodePackage(src, module, top string) (string, string) {
	for dir, below := src, module; dir != top && !exists(dir, "package.json"); dir = filepath.Dir(dir) {
		below = path.Join(filepath.Base(dir), below)
		if filepath.Base(dir) == "src" && exists(filepath.Dir(dir), "package.json") {
			return filepath.Dir(dir), below
		}
	}
	return src, module
}

// pythonRoot moves a module that imports from its own package up to where that is
// imported from. A folder that lists dependencies is a root, even with the
// __init__.py that SAM's templates put there.
func pythonRoot(src, module, text, top string) (string, string) {
	root, qualified := src, module
	for root != top && exists(root, "__init__.py") && dependencyList(root) == "" {
		root, qualified = filepath.Dir(root), filepath.Base(root)+"."+qualified
	}
	outermost, _, _ := strings.Cut(qualified, ".")
	if regexp.MustCompile(`(?m)^\s*(from \.|(from|import) ` + regexp.QuoteMeta(outermost) + `\b)`).MatchString(text) {
		return root, qualified
	}
	return src, module
}

// pythonRecipe installs the nearest list of dependencies from src up to top, if any.
// One beside the CDK's or Pulumi's own file is theirs.
func pythonRecipe(src, top string) builder.Recipe {
	if dependencyList(src) != "" {
		return builder.Python{}
	}
	for dir, up := src, ""; dir != top; {
		dir, up = filepath.Dir(dir), up+"../"
		list := dependencyList(dir)
		switch {
		case exists(dir, "cdk.json"), exists(dir, "Pulumi.yaml"), list == "pyproject.toml" && usesPoetry(dir):
			return nil
		case list != "":
			return builder.Python{Requirements: up + list}
		}
	}
	return nil
}

func dependencyList(dir string) string {
	for _, name := range []string{"requirements.txt", "pyproject.toml"} {
		if exists(dir, name) {
			return name
		}
	}
	return ""
}

func usesPoetry(dir string) bool {
	return exists(dir, "poetry.lock") || strings.Contains(readSource(dir, "pyproject.toml"), "[tool.poetry")
}
