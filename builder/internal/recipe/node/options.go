package node

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// defaultTarget is old enough for any runtime that a cloud still updates.
const defaultTarget = "node18"

// Options are the recipe's settings, as builder.Node describes them.
type Options struct {
	Entry, Format, Target string
	Minify, Sourcemap     bool
	External, MoreEntries []string
	Loader, Define        map[string]string
	Conditions            []string
	Alias                 map[string]string
	Banner, TSConfig      string
}

// commonJSImports are what an ES module needs to give CommonJS packages their globals.
const commonJSImports = `import { createRequire as __fnwatchRequire } from "node:module";
import { fileURLToPath as __fnwatchPath } from "node:url";
import { dirname as __fnwatchDir } from "node:path";
`

// esmBanner returns the user's banner, followed by the CommonJS globals that it
// does not set itself. They are declared with var, as esbuild declares the
// bundle's own top-level names, so the two never clash.
func esmBanner(own string) string {
	var globals []string
	for _, global := range []struct{ name, value string }{
		{"require", "__fnwatchRequire(import.meta.url)"},
		{"__filename", "__fnwatchPath(import.meta.url)"},
		{"__dirname", "__fnwatchDir(__filename)"},
	} {
		if !regexp.MustCompile(`\b` + global.name + `\s*=[^=]`).MatchString(own) {
			globals = append(globals, global.name+" = "+global.value)
		}
	}
	if len(globals) == 0 {
		return own
	}
	return strings.TrimPrefix(own+"\n", "\n") + commonJSImports + "var " + strings.Join(globals, ", ") + ";"
}

// importMeta does the reverse, for ES modules inside CommonJS. A bundle that
// does not use it does not contain it.
const importMeta = `const url = /* @__PURE__ */ (() => require("node:url").pathToFileURL(__filename).href)();
const filename = /* @__PURE__ */ (() => __filename)(), dirname = /* @__PURE__ */ (() => __dirname)();
export { url as "import.meta.url", filename as "import.meta.filename", dirname as "import.meta.dirname" };`

var (
	nodeVersion = lazy.Regexp(`^node(?:js)?(\d+(?:\.\d+){0,2})(?:\.x)?$`)

	languageVersions = map[string]api.Target{
		"es2015": api.ES2015, "es2016": api.ES2016, "es2017": api.ES2017, "es2018": api.ES2018,
		"es2019": api.ES2019, "es2020": api.ES2020, "es2021": api.ES2021, "es2022": api.ES2022,
		"es2023": api.ES2023, "es2024": api.ES2024, "es2025": api.ES2025, "esnext": api.ESNext,
	}
)

// leftOut returns the names and patterns of the packages that are not bundled.
func (r *Recipe) leftOut(l layout) []string {
	all := slices.Concat(r.External, l.unbundled, []string{l.tracer})
	return slices.DeleteFunc(all, func(pattern string) bool { return pattern == "" || pattern[0] == '!' })
}

func (r *Recipe) options(l layout) (api.BuildOptions, error) {
	options := api.BuildOptions{
		EntryPointsAdvanced: append([]api.EntryPoint{{InputPath: l.entry, OutputPath: l.module}}, l.more...),
		OutExtension:        map[string]string{".js": l.extension},
		// Nothing is written there. It makes the paths in source maps relative
		// to the source, and so the same on every machine.
		AbsWorkingDir: l.src,
		Outdir:        l.src,

		Bundle:   true,
		Platform: api.PlatformNode,
		Metafile: true,
		LogLevel: api.LogLevelSilent,
		Plugins:  []api.Plugin{r.seen.plugin()},

		Loader:     loaders(r.Loader),
		Define:     r.Define,
		Alias:      r.Alias,
		Conditions: l.conditions,
		Tsconfig:   r.TSConfig,
		// An asset lies beside the bundle, so the path that its import gives holds from __dirname.
		AssetNames: path.Join(path.Dir(l.module), "[name]-[hash]"),

		MinifyWhitespace:  r.Minify,
		MinifyIdentifiers: r.Minify,
		MinifySyntax:      r.Minify,
		KeepNames:         r.Minify, // error classes are told apart by name
	}
	if r.Sourcemap {
		options.Sourcemap = api.SourceMapLinked
	}
	if l.esm {
		options.Format = api.FormatESModule
		options.Banner = map[string]string{"js": esmBanner(r.Banner)}
	} else {
		options.Format = api.FormatCommonJS
		options.Banner = map[string]string{"js": r.Banner}
		options.Inject = []string{"fnwatch:import.meta"}
		options.Plugins = slices.Insert(options.Plugins, 0, importMetaPlugin)
	}

	if r.Google {
		// Functions register with the copy that loads them, not a bundled one.
		options.External = []string{framework}
	} else {
		options.External = []string{"/opt/*"} // where layers are unpacked
	}
	for _, pattern := range r.leftOut(l) {
		if pattern == "*" { // which to esbuild would also match the function's own files
			options.Packages = api.PackagesExternal
		} else {
			options.External = append(options.External, pattern)
		}
	}

	target := strings.ToLower(r.Target)
	if target == "" {
		target = cmp.Or(nodeVersion().FindString(r.Runtime), defaultTarget)
	}
	if match := nodeVersion().FindStringSubmatch(target); match != nil {
		options.Engines = []api.Engine{{Name: api.EngineNode, Version: match[1]}}
	} else if options.Target = languageVersions[target]; options.Target == api.DefaultTarget {
		return options, fmt.Errorf("target %q is unknown; use a Node version such as node22, or a language version such as es2022", r.Target)
	}
	return options, nil
}

// warnOfUnquotedDefines catches "STAGE: prod", which esbuild takes for a variable
// named prod. YAML removes one pair of quotes, so the mistake is easy to make.
func (b *build) warnOfUnquotedDefines() {
	known := []string{"true", "false", "null", "undefined", "NaN", "Infinity", "this", "global", "globalThis", "process", "require", "__dirname", "__filename"}
	for _, name := range slices.Sorted(maps.Keys(b.Define)) {
		value := b.Define[name]
		if token.IsIdentifier(value) && !slices.Contains(known, value) && !strings.Contains(b.Banner, value) {
			b.warn(`define replaces %s with a variable, not with text; for text, put it in both kinds of quotes, as in '"text"'`, name)
		}
	}
}

const importMetaPath = "import.meta"

var importMetaPlugin = api.Plugin{Name: "import.meta", Setup: func(build api.PluginBuild) {
	const namespace = "fnwatch"
	build.OnResolve(api.OnResolveOptions{Filter: `^fnwatch:import\.meta$`}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Namespace: namespace, Path: importMetaPath}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: namespace}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: new(importMeta)}, nil
	})
}}
