package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// A candidate is something in a source file that may be a handler.
type candidate struct {
	name string
	// doubt says why it is passed over, if it is.
	doubt       string
	takesEvents bool
}

// A signature is how a handler looks in one language on one cloud.
type signature struct {
	cloud      builder.Cloud
	extensions []string
	runtime    string
	find       func(file, text string) []candidate
}

var (
	javaScript = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}

	// The first signature that a file matches decides.
	signatures = []signature{
		{builder.GCP, javaScript, "nodejs22", matching("functions-framework", `\b(?:http|cloudEvent)(?:<.*>)?\(\s*['"]([\w-]+)['"]\s*,`)},
		{builder.GCP, javaScript, "nodejs22", exportedToGoogle},
		{builder.GCP, []string{".py"}, "python312", matching("functions_framework", `(?m)^@functions_framework\.\w+\s+(?:@.*\s+)*def (\w+)`)},
		{builder.GCP, []string{".go"}, "go125", matching("functions-framework-go", `functions\.(?:HTTP|CloudEvent)\(\s*"([\w-]+)"`)},
		{builder.AWS, javaScript, "nodejs22.x", nodeHandlers},
		{builder.AWS, []string{".py"}, "python3.12", pythonHandlers},
		{builder.AWS, []string{".rb"}, "ruby3.4", matching("event:", `(?m)^def (\w+)\(event:, context:`)},
		{builder.AWS, []string{".go"}, "provided.al2023", matching("aws-lambda-go/lambda", `(?s)lambda\.(Start)\w*\(.*`)},
		{builder.AWS, []string{".java", ".kt", ".cs", ".rs"}, "", compiledHandler},
	}

	// takesEvents tells, of what a signature matched, a handler of events from one of HTTP.
	takesEvents = lazy.Regexp(`^(cloudEvent|@functions_framework\.cloud_event|functions\.CloudEvent)`)
)

// matching finds the names that pattern captures, in a file that holds marker.
func matching(marker, pattern string) func(file, text string) []candidate {
	return func(_, text string) []candidate {
		if !strings.Contains(text, marker) {
			return nil
		}
		var found []candidate
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, candidate{name: m[1], takesEvents: takesEvents().MatchString(m[0])})
		}
		return found
	}
}

var (
	takesRequest = lazy.Regexp(`^\s*(:\s*(\w+\.)?HttpFunction\b|(=\s*)?(async\s*)?(function\s*\w*\s*)?\(\s*_?req(uest)?\b[^()]*,\s*res(ponse)?\b)`)
	nodeTyped    = lazy.Regexp(`^\s*:\s*[\w.]*Handler\w*\b|^[^{]*?\(\s*\w+\s*:\s*[\w.]*Event(V2\w*)?\b`)
	// nodeParameters captures "async", and a second parameter that is the context, of a function that takes an event.
	nodeParameters   = lazy.Regexp(`^\s*(?::[^=]*)?(?:=\s*)?(async\s*)?(?:function\s*\w*\s*)?\(?\s*_?(?:event|evt)\b(?:[^(),]*,\s*_?(context|ctx)\b)?`)
	pythonDefinition = lazy.Regexp(`(?m)^def (\w+)\((?:\s*_?(event|evt)\b(?:\[[^()]*\]|[^(),])*(?:,\s*_?(context|ctx)\b)?)?|^(\w+)(?::[^=\n]*)? = `)
	helperFile       = lazy.Regexp(`(?i)^(utils?|helpers?|shared|common|middlewares?|libs?)$`)
	handlerInterface = lazy.Regexp(`\bRequest(Stream)?Handler\b[^;]*\{|\bILambdaContext\b|\blambda_(runtime|http)::`)
)

// exportedToGoogle finds the HTTP functions of a package that depends on the Functions
// Framework, where they are exported rather than registered.
func exportedToGoogle(file, text string) []candidate {
	dir := filepath.Dir(file)
	if filepath.Base(dir) == "src" {
		dir = filepath.Dir(dir)
	}
	isEntry := slices.Contains([]string{"index", "function"}, stem(filepath.Base(file)))
	if !isEntry || !strings.Contains(readSource(dir, "package.json"), "functions-framework") {
		return nil
	}
	var found []candidate
	for _, e := range nodeExports(text) {
		if takesRequest().MatchString(e.text) {
			found = append(found, candidate{name: e.name})
		}
	}
	return found
}

// evidence is what speaks for a function being a Lambda handler.
type evidence struct {
	name string
	// sure is set if it has one of Lambda's types, or takes an event and a context.
	sure bool
	// takesEvent is set if its first parameter is called so, and async if it is that too.
	takesEvent, async bool
}

func nodeHandlers(file, text string) []candidate {
	var all []evidence
	for _, e := range nodeExports(text) {
		found := evidence{name: e.name, sure: strings.Contains(text, "aws-lambda") && nodeTyped().MatchString(e.text)}
		if m := nodeParameters().FindStringSubmatch(e.text); m != nil && e.from == "" {
			found.takesEvent, found.async, found.sure = true, m[1] != "", found.sure || m[2] != ""
		}
		all = append(all, found)
	}
	return judge(file, all)
}

func pythonHandlers(file, text string) []candidate {
	var all []evidence
	for _, m := range pythonDefinition().FindAllStringSubmatch(text, -1) {
		if name := m[1] + m[4]; name[0] != '_' && !slices.ContainsFunc(all, func(e evidence) bool { return e.name == name }) {
			all = append(all, evidence{name: name, sure: m[3] != "", takesEvent: m[2] != ""})
		}
	}
	// A module may keep a logging handler under this name.
	if strings.Contains(text, "handler = logging.") {
		all = slices.DeleteFunc(all, func(e evidence) bool { return e.name == "handler" && !e.takesEvent })
	}
	return judge(file, all)
}

// judge tells a file's handlers from its helpers. Taking an event is enough for an
// async function, unless the file has a usual handler or is named as helpers are.
func judge(file string, all []evidence) []candidate {
	isUsual := func(e evidence) bool {
		return slices.Contains([]string{"handler", "lambdaHandler", "lambda_handler"}, e.name)
	}
	hasUsual := slices.ContainsFunc(all, isUsual)
	holdsHelpers := helperFile().MatchString(stem(filepath.Base(file))) || helperFile().MatchString(filepath.Base(filepath.Dir(file)))

	var found []candidate
	for _, e := range all {
		named := e.takesEvent && strings.HasSuffix(strings.ToLower(e.name), "handler")
		likely := e.sure || (e.async && !hasUsual)
		switch {
		case isUsual(e), named, likely && !holdsHelpers:
			found = append(found, candidate{name: e.name})
		case e.sure, e.takesEvent:
			found = append(found, candidate{name: e.name, doubt: "they may be helpers"})
		}
	}
	return found
}

func compiledHandler(file, text string) []candidate {
	if !strings.Contains(strings.ToLower(text), "lambda") || !handlerInterface().MatchString(text) {
		return nil
	}
	return []candidate{{name: stem(filepath.Base(file)), doubt: `they need a "build" command`}}
}
