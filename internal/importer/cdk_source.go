package importer

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// maxBundleSize is far above a bundle that Lambda would start in good time.
const maxBundleSize = 64 << 20

// source finds the code behind a resource's asset. The CDK keeps a copy and does not
// say of what, so the original is the one folder with the same content, or the file
// that the bundle names as its entry.
func (a *assembly) source(f *Function, resource *yamlfile.Node, code string) {
	staged := cmp.Or(resource.Get("Metadata", "aws:asset:path").String(), "asset."+stem(resource.Get("Properties", code, "S3Key").String()))
	// With --no-staging, the path is the original's.
	if f.Src = locate(staged, a.dir); f.Src != "" && !strings.HasPrefix(filepath.Base(f.Src), "asset.") {
		return
	}
	f.Src = ""
	asset := filepath.Join(a.dir, staged)
	if !exists(asset) {
		asset = filepath.Join(a.dir, "..", staged) // a stage's assets are in the app's assembly
	}
	if !isTrue(resource.Get("Metadata", "aws:asset:is-bundled")) {
		a.findCopied(f, asset)
	}
	if f.Src == "" && strings.HasPrefix(f.Runtime, "nodejs") {
		a.findBundled(f, asset)
	}
	if f.Src == "" && strings.HasPrefix(f.Runtime, "python") {
		a.findInstalled(f, asset)
	}
	if f.Src == "" {
		a.notef("%s: its asset cannot be traced to one source here; run `cdk synth` if the code has changed since, or fill in \"src\" and any \"build\"", f.Key)
	}
}

// findCopied looks for the folder or archive that asset is a copy of.
func (a *assembly) findCopied(f *Function, asset string) {
	if isFile(asset) {
		var archives []string
		for name, files := range a.index() {
			if isArchive(name) {
				archives = append(archives, files...)
			}
		}
		f.Src = only(archives, func(file string) bool { return sameContent(file, asset) })
		return
	}
	if f.Src = a.folderWith(asset, slices.Collect(sourceFiles(asset))); f.Src == "" {
		return
	}
	// What the copy lacks was left out by the construct's "exclude".
	var dropped []string
	_ = fs.WalkDir(os.DirFS(f.Src), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // the build reports a folder that cannot be read
		}
		missing := !exists(asset, name)
		if missing && !slices.Contains(neverShipped, name) {
			dropped = append(dropped, anchor(escapeGlob.Replace(name)))
		}
		if entry.IsDir() && (missing || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return nil
	})
	if len(dropped) > 0 {
		a.notef(`%s: "exclude" names what is in its folder and not in the CDK's asset; replace that with the construct's own patterns`, f.Key)
		a.exclude(f, dropped)
	}
}

// findInstalled looks for the folder whose Python code was copied into asset beside its dependencies.
func (a *assembly) findInstalled(f *Function, asset string) {
	module := strings.ReplaceAll(trimExtension(f.Handler), ".", "/") + ".py"
	if src := a.folderWith(asset, []string{module}); src != "" && dependencyList(src) != "" {
		f.Src, f.Recipe = src, builder.Python{}
	} else if names := slices.Collect(sourceFiles(asset)); a.folderWith(asset, names) == src {
		f.Src = src
	}
}

// bundledFile matches the comment that esbuild writes above the code of each file.
var bundledFile = lazy.Regexp(`(?m)^// (\S.*\.[cm]?[jt]sx?)$`)

