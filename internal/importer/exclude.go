package importer

import (
	"path"
	"slices"
	"strings"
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
