package builder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/pack"
)

// archive merges parts, and returns last if that has the same files.
func (p *pass) archive(parts []*part, last *Archive, artifact *Artifact) (*Archive, error) {
	var members []pack.Member
	for _, part := range parts {
		members = overlay(members, part.members, func(name string) {
			if part.included {
				p.replaced = append(p.replaced, name)
				artifact.warn("%s from %s replaces a different file of that name", name, part.from)
			}
		})
	}
	was, reusable := builtContent{}, false
	if last != nil {
		was, reusable = last.content.(builtContent)
	}
	names := was.layout
	if !slices.EqualFunc(members, names.members, samePlace) {
		if len(parts) > 1 {
			if file, inside := clash(members); file != "" {
				return nil, fmt.Errorf("%s would be both a file and the folder of %s; ship one of them elsewhere", file, inside)
			}
		}
		names.dangling = pack.Dangling(members)
		names.warnings = spellingWarnings(without(members, names.dangling))
	}
	names.members, members = members, without(members, names.dangling)
	for _, name := range names.dangling {
		artifact.LeftOut = append(artifact.LeftOut, LeftOut{name, "a link to something that does not ship"})
	}
	warnOfPasswords(members, artifact)
	artifact.Warnings = append(artifact.Warnings, names.warnings...)
	if reusable && was.pack == p.files.Pack() && slices.EqualFunc(members, was.members, pack.Member.Same) {
		return last, nil // which may have its zip already
	}
	return newBuiltArchive(builtContent{p.files.Pack(), members, p.shelf(), names}), nil
}

// layout is what the names and links of a list of members decide. An edit to a file leaves it as it is.
type layout struct {
	members  []pack.Member
	dangling []string
	warnings []string
}

func samePlace(a, b pack.Member) bool {
	return a.Name == b.Name && (a.File == b.File || a.File.Link == b.File.Link)
}

// without returns members less those with the sorted names. It does not modify members.
func without(members []pack.Member, names []string) []pack.Member {
	if len(names) == 0 {
		return members
	}
	return slices.DeleteFunc(slices.Clone(members), func(m pack.Member) bool {
		_, found := slices.BinarySearch(names, m.Name)
		return found
	})
}

// overlay merges two sorted lists. Where both have a name, top wins.
func overlay(base, top []pack.Member, replaced func(name string)) []pack.Member {
	if len(base) == 0 {
		return top
	}
	merged := make([]pack.Member, 0, len(base)+len(top))
	for _, m := range top {
		for len(base) > 0 && base[0].Name <= m.Name {
			if base[0].Name < m.Name {
				merged = append(merged, base[0])
			} else if base[0].Content.SHA256 != m.Content.SHA256 {
				replaced(m.Name)
			}
			base = base[1:]
		}
		merged = append(merged, m)
	}
	return append(merged, base...)
}

// clash finds a name in a sorted list that is also another's folder.
func clash(members []pack.Member) (file, inside string) {
	var prefixes []string // the names so far that the current one starts with
	for _, m := range members {
		prefixes = slices.DeleteFunc(prefixes, func(p string) bool { return !strings.HasPrefix(m.Name, p) })
		for _, p := range prefixes {
			if m.Name[len(p)] == '/' {
				return p, m.Name
			}
		}
		prefixes = append(prefixes, m.Name)
	}
	return "", ""
}
