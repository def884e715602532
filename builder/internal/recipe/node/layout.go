package node

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// layout is what goes into the bundler, and what comes out.
type layout struct {
	src, entry string
	// module and extension are the bundle's place in the zip.
	module, extension string
	esm               bool
}

// extensions tell Node a bundle's format without a package.json.
var extensions = map[string]string{"cjs": ".js", "esm": ".mjs"}

// entryExtensions puts TypeScript first: JavaScript beside it is tsc's output,
// and may be stale.
var entryExtensions = []string{".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".jsx"}

func (b *build) findLayout(project manifest) (layout, error) {
	l := layout{src: b.src, entry: b.Entry, module: "index"}
	modules := []string{"index"}
	switch {
	case b.Google && filepath.IsLocal(b.SourceFile):
		l.module, l.extension = stem(path.Clean(b.SourceFile)), path.Ext(b.SourceFile)
		modules = []string{l.module}
	case b.Google:
		modules = append(modules, "function")
		if project.Main != "" && filepath.Dir(project.path) == b.src {
			modules = slices.Insert(modules, 0, stem(path.Clean(project.Main)))
		}
	case b.Handler != "":
		// Lambda reads "src/app.routes.get" as the export routes.get of src/app.
		dir, file := path.Split(b.Handler)
		file, _, _ = strings.Cut(file, ".")
		if l.module = path.Join(dir, file); file == "" || !filepath.IsLocal(l.module) {
			return l, fmt.Errorf("handler %q names no file in the package; write it as file.export, and set \"entry\" if the source lies elsewhere", b.Handler)
		}
		modules = []string{l.module}
	case b.Entry != "":
		l.module = stem(filepath.Base(b.Entry))
	}

	if l.entry == "" {
		if l.entry = b.findEntry(modules); l.entry == "" {
			return l, fmt.Errorf("nothing to bundle: %s has no %s.ts or %[2]s.js; set \"handler\", or \"entry\" under \"build\"",
				b.Show(b.src), modules[0])
		}
	} else if b.inputs.File(l.entry); !recipe.Exists(l.entry) {
		return l, fmt.Errorf("entry %s does not exist; correct \"entry\" under \"build\"", b.Show(l.entry))
	}

	natural := "cjs"
	if ext := filepath.Ext(l.entry); ext == ".mts" || ext == ".mjs" || project.Type == "module" && ext != ".cts" && ext != ".cjs" {
		natural = "esm"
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

// findEntry returns the source of the first of modules that has one, or "".
func (b *build) findEntry(modules []string) string {
	for _, module := range modules {
		stems := []string{module, "src/" + module}
		if dir, rest, _ := strings.Cut(module, "/"); rest != "" && slices.Contains([]string{"dist", "build", "out", "lib"}, dir) {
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
