package importer

import (
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// maxPatterns keeps a service's list, which each function repeats, from swelling the config.
const maxPatterns = 200

// A rule ships or drops the files that its glob matches from the source's root.
// As in Serverless, the last rule to match a file decides, whatever its folder.
type rule struct {
	glob string
	ship bool
}

var braces = lazy.Regexp(`\{([^{}]*,[^{}]*)\}`)

// parseGlob rewrites a glob of Node's tools as rules that gitignore syntax can
// spell, and reports whether it could.
func parseGlob(glob string, ship bool) (rules []rule, ok bool) {
	for queue := []string{glob}; len(queue) > 0; queue = queue[1:] {
		if len(rules)+len(queue) > maxPatterns {
			return nil, false
		}
		glob := queue[0]
		if at := braces().FindStringSubmatchIndex(glob); at != nil {
			for choice := range strings.SplitSeq(glob[at[2]:at[3]], ",") {
				queue = append(queue, glob[:at[0]]+choice+glob[at[1]:])
			}
			continue
		}
		glob = path.Clean(strings.ReplaceAll(glob, "[!", "[^"))
		if rest, found := strings.CutPrefix(glob, "**."); found {
			glob = "**/*." + rest
		}
		if strings.HasSuffix("/"+glob, "/**/*") {
			glob = path.Dir(glob)
		}
		switch outside := strings.HasPrefix(glob+"/", "../"); {
		case glob == ".", path.IsAbs(glob), strings.ContainsAny(glob, `{(\`), outside && ship:
			return nil, false
		case !outside:
			rules = append(rules, rule{glob, ship})
		}
	}
	return rules, true
}

// gitignore spells rules as "exclude" takes them.
func gitignore(rules []rule) []string {
	var lines, dropped []string
	sinceDrop := 0
	// A needless "!" would override the user's .fnwatchignore.
	bringBack := func(glob, suffix string) {
		line := "!/" + glob + suffix
		if slices.ContainsFunc(dropped, func(d string) bool { return mayOverlap(d, glob) }) && !slices.Contains(lines[sinceDrop:], line) {
			lines = append(lines, line)
		}
	}
	for _, r := range rules {
		if !r.ship {
			lines, dropped = append(lines, "/"+r.glob), append(dropped, r.glob)
			sinceDrop = len(lines)
			if path.Base(r.glob) == "*" {
				bringBack(r.glob, "/") // it means the files there, and not the folders
			}
			continue
		}
		// Nothing comes back from a folder that is left out. Opening one ships no
		// more than that, since "dir/**" also matches each file inside.
		for i, char := range r.glob {
			if char == '/' {
				bringBack(r.glob[:i], "/")
			}
		}
		bringBack(r.glob, "")
	}
	return lines
}

// mayOverlap reports false only if no path matches both globs.
func mayOverlap(a, b string) bool {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	for i := range min(len(as), len(bs)) {
		switch a, b := as[i], bs[i]; {
		case a == "**" || b == "**":
			return true
		case isWild(a) && isWild(b), matches(a, b), matches(b, a):
			continue
		default:
			return false
		}
	}
	return len(as) == len(bs)
}

// descend returns what is left of a glob inside the folder called name. Among
// that, "" means that the glob matches name itself.
func descend(glob, name string) []string {
	switch first, rest, _ := strings.Cut(glob, "/"); {
	case glob == "**":
		return []string{glob, ""}
	case first == "**":
		return append([]string{glob}, descend(rest, name)...)
	case matches(first, name):
		return []string{rest}
	}
	return nil
}

// within returns rules as they read from inside the folder called name.
func within(rules []rule, name string) []rule {
	var inside []rule
	for _, r := range rules {
		for _, glob := range descend(r.glob, name) {
			if glob != "" && len(inside) <= maxPatterns {
				inside = append(inside, rule{glob, r.ship})
			}
		}
	}
	return inside
}

func isWild(glob string) bool { return strings.ContainsAny(glob, "*?[") }

func matches(glob, name string) bool {
	ok, _ := path.Match(glob, name) // a malformed glob matches nothing
	return ok
}

// anchor turns a glob that starts at the source's root into a gitignore pattern.
func anchor(glob string) string { return "/" + strings.TrimPrefix(glob, "./") }

var escapeGlob = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// globMatches reports whether a glob matches a slash-separated path from the same root.
func globMatches(glob, name string) bool {
	rules := []rule{{glob: glob}}
	folders := strings.Split(name, "/")
	for _, folder := range folders[:len(folders)-1] {
		rules = within(rules, folder)
	}
	return slices.ContainsFunc(rules, func(r rule) bool { return slices.Contains(descend(r.glob, path.Base(name)), "") })
}

// ships reports whether the last of rules to match a file ships it.
func ships(rules []rule, name string) bool {
	for _, r := range slices.Backward(rules) {
		if globMatches(r.glob, name) {
			return r.ship
		}
	}
	return false
}
