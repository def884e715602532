package node

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// This file warns of what the project's own code does that bundling breaks.

func (b *build) warnOfOwnCode(seen sighted) {
	decorated := false
	for _, file := range seen.files {
		if installed(file) {
			continue
		}
		if _, suspect := slices.BinarySearch(seen.suspects, file); suspect {
			b.warnOfSoughtFiles(file)
		}
		decorated = decorated || b.warnOfDecorators(file)
		b.warnIfStale(file)
	}
}

// warnOfSoughtFiles covers the files that code looks for beside itself, or by a computed name.
func (b *build) warnOfSoughtFiles(file string) {
	module := b.moduleAt(file)
	for _, neighbour := range module.Neighbours {
		source := sourceOf(filepath.Join(filepath.Dir(file), neighbour.Path))
		if source == "" || neighbour.Path == "." {
			continue
		}
		place := path.Join(path.Dir(b.layout.module), neighbour.Path)
		advice := fmt.Sprintf(`ship it with "include: {%s: %s}"`, filepath.ToSlash(b.Show(source)), place)
		if !filepath.IsLocal(place) {
			advice = "import it, or look for it from process.cwd() and ship it with \"include\""
		} else if slices.Contains(entryExtensions, filepath.Ext(source)) {
			advice = `add it to the list under "entry"`
		}
		b.result.Caveats = append(b.result.Caveats, recipe.Caveat{
			Missing: place,
			Text:    fmt.Sprintf("%s looks for %s beside itself, and the bundle does not bring it; %s", b.lineWith(file, path.Base(neighbour.Path)), neighbour.Path, advice),
		})
	}
	for _, computed := range module.Computed {
		if computed.Guessed() {
			b.warn("%s: in a bundle, a computed name finds a file only with its extension; end it with one, as in `%s${name}.js`",
				b.lineWith(file, computed.Prefix), computed.Prefix)
		}
	}
}

// lineWith returns a file's name with the first line that has text in a string.
func (b *build) lineWith(file, text string) string {
	source, _ := recipe.ReadText(file) // it has just been bundled
	at := regexp.MustCompile("[\"'`/]" + regexp.QuoteMeta(text)).FindIndex(source)
	if at == nil {
		return b.Show(file)
	}
	return fmt.Sprintf("%s:%d", b.Show(file), 1+bytes.Count(source[:at[0]], []byte("\n")))
}

// decorator matches an @ that no quote or comment comes before on its line.
var decorator = lazy.Regexp("(?m)^[^\"'`*/\n]*@[A-Za-z_$]")

// warnOfDecorators reports whether a file has decorators that expect what only tsc can write.
func (b *build) warnOfDecorators(file string) bool {
	config := b.scope(filepath.Dir(file))
	if _, typed := typedLoaders[filepath.Ext(file)]; !typed || config == nil || !config.decoratorMetadata {
		return false
	}
	source, _ := recipe.ReadText(file) // it has just been bundled
	if !decorator().Match(source) {
		return false
	}
	b.warn(`%s has decorators, and esbuild cannot honour emitDecoratorMetadata; if they need their types, as NestJS and TypeORM do, build with tsc in a "command", and otherwise turn the option off`,
		b.Show(file))
	return true
}

// outputFolders are where compilers usually write.
var outputFolders = []string{"dist", "build", "out", "lib"}

// warnIfStale covers a file that a workspace package has compiled from its own src folder.
func (b *build) warnIfStale(file string) {
	if compiledFrom[filepath.Ext(file)] == nil {
		return
	}
	for built := range recipe.Upward(filepath.Dir(file)) {
		root := filepath.Dir(built)
		source := filepath.Join(root, "src")
		if disk.Within(root, b.src) {
			return // the function's own package, whose handler is bundled from source
		}
		if !slices.Contains(outputFolders, filepath.Base(built)) || !recipe.IsDir(source) || !recipe.Exists(filepath.Join(root, "package.json")) {
			continue
		}
		caveat := recipe.Caveat{Source: source, Built: built, Text: fmt.Sprintf(
			`%s is older than its source, so edits in %s do not ship; build that package, or point its "exports" at the source`, b.Show(built), b.Show(source))}
		if !slices.Contains(b.result.Caveats, caveat) {
			b.inputs.Tree(recipe.Tree{Dir: source})
			b.result.Caveats = append(b.result.Caveats, caveat)
		}
		return
	}
}
