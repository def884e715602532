package importer

import (
	"cmp"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// These bound a value whose variables refer to themselves or multiply.
const (
	maxLookups = 64
	maxValue   = 1024
)

var (
	envName  = lazy.Regexp(`^[A-Za-z_]\w*$`)
	constArg = lazy.Regexp(`^(?:'([^']*)'|"([^"]*)"|(\d+))$`)
)

// variables translates the variables of a serverless.yml into a config's. The
// stage and the environment stay variables, and self: and file() are looked up.
// Everything else needs Serverless itself.
type variables struct {
	*includedFiles
	root *yamlfile.Node
	// pinned takes the default stage for the stage, which also decides param:.
	pinned  bool
	lookups int
}

func newVariables(root *yamlfile.Node, files *includedFiles, pinned bool) variables {
	v := variables{includedFiles: files, root: root, pinned: pinned}
	budget := maxInlined
	v.root = v.inline(root.Without(func(key string) bool { return key == "resources" }), 0, &budget)
	return v
}

// constant resolves text, and returns "" unless it is the same in every stage.
func (v *variables) constant(text string) string { return v.resolve(text).constant() }

// resolve returns text as a template, or "" if any of it cannot be translated.
func (v *variables) resolve(text string) Template {
	v.lookups = 0
	return v.translate(text)
}

func (v *variables) translate(text string) Template {
	if v.lookups++; v.lookups > maxLookups || len(text) > maxValue {
		return ""
	}
	var out Template
	for {
		before, rest, found := strings.Cut(text, "${")
		if out += literal(before); !found {
			return out
		}
		sources, after := splitSources(rest)
		value := v.first(sources)
		if value == "" || len(out) > maxValue {
			return ""
		}
		out, text = out+value, after
	}
}

// splitSources reads "a, b}rest" as the sources a and b. It returns none if the
// brace is missing.
func splitSources(text string) (sources []string, rest string) {
	depth, start := 0, 0
	var quote rune
	for i, char := range text {
		switch {
		case char == quote:
			quote = 0
		case quote != 0:
		case char == '\'' || char == '"':
			quote = char
		case char == '{':
			depth++
		case char == '}' && depth > 0:
			depth--
		case depth == 0 && (char == ',' || char == '}'):
			sources, start = append(sources, strings.TrimSpace(text[start:i])), i+1
			if char == '}' {
				return sources, text[start:]
			}
		}
	}
	return nil, ""
}

// first translates a variable whose value is the first of sources to have one.
func (v *variables) first(sources []string) Template {
	if len(sources) == 0 {
		return ""
	}
	source, fallbacks := sources[0], sources[1:]
	if m := constArg().FindStringSubmatch(source); m != nil {
		return v.translate(cmp.Or(m[1], m[2], m[3]))
	}
	kind, address, _ := strings.Cut(source, ":")
	switch address = strings.TrimSpace(address); {
	case strings.HasPrefix(source, "${"):
		return v.translate(source)
	case source == "sls:stage":
		return v.first([]string{"opt:stage", "self:provider.stage", "'dev'"})
	case source == "opt:stage" && !v.pinned:
		return v.variable("STAGE", fallbacks)
	case source == "opt:stage" && len(fallbacks) == 0:
		return "dev"
	case source == "aws:region":
		return v.first([]string{"self:provider.region", "'us-east-1'"})
	case kind == "opt":
		return v.first(fallbacks)
	case kind == "env" && envName().MatchString(address):
		return v.variable(address, fallbacks)
	}
	switch n, known := v.lookup(source); {
	case !known, n != nil && n.Tag != "":
		return ""
	case !n.Is(yamlfile.Null):
		return v.translate(n.Text)
	case source == "self:provider.stage" && len(fallbacks) == 0:
		return "dev"
	}
	return v.first(fallbacks)
}

func (v *variables) variable(name string, fallbacks []string) Template {
	switch {
	case v.pinned && (len(fallbacks) == 0 || secretName().MatchString(name)):
		return fromShell(name, "")
	case len(fallbacks) == 0:
		return Template("${" + name + "}")
	}
	switch fallback := v.first(fallbacks); {
	case fallback == "", strings.Count(string(fallback), "}") != strings.Count(string(fallback), "${"):
		return "" // a default cannot hold a bare brace
	case fallback == Template("${"+name+"}"):
		return fallback
	case strings.HasPrefix(string(fallback), "${"+name+":-") && strings.Index(string(fallback), "}") == len(fallback)-1:
		return fallback // it already reads this variable first
	default:
		return Template("${"+name+":-") + fallback + "}"
	}
}
