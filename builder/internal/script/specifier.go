package script

import (
	"path"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// builtins are the modules that Node also knows without "node:".
var builtins = strings.Fields(`assert async_hooks buffer child_process cluster console constants
	crypto dgram diagnostics_channel dns domain events fs http http2 https inspector module net os
	path perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls
	trace_events tty url util v8 vm wasi worker_threads zlib`)

// IsRelative reports whether a specifier is a path from the importing file.
func IsRelative(specifier string) bool {
	first, _, _ := strings.Cut(specifier, "/")
	return first == "." || first == ".."
}

// PackageName returns the package that a specifier imports from, or "" if it
// names a file or a part of Node.
func PackageName(specifier string) string {
	if specifier == "" || IsRelative(specifier) || strings.ContainsAny(specifier[:1], "/#_") || strings.ContainsAny(specifier, `:\<`) {
		return ""
	}
	name, rest, _ := strings.Cut(specifier, "/")
	if name[0] == '@' && rest != "" {
		rest, _, _ = strings.Cut(rest, "/")
		return name + "/" + rest
	}
	if slices.Contains(builtins, name) && specifier != name+"/" { // "punycode/" is the one from npm
		return ""
	}
	return name
}

// Computed is an import of a name with a computed part, as in "./locale/" + name + ".js".
type Computed struct{ Prefix, Suffix string }

func computed(name js.IExpr) (c Computed) {
	switch e := name.(type) {
	case *js.TemplateExpr:
		if len(e.List) > 0 {
			c = Computed{strings.Trim(string(e.List[0].Value), "`${"), strings.Trim(string(e.Tail), "}`")}
		}
	case *js.BinaryExpr:
		if e.Op != js.AddToken {
			break
		}
		c.Suffix, _ = text(e.Y)
		if c.Prefix, _ = text(e.X); c.Prefix == "" {
			c.Prefix = computed(e.X).Prefix
		}
	}
	return c
}

// Guessed reports whether it names a file nearby, and may leave Node to guess the extension.
func (c Computed) Guessed() bool { return IsRelative(c.Prefix) && path.Ext(c.Suffix) == "" }

// Folder returns the folder that the fixed part names.
func (c Computed) Folder() string { return path.Dir(c.Prefix) }
