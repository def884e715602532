package node

import (
	"bytes"
	"hash/maphash"
	"maps"
	"path/filepath"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// describeBundle says what the handler's bundle imports and exports, so that the
// static check need not parse it after every save.
func (b *build) describeBundle(meta metafile) recipe.Bundle {
	name := b.layout.module + b.layout.extension
	output := meta.Outputs[name]
	// A banner is pasted in unread, and may clash with the bundle's own names.
	bundle := recipe.Bundle{Path: name, Unparsed: b.Banner != ""}
	listed := map[string]bool{}
	for _, imported := range output.Imports {
		if imported.Kind != "dynamic-import" && imported.Kind != "require-resolve" && b.isExternal(imported.Path) {
			listed[imported.Path] = true
		}
	}
	for _, specifier := range slices.Sorted(maps.Keys(listed)) {
		bundle.Module.Imports = append(bundle.Module.Imports, script.Import{Specifier: specifier, ESM: b.layout.esm})
	}

	entry := b.moduleAt(output.EntryPoint)
	bundle.Module.ExportsObject, bundle.Module.Registered = entry.ExportsObject, entry.Registered
	switch isESM := meta.Inputs[output.EntryPoint].Format == "esm"; {
	case b.layout.esm:
		bundle.Module.ESMLine = 1
		bundle.Module.Declared = script.Exports{Names: output.Exports, Open: b.exportsOf(meta, output.EntryPoint, nil).Open && isESM}
		bundle.Module.ExportsObject = entry.ExportsObject || !isESM
	case isESM:
		bundle.Module.Assigned = b.exportsOf(meta, output.EntryPoint, nil)
	default:
		bundle.Module.Assigned = entry.Assigned
	}
	return bundle
}

// exportsOf returns the names that a bundled ES module exports, with those of each "export *".
func (b *build) exportsOf(meta metafile, file string, through []string) script.Exports {
	if slices.Contains(through, file) {
		return script.Exports{}
	}
	declared := b.moduleAt(file).Declared
	all := script.Exports{Names: slices.Clone(declared.Names), Open: declared.Open || meta.Inputs[file].Format != "esm"}
	for _, specifier := range declared.From {
		imports := meta.Inputs[file].Imports
		i := slices.IndexFunc(imports, func(in metaImport) bool { return in.Original == specifier })
		if i < 0 || installed("/"+imports[i].Path) {
			return script.Exports{Open: true}
		}
		more := b.exportsOf(meta, imports[i].Path, append(through, file))
		all.Names, all.Open = append(all.Names, more.Names...), all.Open || more.Open
	}
	return all
}

// parsed is a module with a hash of the content that it was read from.
type parsed struct {
	sum    uint64
	module script.Module
}

// moduleAt reads a JavaScript or TypeScript file. One that cannot be read may export anything.
func (b *build) moduleAt(file string) script.Module {
	file = recipe.Resolve(b.src, file)
	unknown := script.Module{Declared: script.Exports{Open: true}, Assigned: script.Exports{Open: true}}
	source, err := recipe.ReadText(file)
	if err != nil {
		return unknown
	}
	sum := maphash.Bytes(seed, source)
	if last, ok := b.parsed[file]; ok && last.sum == sum {
		return last.module
	}
	if loader, typed := typedLoaders[filepath.Ext(file)]; typed {
		plain := api.Transform(string(source), api.TransformOptions{Loader: loader, Target: api.ES2022, LogLevel: api.LogLevelSilent})
		if source = plain.Code; len(plain.Errors) > 0 {
			return unknown
		}
	}
	module, ok := script.Parse(source)
	if !ok {
		module = unknown
	}
	b.parsed[file] = parsed{sum, module}
	return module
}

var seed = maphash.MakeSeed()

var typedLoaders = map[string]api.Loader{".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".tsx": api.LoaderTSX, ".jsx": api.LoaderJSX}

// replaceableExports ends a CommonJS bundle of an ES module. esbuild makes such
// exports read-only, and tracers wrap a handler by replacing it.
const replaceableExports = `module.exports = Object.defineProperty(Object.assign({}, module.exports), "__esModule", { value: true });` + "\n"

// withReplaceableExports adds that line, above the source map's comment if there is one.
func withReplaceableExports(bundle []byte) []byte {
	end := bytes.LastIndexByte(bytes.TrimSuffix(bundle, []byte("\n")), '\n') + 1
	if !bytes.HasPrefix(bundle[end:], []byte("//# sourceMappingURL=")) {
		end = len(bundle)
	}
	return slices.Concat(bundle[:end], []byte(replaceableExports), bundle[end:])
}