// findBundled looks for the entry that esbuild bundled into asset.
func (a *assembly) findBundled(f *Function, asset string) {
	recipe := builder.Node{Format: "cjs"}
	bundle := filepath.Join(asset, trimExtension(f.Handler)+".js")
	if !exists(bundle) {
		recipe.Format, bundle = "esm", trimExtension(bundle)+".mjs"
	}
	code, err := yamlfile.ReadText(bundle, maxBundleSize)
	if err != nil {
		return
	}
	var inputs []string
	for _, m := range bundledFile().FindAllSubmatch(code, -1) {
		// The paths start at the folder with the lock file, which may be above the app.
		inputs = append(inputs, locate(string(m[1]), a.app, filepath.Dir(a.dir), filepath.Dir(a.app), filepath.Join(a.app, "..", "..")))
	}
	recipe.Minify, recipe.Sourcemap = len(inputs) == 0, exists(bundle+".map")
	if recipe.Minify {
		var sourceMap struct{ Sources []string }
		data, _ := yamlfile.ReadText(bundle+".map", maxBundleSize)
		_ = json.Unmarshal(data, &sourceMap) // without a map, there are no inputs
		for _, source := range sourceMap.Sources {
			inputs = append(inputs, locate(source, asset))
		}
	}

	export := strings.TrimPrefix(path.Ext(f.Handler), ".")
	for _, input := range slices.Backward(inputs) {
		isOwn := input != "" && !strings.Contains(filepath.ToSlash(input), "/node_modules/")
		if isOwn && slices.ContainsFunc(nodeExports(readSource(input)), func(e declaration) bool { return e.name == export }) {
			f.Src, recipe.Entry = filepath.Dir(input), filepath.Base(input)
			break
		}
	}
	if f.Src == "" {
		return
	}
	recipe.External = slices.Sorted(maps.Keys(readManifest(asset).Dependencies))
	if runtimeSDK().Match(code) {
		recipe.External = append(recipe.External, "@aws-sdk/*")
	}
	f.Recipe = recipe
	a.notef(`%s: its entry and format are read from the CDK's bundle; copy any other "bundling" option under "build"`, f.Key)
}

// runtimeSDK matches an import of the SDK that was left out of a bundle.
var runtimeSDK = lazy.Regexp(`(require\(|from ?)"@aws-sdk/`)

// folderWith returns the one folder of the app that has the named files as asset has them, or "".
func (a *assembly) folderWith(asset string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	var folders []string
	for _, file := range a.index()[path.Base(names[0])] {
		if folder, ok := strings.CutSuffix(file, filepath.FromSlash("/"+names[0])); ok {
			folders = append(folders, folder)
		}
	}
	return only(folders, func(folder string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !sameContent(filepath.Join(folder, name), filepath.Join(asset, name)) })
	})
}

// index lists the app's files by their base name. It starts at the repository's
// root if that is near, as the code is often beside the app's own folder.
func (a *assembly) index() map[string][]string {
	if a.files == nil {
		root := a.app
		for _, up := range []string{"..", "../.."} {
			if !exists(root, ".git") && exists(a.app, up, ".git") {
				root = filepath.Join(a.app, up)
			}
		}
		a.files = map[string][]string{}
		for name := range sourceFiles(root) {
			a.files[path.Base(name)] = append(a.files[path.Base(name)], filepath.Join(root, name))
		}
	}
	return a.files
}

// sourceFiles yields the slash-separated names of the files below root, other than
// those that are installed, hidden or some tool's copies.
func sourceFiles(root string) iter.Seq[string] {
	return func(yield func(string) bool) {
		visited := 0
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch visited++; {
			case err != nil, name == ".":
			case entry.IsDir() && (isInstalledOrHidden(entry.Name()) || entry.Name() == "__pycache__" || isAssembly(filepath.Join(root, name))):
				return fs.SkipDir
			case visited > maxVisited, !entry.IsDir() && !yield(name):
				return fs.SkipAll
			}
			return nil
		})
	}
}

// only returns the one path that match accepts, or "" if there are none or several.
func only(paths []string, match func(string) bool) string {
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !match(path) }); len(paths) == 1 {
		return paths[0]
	}
	return ""
}

func sameContent(a, b string) bool {
	if !isFile(a) || !isFile(b) {
		return false
	}
	first, errA := os.ReadFile(a)
	second, errB := os.ReadFile(b)
	return errA == nil && errB == nil && slices.Equal(first, second)
}
