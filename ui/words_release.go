package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// route says where an alias sends traffic: "7", or "7 (90%), 8 (10%)".
func (a Alias) route() string {
	parts := make([]string, len(a.Targets))
	for i, target := range a.Targets {
		parts[i] = text.Line(target.Version)
		if target.Percent != 100 {
			parts[i] += " " + bracketed(percent(target.Percent))
		}
	}
	return strings.Join(parts, ", ")
}

func (a Alias) serves(version string) bool {
	return slices.ContainsFunc(a.Targets, func(t Target) bool { return t.Version == version })
}

func (a Alias) words(name string) string {
	words := text.Line(name) + " → " + a.route()
	if a.Behind {
		words += " " + text.Yellow.Paint("(behind)")
	}
	return words
}

// aliasNames lists the aliases that move, then the tags.
func (r Result) aliasNames() []string {
	var names, tags []string
	for _, name := range slices.Sorted(maps.Keys(r.Aliases)) {
		if r.Aliases[name].Tag {
			tags = append(tags, name)
		} else {
			names = append(names, name)
		}
	}
	return append(names, tags...)
}

// routes says where the aliases point. Tags pile up, so only those of the
// result's own version are among them.
func (r Result) routes() []string {
	var routes []string
	for _, name := range r.aliasNames() {
		if alias := r.Aliases[name]; !alias.Tag || alias.serves(r.Version) {
			routes = append(routes, alias.words(name))
		}
	}
	return routes
}

// aliasLines is a table of every alias and tag.
func (r Result) aliasLines() []string {
	var rows [][]string
	for _, name := range r.aliasNames() {
		alias, note := r.Aliases[name], ""
		if alias.Tag {
			note = text.Faint.Paint("tag")
		}
		rows = append(rows, []string{alias.words(name), note, text.Line(alias.URL)})
	}
	return text.Columns(rows)
}

// versionLines is a table of the versions, each with the aliases that it serves.
func (r Result) versionLines() []string {
	served := map[string][]string{}
	for _, name := range r.aliasNames() {
		for _, target := range r.Aliases[name].Targets {
			share := name
			if target.Percent != 100 {
				share += " " + percent(target.Percent)
			}
			served[target.Version] = append(served[target.Version], share)
		}
	}
	rows := make([][]string, len(r.Versions))
	for i, v := range r.Versions {
		created := ""
		if !v.Created.IsZero() {
			created = text.Faint.Paint(v.Created.Local().Format(dateAndTime))
		}
		rows[i] = []string{text.Line(v.Version), shortDigest(v.Digest), created, text.Cyan.Paint(listed(served[v.Version], wholeList))}
	}
	return text.Columns(rows)
}
