package builder

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// checkoutSpread is how far apart the times of files may lie that git wrote together.
const checkoutSpread = 50 * time.Millisecond

// applies reports whether a recipe's caveat holds for a package, now.
func (a *Artifact) applies(c recipe.Caveat) bool {
	if c.Missing == "" {
		return newestIn(c.Source).Sub(newestIn(c.Built)) > checkoutSpread
	}
	stem := strings.TrimSuffix(c.Missing, ".js")
	if slices.ContainsFunc([]string{c.Missing, stem + ".js"}, a.Code.has) {
		return false
	}
	i, _ := a.Code.find(c.Missing + "/")
	return i == len(a.Code.entries) || !strings.HasPrefix(a.Code.entries[i].Path, c.Missing+"/")
}

// newestIn returns when the code in a folder was last written. Tests and hidden files do not count.
func newestIn(dir string) (newest time.Time) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // what cannot be read cannot have been compiled
		}
		name := entry.Name()
		isTest := strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") || name == "__tests__"
		switch info, err := entry.Info(); {
		case (isTest || name[0] == '.' || name == nodeModules) && entry.IsDir():
			return fs.SkipDir
		case err != nil, entry.IsDir(), isTest, name[0] == '.':
		case info.ModTime().After(newest):
			newest = info.ModTime()
		}
		return nil
	})
	return newest
}
