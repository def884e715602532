package importer

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// neverShipped are left out by default, and no other tool's wildcard means them.
var neverShipped = []string{".git", ".fnwatch", ".env", "fnwatch.yaml"}

// exclude gives f the patterns that stand for another tool's. A "!" pattern that
// spells part of a name, as "!*.json" does, also lifts fnwatch's own defaults.
func (d *Draft) exclude(f *Function, patterns []string) {
	if len(patterns) > maxPatterns {
		d.leaveUnfiltered(f, "its long list of patterns")
		return
	}
	f.Exclude = slices.Clone(patterns)
	var risky []string
	for _, pattern := range patterns {
		glob, negated := strings.CutPrefix(pattern, "!")
		name := path.Base(glob)
		if !negated || !isWild(name) || strings.Trim(name, "*") == "" {
			continue
		}
		for _, own := range neverShipped {
			if matches(name, own) && !slices.Contains(f.Exclude[len(patterns):], own) {
				f.Exclude = append(f.Exclude, own)
			}
		}
		if !isCode(name) {
			risky = append(risky, pattern)
		}
	}
	if len(risky) > 0 {
		d.notef("%s: what matches %s ships even if it looks like a secret; check `fnwatch build --list`", f.Key, strings.Join(risky, " or "))
	}
}

// leaveUnfiltered blanks the source of a function whose files cannot be chosen as
// its owner chooses them. A push could otherwise ship what the user left out.
func (d *Draft) leaveUnfiltered(f *Function, what string) {
	f.Src = ""
	d.notef(`%s: %s could not be carried over; allow for that under "exclude" or "include", then fill in "src"`, f.Key, what)
}

func isCode(name string) bool {
	return slices.ContainsFunc(signatures, func(s signature) bool { return slices.Contains(s.extensions, path.Ext(name)) })
}

// anyModule matches the globs that would drop installed Python code.
var anyModule = lazy.Regexp(`^(\*\*?/)*\*\*?(\.py|\.\*)?$`)

// spareDependencies narrows the rules that drop everything to what is in the
// source today. Other tools add dependencies after their patterns, while "exclude"
// filters them too.
func (d *Draft) spareDependencies(f *Function, rules []rule) []rule {
	entries, _ := os.ReadDir(f.Src) // the build reports a source that cannot be read
	var narrowed []rule
	for _, r := range rules {
		if r.ship || !anyModule().MatchString(r.glob) {
			if !r.ship && strings.HasPrefix(r.glob, "**/") {
				d.notef(`%s: "/%s" under "exclude" also filters installed packages; narrow it if they need such files`, f.Key, r.glob)
			}
			narrowed = append(narrowed, r)
			continue
		}
		d.notef(`%s: "!%s" would drop installed packages, so "exclude" names what is in its folder today; add to it when the folder gains more, and rename a folder that an installed package shares its name with`, f.Key, r.glob)
		for _, entry := range entries {
			name := escapeGlob.Replace(entry.Name())
			if slices.Contains(generated, name) || name == ".git" {
				continue
			}
			folder := isFolder(filepath.Join(f.Src, entry.Name()))
			for _, rest := range descend(r.glob, entry.Name()) {
				if folder && rest != "" {
					narrowed = append(narrowed, rule{glob: name + "/" + rest})
				} else if !folder && rest == "" {
					narrowed = append(narrowed, rule{glob: name})
				}
			}
		}
	}
	return narrowed
}
