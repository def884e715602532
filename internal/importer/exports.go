package importer

import (
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// A declaration is a top-level name in a source file. Files are read with patterns,
// not parsed or run, so init works before anything is installed.
type declaration struct {
	name string
	// text follows the name, up to the next declaration: its type, and its value or parameters.
	text string
	// from is the module that the name is exported from again, in which it is called text.
	// The name is "*" if all of that module's are.
	from string
}

var (
	nodeComment     = lazy.Regexp(`(?m)^\s*//.*|(?ms)^\s*/\*.*?\*/`)
	nodeDeclaration = lazy.Regexp(`(?m)^(?:[ \t]*((?:module\.)?exports\.)|(export\s+)?(?:(async\s+)?function\s+|(?:const|let|var)\s+))([\w$]+)`)
	nodeExportList  = lazy.Regexp(`(?m)^(?:export\s*|module\.exports\s*=\s*)\{([^{}]*)[{}](?:\s*from\s*['"](.+?)['"])?`)
	nodeExportAll   = lazy.Regexp(`(?m)^export\s*\*\s*from\s*['"](.+?)['"]`)
	nodeListItem    = lazy.Regexp(`^\s*(?:async\s+)?([\w$]+)(?:\s+as\s+([\w$]+)|\s*:\s*([\w$]+)\s*$)?`)
	nodeAlias       = lazy.Regexp(`^\s*=\s*([\w$]+)\s*(?:;|\n|$)`)
)

// nodeExports lists what a JavaScript or TypeScript file exports by name.
func nodeExports(source string) []declaration {
	source = strings.ReplaceAll(nodeComment().ReplaceAllString(source, ""), "; export", ";\nexport")
	var exports []declaration
	declared := map[string]string{}
	found := nodeDeclaration().FindAllStringSubmatchIndex(source, -1)
	for i, at := range found {
		end := len(source)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		has := func(group int) bool { return at[2*group] >= 0 }
		name, text := source[at[8]:at[9]], source[at[1]:end]
		if has(3) {
			text = "= async " + text
		}
		if !has(1) {
			declared[name] = text
		}
		if assigned := has(1) && strings.HasPrefix(strings.TrimSpace(text), "="); assigned || has(2) {
			exports = append(exports, declaration{name: name, text: text})
		}
	}
	for i, e := range exports {
		if m := nodeAlias().FindStringSubmatch(e.text); m != nil && declared[m[1]] != "" {
			exports[i].text = declared[m[1]]
		}
	}
	for _, list := range nodeExportList().FindAllStringSubmatch(source, -1) {
		for item := range strings.SplitSeq(list[1], ",") {
			if m := nodeListItem().FindStringSubmatch(item); m != nil {
				exports = append(exports, listedExport(m, list[2], declared))
			}
		}
	}
	for _, m := range nodeExportAll().FindAllStringSubmatch(source, -1) {
		exports = append(exports, declaration{name: "*", from: m[1]})
	}
	// Compiled TypeScript sets each export twice, and the second counts.
	var last []declaration
	for i, e := range exports {
		if e.name == "*" || !slices.ContainsFunc(exports[i+1:], func(later declaration) bool { return later.name == e.name }) {
			last = append(last, e)
		}
	}
	return last
}

// listedExport reads "a", "a as b" or "b: a", as nodeListItem matched it.
func listedExport(m []string, from string, declared map[string]string) declaration {
	name, local := m[1], m[1]
	if m[2] != "" {
		name = m[2]
	} else if m[3] != "" {
		local = m[3]
	}
	if from != "" {
		return declaration{name: name, text: local, from: from}
	}
	return declaration{name: name, text: declared[local]}
}
