package script

import (
	"slices"
	"strings"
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
