package importer

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// These keep the search quick when init is run in the wrong place, such as a home folder.
const (
	maxDepth      = 3
	maxVisited    = 20_000
	maxSourceSize = 1 << 20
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

	notSource = regexp.MustCompile(`^(\..*|node_modules|vendor|venv|site-packages|__\w+__|dist|build|target|cdk\.out|tests?|testdata)$|^test_|[._](test|spec|d)\.\w+$`)

	startsWithLetter = regexp.MustCompile(`^[A-Za-z]`)

	// owners are the files of tools that deploy functions themselves.
	owners = []string{"serverless.yml", "serverless.yaml", "template.yaml", "template.yml", "terraform.tfstate"}
)

// FromFolder looks for handlers in the source files of dir and a few levels below.
// If it finds none, the draft has one function to fill in.
func FromFolder(dir string) (Draft, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Draft{}, err
	}
	var d Draft
	visited := 0
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch visited++; {
		case name == ".":
			return err
		case visited > maxVisited:
			d.notef("the search stopped after %d files; run init nearer to the code if a function is missing", maxVisited)
			return fs.SkipAll
		case entry.IsDir() && (err != nil || notSource.MatchString(entry.Name()) || strings.Count(name, "/") >= maxDepth):
			return fs.SkipDir
		case entry.Type().IsRegular() && !notSource.MatchString(entry.Name()):
			d.Functions = append(d.Functions, handlersIn(filepath.Join(dir, name), dir)...)
		}
		return nil
	})
	if err != nil {
		return Draft{}, err
	}

	owner := slices.IndexFunc(owners, func(name string) bool { return exists(dir, name) })
	switch {
	case owner >= 0:
		d.notef("%s is here, and knows the functions' real names; for those, delete this config and run `fnwatch init --from %[1]s`", owners[owner])
	case len(d.Functions) > 0:
		d.notef(`names come from folders and runtimes are recent ones; check both, since a push applies them to a function of that name`)
		if slices.ContainsFunc(d.Functions, func(f Function) bool { return f.Cloud == builder.AWS }) {
			d.notef(`to create a Lambda function, add its "role"; to change only the code of one that exists, add "code_only: true"`)
		}
	}
	if len(d.Functions) == 0 {
		d.notef("no handler was found; fill in \"src\", or try `fnwatch init --example` in an empty folder")
		d.Functions = []Function{{Key: filepath.Base(dir), Cloud: builder.AWS}}
	}
	nameAfterFolders(d.Functions)
	for i := range d.Functions {
		d.Functions[i].CodeOnly = owner >= 0
	}
	return d, nil
}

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
			found = append(found, s.function(file, m[1], top))
		}
		if len(found) > 0 && s.cloud == builder.AWS {
			return found[:1]
		} else if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s signature) function(file, handler, top string) Function {
	src, module := filepath.Dir(file), stem(filepath.Base(file))
	// Under a package's src folder, a handler needs the whole package.
	for dir, below := src, module; dir != top && dir != filepath.Dir(dir) && !exists(dir, "package.json"); dir = filepath.Dir(dir) {
		below = path.Join(filepath.Base(dir), below)
		if filepath.Base(dir) == "src" && exists(filepath.Dir(dir), "package.json") {
			src, module = filepath.Dir(dir), below
			break
		}
	}
	f := Function{Key: filepath.Base(src), Cloud: s.cloud, Src: src, Runtime: s.runtime, Handler: handler}
	if s.cloud == builder.GCP {
		return f // Google builds it from source
	}
	f.Handler = module + "." + handler
	switch ext := filepath.Ext(file); {
	case ext == ".go":
		f.Recipe, f.Handler = builder.Go{}, "bootstrap"
	case ext == ".ts", ext == ".mts":
		f.Recipe = builder.Node{}
	case ext == ".py" && exists(src, "requirements.txt"):
		f.Recipe = builder.Python{}
	}
	return f
}

// nameAfterFolders gives each function a valid name of its own. Where folders do
// not tell functions apart, their handlers do, and failing that a number.
func nameAfterFolders(functions []Function) {
	sharing := map[string]int{}
	for _, f := range functions {
		sharing[f.Src]++
	}
	names := keySet{}
	for i := range functions {
		f := &functions[i]
		if sharing[f.Src] > 1 {
			f.Key = path.Base(stem(f.Handler))
		}
		if f.Cloud == builder.GCP && !startsWithLetter.MatchString(f.Key) {
			f.Key = "fn-" + f.Key // as Google demands
		}
		f.Key = names.claim(f.Key)
		f.Name = literal(f.Key)
	}
}
