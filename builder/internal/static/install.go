package static

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

var (
	npmLocks   = []string{"npm-shrinkwrap.json", "package-lock.json"}
	otherLocks = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"}
)

// installProblems says why Google could not install the dependencies in the root's package.json.
func (t *tree) installProblems(root *manifest) []finding {
	if root.uninstallable != nil {
		return *root.uninstallable
	}
	var problems []finding
	fail := func(format string, args ...any) {
		problems = append(problems, finding{text: fmt.Sprintf(format, args...)})
	}
	lock, isLocked := t.npmLock()
	for _, name := range slices.Sorted(maps.Keys(root.Dependencies)) {
		switch {
		case t.isDir(taskRoot + "node_modules/" + name): // it may be vendored
		case !t.canInstall(root, root.Dependencies[name]):
			fail(`package.json: %s is a local package that is not in the zip; bundle it with "build: node", or ship it with "include" and name that place`, name)
		case lock != nil && !isLocked(name):
			fail("%s: %s is missing from it, so Google's npm ci would fail; run npm install, and commit the result", lock.Path, name)
		}
	}
	root.uninstallable = &problems
	return problems
}

// canInstall reports false for a version that means a place outside the package.
func (t *tree) canInstall(root *manifest, version string) bool {
	switch protocol, place, _ := strings.Cut(version, ":"); {
	case protocol == "workspace":
		return root.Workspaces != nil || t.file(taskRoot+"pnpm-workspace.yaml") != nil
	case protocol == "file", protocol == "link", protocol == "portal", script.IsRelative(version):
		place = cmp.Or(place, version)
		inside := path.Join(taskRoot, place)
		return !path.IsAbs(place) && (t.isDir(inside) || t.file(inside) != nil)
	}
	return true
}

// npmLock returns the lockfile if npm will install from one, and a test for the packages in it.
func (t *tree) npmLock() (lock *file, has func(name string) bool) {
	find := func(names []string) *file {
		for _, name := range names {
			if f := t.file(taskRoot + name); f != nil {
				return f
			}
		}
		return nil
	}
	var locked struct{ Packages, Dependencies map[string]struct{} }
	if lock = find(npmLocks); lock == nil || find(otherLocks) != nil || json.Unmarshal(script.WithoutMark(t.content(lock)), &locked) != nil {
		return nil, nil
	}
	return lock, func(name string) bool {
		_, current := locked.Packages["node_modules/"+name]
		_, old := locked.Dependencies[name]
		return current || old
	}
}
