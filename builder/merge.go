package builder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/pack"
)

// merged is an archive's members, with what was worked out from them.
type merged struct {
	members []pack.Member
	pack    *pack.Pack
	// These two depend on names and links alone, so an edit to a file leaves them as they are.
	dangling, spellings []string
	passwords           []string
	archive             *Archive
}

// archive merges parts, and brings last up to date with them. The same files give the
// same archive, which may have its zip already.
func (p *pass) archive(parts []*part, last *merged, artifact *Artifact) (*Archive, error) {
	var members []pack.Member
	for _, part := range parts {
		members = overlay(members, part.members, func(name string) {
			if part.included {
				p.replaced = append(p.replaced, name)
				artifact.warn("%s from %s replaces a different file of that name", name, part.from)
			}
		})
	}
	if !alike(members, last.members, samePlace) {
		if len(parts) > 1 {
			if file, inside := clash(members); file != "" {
				return nil, fmt.Errorf("%s would be both a file and the folder of %s; ship one of them elsewhere", file, inside)
			}
		}
		dangling := pack.Dangling(members)
		*last = merged{dangling: dangling, spellings: spellingWarnings(without(members, dangling))}
	}
	if last.archive == nil || last.pack != p.files.Pack() || !alike(members, last.members, pack.Member.Same) {
		shipped := without(members, last.dangling)
		last.pack, last.passwords = p.files.Pack(), passwordWarnings(shipped)
		last.archive = newBuiltArchive(builtContent{last.pack, shipped, p.shelf()})
	}
	last.members = members
	for _, name := range last.dangling {
		artifact.LeftOut = append(artifact.LeftOut, LeftOut{name, "a link to something that does not ship"})
	}
	artifact.Warnings = slices.Concat(artifact.Warnings, last.passwords, last.spellings)
	return last.archive, nil
}

// alike is slices.EqualFunc that answers at once for a part that was carried over whole.
func alike(a, b []pack.Member, same func(a, b pack.Member) bool) bool {
	return (len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]) || slices.EqualFunc(a, b, same)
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
