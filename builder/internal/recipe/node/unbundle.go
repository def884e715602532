package node

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// This file tells which packages would break in a bundle, from what they do.

// breakage is why a package cannot be bundled, and the file that shows it.
type breakage struct{ reason, file string }

// unbundling is a set of packages that were found to break, by name.
type unbundling struct {
	packages map[string]breakage
	// basis changes with anything that might change the set.
	basis string
}

// bundleWhatCanBe bundles the function, less the packages that would break. To
// find those it must bundle them first, so it tries the last run's set before that.
func (b *build) bundleWhatCanBe(ctx context.Context) (bundled, error) {
	without := func(packages map[string]breakage) (bundled, error) {
		b.layout.unbundled = slices.Sorted(maps.Keys(packages))
		return b.bundle(ctx)
	}
	if last := b.unbundling; len(last.packages) > 0 {
		result, err := without(last.packages)
		if err != nil || (b.basisOf(last.packages, result.seen) == last.basis && len(b.findBreakages(result.seen)) == 0) {
			return result, err
		}
	}
	b.unbundling = unbundling{}
	result, err := without(nil)
	found := b.findBreakages(result.seen)
	if err != nil || len(found) == 0 {
		return result, err
	}
	if result, err = without(found); err == nil {
		b.unbundling = unbundling{found, b.basisOf(found, result.seen)}
	}
	return result, err
}

// basisOf sums up how packages are imported, and the files that showed them to break.
func (b *build) basisOf(packages map[string]breakage, seen sighted) string {
	var facts []string
	for _, r := range seen.requests {
		if name := script.PackageName(r.specifier); packages[name].file != "" {
			facts = append(facts, r.specifier+" "+b.findPackage(r.dir, name))
		}
	}
	for _, broken := range packages {
		b.inputs.File(broken.file)
		info, _ := disk.Lstat(broken.file) // one that is gone has another stamp too
		facts = append(facts, fmt.Sprint(broken.file, info.Stamp))
	}
	return recipe.Salt(facts...)
}

// findBreakages returns the installed packages among the bundled files that would not work there.
func (b *build) findBreakages(seen sighted) map[string]breakage {
	found, examined := map[string]breakage{}, map[string]bool{}
	for _, file := range seen.files {
		name, dir := packageOf(file)
		if name == "" || found[name].file != "" || slices.Contains(b.External, "!"+name) {
			continue
		}
		var broken breakage
		switch _, suspect := slices.BinarySearch(seen.suspects, file); {
		case filepath.Ext(file) == ".node":
			broken = breakage{native, file}
		case suspect:
			broken = breakage{b.whyFileBreaks(file, dir), file}
		}
		if broken.reason == "" && !examined[dir] {
			examined[dir] = true
			if gyp := filepath.Join(dir, "binding.gyp"); recipe.Exists(gyp) {
				broken = breakage{native, gyp}
			}
		}
		if broken.reason != "" {
			found[name] = broken
		}
	}
	return found
}

const native = "has native code"

// packageOf returns the installed package that holds a file, or "".
func packageOf(file string) (name, dir string) {
	const marker = "/node_modules/"
	slashed := filepath.ToSlash(file)
	i := strings.LastIndex(slashed, marker)
	if i < 0 {
		return "", ""
	}
	start := i + len(marker)
	if name = script.PackageName(slashed[start:]); name == "" || start+len(name) >= len(file) {
		return "", ""
	}
	return name, file[:start+len(name)]
}

// whyFileBreaks says what a package's file does that a bundle cannot, or returns "".
func (b *build) whyFileBreaks(file, dir string) string {
	module := b.moduleAt(file)
	for _, neighbour := range module.Neighbours {
		if neighbour.Path == script.Self {
			return "opens its own source, as a worker does"
		}
		if target := filepath.Join(filepath.Dir(file), neighbour.Path); disk.Within(dir, target) && sourceOf(target) != "" {
			return "opens its own " + filepath.ToSlash(filepath.Join(filepath.Base(dir), disk.Below(dir, target)))
		}
	}
	if len(module.Computed) == 0 {
		return ""
	}
	m, _ := b.readManifest(filepath.Join(dir, "package.json")) // a folder needs none to be loaded
	if len(m.platformPackages("x64"))+len(m.platformPackages("arm64")) > 0 {
		return native
	}
	for _, computed := range module.Computed {
		if computed.Guessed() && recipe.IsDir(filepath.Join(filepath.Dir(file), computed.Folder())) {
			return "loads its own files by computed names"
		}
	}
	for _, peer := range m.peers() {
		onlyTypes := strings.HasPrefix(peer, "@types/") || peer == "typescript"
		named := slices.ContainsFunc(module.Imports, func(in script.Import) bool { return in.Specifier == peer })
		if !onlyTypes && !named && b.findPackage(dir, peer) != "" {
			return "may load " + peer + " by a computed name"
		}
	}
	return ""
}

// sourceOf returns the file or folder that a path in the code stands for, or "".
func sourceOf(target string) string {
	for _, candidate := range []string{target, target + ".js", target + ".ts", stem(target) + ".ts", stem(target) + ".mts"} {
		if _, err := os.Lstat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

// maySeekFiles is a quick test for whether source is worth parsing to see what it opens.
func maySeekFiles(source []byte) bool {
	for _, word := range []string{"__dirname", "__filename", "import.meta", "require.resolve"} {
		if bytes.Contains(source, []byte(word)) {
			return true
		}
	}
	for _, call := range []string{"require(", "import("} {
		for _, rest, found := bytes.Cut(source, []byte(call)); found; _, rest, found = bytes.Cut(rest, []byte(call)) {
			argument, _, _ := bytes.Cut(rest, []byte(")"))
			if len(argument) > 0 && (!bytes.ContainsAny(argument[:1], `"'`) || bytes.Contains(argument, []byte("+"))) {
				return true
			}
		}
	}
	return false
}

// noteUnbundled tells of the packages that ship beside the bundle unasked.
func (b *build) noteUnbundled(externals []external) {
	for _, e := range externals {
		if broken, unasked := b.unbundling.packages[e.name]; unasked {
			b.warn(`%s is kept out of the bundle, as it %s; list it under "external" to confirm, or "!%[1]s" to bundle it`, e.name, broken.reason)
		}
	}
}
