package python

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// localDir is where packages from outside the source go in the zip.
const localDir = "_local"

// listForGoogle ships a requirements.txt that the buildpack can install from
// the zip alone, by bringing inside whatever it refers to on this disk.
func (b *build) listForGoogle(reqs *requirements) error {
	var outside []string
	_, err := reqs.write(b.out, func(l line) (string, error) {
		if rel, err := filepath.Rel(b.Src, l.local); err == nil && filepath.IsLocal(rel) {
			return "./" + filepath.ToSlash(rel), nil
		}
		// The numbered folder lets a wheel keep its name, which pip reads.
		if !slices.Contains(outside, l.local) {
			outside = append(outside, l.local)
		}
		to := path.Join(localDir, fmt.Sprint(slices.Index(outside, l.local)+1), filepath.Base(l.local))
		if l.links || !recipe.IsDir(l.local) {
			b.result.Outputs = append(b.result.Outputs, recipe.Output{From: l.local, To: to, Kind: recipe.Source})
			return "./" + to, nil
		}
		b.inputs.Tree(recipe.Tree{Dir: l.local, Ignore: leftovers})
		return "./" + to, copyPackage(l.local, filepath.Join(b.out, to))
	})
	if !b.shipsAsWritten(reqs) {
		b.result.Outputs = append(b.result.Outputs, recipe.Output{From: b.out, To: "."})
	}
	return err
}

// shipsAsWritten reports whether the source's own requirements.txt will do.
func (b *build) shipsAsWritten(reqs *requirements) bool {
	top := reqs.files[0]
	return top.path == filepath.Join(b.Src, "requirements.txt") &&
		!slices.ContainsFunc(top.lines, func(l line) bool { return l.include != nil || l.local != "" })
}
