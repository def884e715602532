package node

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// compiledFrom gives the extensions of the sources that tsc turns into each kind of file.
var compiledFrom = map[string][]string{".js": {".ts", ".tsx"}, ".jsx": {".tsx", ".ts"}, ".mjs": {".mts"}, ".cjs": {".cts"}}

// warnOfShadowedSources names the JavaScript that is bundled where tsc would
// take the TypeScript beside it. Redirecting the import is no cure: esbuild
// applies no tsconfig.json to a path that a plugin resolved.
func (b *build) warnOfShadowedSources(meta metafile) {
	sources := map[string]string{} // by the file that hides each
	for importer, input := range meta.Inputs {
		if !slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, filepath.Ext(importer)) {
			continue
		}
		for _, imported := range input.Imports {
			file := recipe.Resolve(b.src, imported.Path)
			if imported.External || installed(file) || filepath.Ext(imported.Original) != filepath.Ext(file) {
				continue
			}
			for _, ext := range compiledFrom[filepath.Ext(file)] {
				if source := stem(file) + ext; b.inputs.Probe(source) {
					sources[file] = source
					break
				}
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(sources)) {
		b.warn("%s is bundled in place of %s, so edits to that do not ship; delete %[1]s if it is left over from compiling",
			b.Show(file), b.Show(sources[file]))
	}
}
