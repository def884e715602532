package pack

import (
	"path"
	"slices"
	"strings"
)

// maxHops is the length of the longest chain of links that Linux resolves.
const maxHops = 40

// Dangling returns the names of the links in a sorted list that lead to nothing in it.
func Dangling(members []Member) (names []string) {
	for _, m := range members {
		if m.File.Link != "" && !resolves(members, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

// resolves reports whether name leads to a file or folder once members are unpacked.
func resolves(members []Member, name string) bool {
	find := func(name string) (int, bool) {
		return slices.BinarySearchFunc(members, name, func(m Member, name string) int { return strings.Compare(m.Name, name) })
	}
	at, rest := ".", name
	for hops := 0; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, step)
		if i, found := find(next); !found || members[i].File.Link == "" {
			at = next
		} else if hops++; hops > maxHops {
			return false
		} else {
			rest = members[i].File.Link + "/" + rest
		}
	}
	if _, isFile := find(at); isFile || at == "." {
		return true
	}
	i, _ := find(at + "/") // a folder exists only through the files in it
	return i < len(members) && strings.HasPrefix(members[i].Name, at+"/")
}
