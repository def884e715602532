package importer

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// page is a config being written.
type page struct {
	strings.Builder
	dir       string // where it will be saved
	layerKeys map[*Function]string
}

// path spells an absolute path as the config does: from its own folder.
func (p *page) path(name string) Template {
	if rel, err := filepath.Rel(p.dir, name); err == nil {
		name = rel
	}
	return literal(filepath.ToSlash(name))
}

func (p *page) comment(text string) { p.WriteString("# " + printable(text) + "\n") }

func (p *page) line(depth int, text, comment string) {
	if comment != "" {
		text += " # " + comment
	}
	p.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

// set writes a key, unless its value is empty. So do flag, number, list and table.
func (p *page) set(depth int, key string, value Template, comment string) {
	if value != "" {
		p.line(depth, key+": "+quote(value), comment)
	}
}

func (p *page) flag(depth int, key string, on bool) {
	if on {
		p.line(depth, key+": true", "")
	}
}

func (p *page) number(depth int, key string, n int) {
	if n > 0 {
		p.line(depth, key+": "+strconv.Itoa(n), "")
	}
}

func (p *page) table(depth int, key string, entries map[Template]Template) {
	if len(entries) > 0 {
		p.line(depth, key+":", "")
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		p.line(depth+1, quote(name)+": "+quote(entries[name]), "")
	}
}

func literals(entries map[string]string) map[Template]Template {
	spelled := make(map[Template]Template, len(entries))
	for name, value := range entries {
		spelled[literal(name)] = literal(value)
	}
	return spelled
}

func (p *page) list(depth int, key string, values []string) {
	var items []string
	for _, value := range values {
		items = append(items, quote(literal(value)))
	}
	if len(items) > 0 {
		p.line(depth, key+": ["+strings.Join(items, ", ")+"]", "")
	}
}

var plain = lazy.Regexp(`^(\.|(\.\.?/|[A-Za-z_])[\w./-]*)$`)

// quote makes a YAML scalar of text. Go's escapes are all YAML's too.
func quote(text Template) string {
	if s := string(text); plain().MatchString(s) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(s)) {
		return s
	}
	return strconv.Quote(string(text))
}
