package node

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// layout is what goes into the bundler, and what comes out.
type layout struct {
	src, entry string
	// module and extension are the bundle's place in the zip.
	module, extension string
	esm               bool
	more              []api.EntryPoint // the entries besides the handler's
	conditions        []string
	// tracer is the package that holds the handler, and wrapped the module that a wrapper of the project's own loads.
	tracer, wrapped string
	// unbundled are the packages that are external though the config does not say so.
	unbundled []string
}

// extensions tell Node a bundle's format without a package.json.
var extensions = map[string]string{"cjs": ".js", "esm": ".mjs"}

// entryExtensions puts TypeScript first: JavaScript beside it is tsc's output,
// and may be stale.
var entryExtensions = []string{".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".jsx"}

func (b *build) findLayout(project manifest) (layout, error) {
	l := layout{src: b.src, module: "index"}
	modules := []string{"index"}
	switch {
	case b.Google:
		modules = append(modules, "function")
		if project.Main != "" && filepath.Dir(project.path) == b.src {
			modules = slices.Insert(modules, 0, stem(path.Clean(project.Main)))
		}
	default:
		if err := b.followHandler(&l); err != nil {
			return l, err
		}
		modules = []string{l.module}
	}

	if err := b.placeEntries(&l, modules); err != nil {
		return l, err
	}
	l.conditions = b.conditions(filepath.Dir(l.entry))

	natural := "cjs"
	switch filepath.Ext(l.entry) {
	case ".mts", ".mjs":
		natural = "esm"
	case ".cts", ".cjs":
	default:
		if project.Type == "module" {
			natural = "esm"
		}
	}
	format := cmp.Or(b.Format, natural)
	if l.esm = format == "esm"; extensions[format] == "" {
		return l, fmt.Errorf("format %q is unknown; use cjs or esm", format)
	}
	if l.extension == "" {
		l.extension = extensions[format]
	}
	return l, nil
}

// placeEntries chooses the handler's entry, and gives each of the others the same
// place beside its bundle that it has beside its source.
func (b *build) placeEntries(l *layout, modules []string) error {
	if b.Entry == "" {
		if l.entry = b.findEntry(modules); l.entry == "" {
			return fmt.Errorf("nothing to bundle: %s has no %s.ts or %[2]s.js; set \"handler\", or \"entry\" under \"build\"",
				b.Show(b.src), modules[0])
		}
	}
	entries := append([]string{cmp.Or(b.Entry, l.entry)}, b.MoreEntries...)
	for _, entry := range entries {
		if b.inputs.File(entry); !recipe.Exists(entry) {
			return fmt.Errorf("entry %s does not exist; correct \"entry\" under \"build\"", b.Show(entry))
		}
	}
	named := func(module string) int {
		return slices.IndexFunc(entries, func(entry string) bool { return strings.HasSuffix(stem(filepath.ToSlash(entry)), "/"+module) })
	}
	own := named(l.module)
	if own < 0 {
		own = max(0, named(path.Base(l.module)))
	}
	l.entry = entries[own]

	taken := map[string]string{l.module: l.entry}
	if l.wrapped != "" {
		taken[l.wrapped] = b.findEntry([]string{l.wrapped})
		l.more = append(l.more, api.EntryPoint{InputPath: taken[l.wrapped], OutputPath: l.wrapped})
	}
	for _, entry := range entries {
		rel, _ := filepath.Rel(filepath.Dir(l.entry), entry) // both are absolute
		module := path.Join(path.Dir(l.module), stem(filepath.ToSlash(rel)))
		if !filepath.IsLocal(module) {
			module = strings.ReplaceAll(module, "../", "")
		}
		switch other := taken[module]; {
		case entry == l.entry, entry == other:
		case other != "":
			return fmt.Errorf("the entries %s and %s would both be bundled as %s; rename one", b.Show(other), b.Show(entry), module)
		default:
			taken[module] = entry
			l.more = append(l.more, api.EntryPoint{InputPath: entry, OutputPath: module})
		}
	}
	return nil
}

// conditions returns those that the config sets, and those of the tsconfig that
// governs dir. esbuild matches "module" only while it is given none.
func (b *build) conditions(dir string) []string {
	config := b.scope(recipe.Real(dir))
	switch {
	case config == nil || len(config.conditions) == 0:
		return b.Conditions
	case b.Conditions == nil:
		return append([]string{"module"}, config.conditions...)
	}
	return slices.Concat(b.Conditions, config.conditions)
}

// findEntry returns the source of the first of modules that has one, or "".
func (b *build) findEntry(modules []string) string {
	for _, module := range modules {
		stems := []string{module, "src/" + module}
		if dir, rest, _ := strings.Cut(module, "/"); rest != "" && slices.Contains(outputFolders, dir) {
			stems = []string{"src/" + rest, module, rest} // the module is named for where tsc puts it
		}
		for _, stem := range stems {
			for _, ext := range entryExtensions {
				if file := filepath.Join(b.src, stem+ext); b.inputs.Probe(file) {
					return file
				}
			}
		}
	}
	return ""
}

// stem returns a source file's name without its extension.
func stem(name string) string {
	if ext := path.Ext(name); slices.Contains(entryExtensions, ext) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}
