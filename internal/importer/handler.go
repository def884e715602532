package importer

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// A signature is how a handler looks in one language on one cloud.
type signature struct {
	cloud      builder.Cloud
	extensions []string
	// marker is text that the file must hold; pattern captures the handler's name.
	marker  string
	pattern *regexp.Regexp
	runtime string
}

var (
	javaScript = []string{".js", ".mjs", ".cjs", ".ts", ".mts"}

	// The first signature that a file matches decides.
	signatures = []signature{
		{builder.GCP, javaScript, "functions-framework", regexp.MustCompile(`\b(?:http|cloudEvent)(?:<.*>)?\(\s*['"]([\w-]+)['"]\s*,`), "nodejs22"},
		{builder.GCP, []string{".py"}, "functions_framework", regexp.MustCompile(`(?m)^@functions_framework\.\w+\s+(?:@.*\s+)*def (\w+)`), "python312"},
		{builder.GCP, []string{".go"}, "functions-framework-go", regexp.MustCompile(`functions\.(?:HTTP|CloudEvent)\(\s*"([\w-]+)"`), "go125"},
		{builder.AWS, javaScript, "andler", regexp.MustCompile(`(?m)^(?:(?:module\.)?exports\.|module\.exports\s*=\s*\{\s*|export\s+(?:const\s+|(?:async\s+)?function\s+|\{\s*))(handler|lambdaHandler)\b`), "nodejs22.x"},
		{builder.AWS, []string{".py"}, "handler", regexp.MustCompile(`(?m)^(?:def )?(lambda_handler|handler)(?:\(| = )`), "python3.12"},
		{builder.AWS, []string{".rb"}, "handler", regexp.MustCompile(`(?m)^def (lambda_handler|handler)\(event:`), "ruby3.4"},
		{builder.AWS, []string{".go"}, "aws-lambda-go/lambda", regexp.MustCompile(`lambda\.(Start)\w*\(`), "provided.al2023"},
	}

	// takesEvents tells, of what a signature matched, a handler of events from one of HTTP.
	takesEvents = regexp.MustCompile(`^(cloudEvent|@functions_framework\.cloud_event|functions\.CloudEvent)`)
)

// handlersIn returns the functions in one file under top, keyed by their folder.
func handlersIn(file, top string) []Function {
	ext := filepath.Ext(file)
	var text string
	for _, s := range signatures {
		if !slices.Contains(s.extensions, ext) {
			continue
		}
		if text == "" {
			// A file that cannot be read, or is too large to be written by hand, has no handler.
			data, _ := yamlfile.ReadText(file, maxSourceSize)
			text = string(data)
		}
		if !strings.Contains(text, s.marker) {
			continue
		}
		var found []Function
		for _, m := range s.pattern.FindAllStringSubmatch(text, -1) {
			f := s.function(file, text, m[1], top)
			f.NeedsTrigger = takesEvents.MatchString(m[0])
			found = append(found, f)
		}
		if len(found) > 0 && s.cloud == builder.AWS {
			return found[:1]
		} else if len(found) > 0 {
			return found
		}
	}
	return nil
}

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
		return f // Google builds it from source
	}
	f.Handler = module + "." + handler
	switch ext {
	case ".go":
		f.Recipe, f.Handler = builder.Go{}, "bootstrap"
	case ".ts", ".mts":
		f.Recipe = builder.Node{}
	case ".py":
		f.Recipe = pythonRecipe(src, top)
	}
	return f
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
	project, _ := yamlfile.ReadText(filepath.Join(dir, "pyproject.toml"), maxSourceSize) // most have none
	return exists(dir, "poetry.lock") || strings.Contains(string(project), "[tool.poetry")
}
