package node

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// request is an import, as it is written in a file in dir.
type request struct{ dir, specifier string }

// sightings are what esbuild looks at. The metafile lists only what it found,
// and only after a good build; a failed one needs watching just as much.
type sightings struct {
	mu sync.Mutex
	sighted
}

type sighted struct {
	files    []string
	bytes    int // in those files
	requests []request
	// suspects are the files that may look for others when they run.
	suspects []string
}

func (s *sightings) plugin() api.Plugin {
	return api.Plugin{Name: "fnwatch", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: ".", Namespace: "file"}, s.resolving)
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, s.loading)
	}}
}

func (s *sightings) resolving(args api.OnResolveArgs) (api.OnResolveResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request{args.ResolveDir, args.Path})
	return api.OnResolveResult{}, nil
}

func (s *sightings) loading(args api.OnLoadArgs) (api.OnLoadResult, error) {
	// Left to itself, esbuild misses an edit that keeps the size and the mtime.
	// It still parses only the files whose content is new.
	data, err := os.ReadFile(args.Path)
	suspect := slices.Contains(entryExtensions, filepath.Ext(args.Path)) && maySeekFiles(data)
	s.mu.Lock()
	if suspect {
		s.suspects = append(s.suspects, args.Path)
	}
	s.files, s.bytes = append(s.files, args.Path), s.bytes+len(data)
	s.mu.Unlock()
	if len(args.With) > 0 {
		return api.OnLoadResult{}, nil // the import's attributes choose the loader
	}
	return api.OnLoadResult{Contents: new(string(data)), Loader: api.LoaderDefault}, err
}

// take returns what was seen since it was last called, with the files sorted.
func (s *sightings) take() sighted {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.sighted
	s.sighted = sighted{}
	slices.Sort(seen.files)
	slices.Sort(seen.suspects)
	return seen
}

// track records as inputs the files that were bundled, the files that steer
// the bundler, and the absent files that an import would prefer if they appeared.
func (b *build) track(files []string, requests []request) {
	for _, file := range files {
		b.inputs.File(file)
		b.scope(filepath.Dir(file))
		if b.Sourcemap {
			b.inputs.File(file + ".map")
		}
		if !installed(file) {
			base := stem(file)
			if filepath.Base(base) == "index" {
				base = filepath.Dir(base)
			}
			b.trackRivals(base, file)
		}
	}
	for _, r := range requests {
		if !b.imports[r] {
			b.imports[r] = true
			b.trackImport(r)
		}
	}
}

func (b *build) trackImport(r request) {
	if name := cmp.Or(script.PackageName(r.specifier), r.specifier); b.Alias[name] != "" {
		r = request{b.src, b.Alias[name] + r.specifier[len(name):]}
	}
	if script.IsRelative(r.specifier) {
		if !installed(r.dir) {
			b.trackRivals(filepath.Join(r.dir, r.specifier), "")
		}
		return
	}
	for _, base := range b.scope(r.dir).places(r.specifier) {
		b.trackRivals(base, "")
	}
	if name := script.PackageName(r.specifier); name != "" {
		b.findPackage(r.dir, name)
	}
}

// resolveExtensions are those that esbuild tries, in its order.
var resolveExtensions = []string{".tsx", ".ts", ".jsx", ".js", ".css", ".json"}

// trackRivals records the files that an import of base could mean, up to
// winner or, if that is empty, the first that exists.
func (b *build) trackRivals(base, winner string) {
	rivals := []string{base}
	for _, ext := range resolveExtensions {
		rivals = append(rivals, base+ext)
	}
	if ext := filepath.Ext(base); strings.Contains(ext, "js") { // TypeScript imports a.ts as "./a.js"
		typed := stem(base) + strings.Replace(ext, "js", "ts", 1)
		rivals = append(rivals, typed, strings.TrimSuffix(typed, "x"), typed+"x")
	}
	b.inputs.Probe(filepath.Join(base, "package.json"))
	for _, ext := range resolveExtensions {
		rivals = append(rivals, filepath.Join(base, "index"+ext))
	}
	if winner != "" && !slices.Contains(rivals, winner) {
		return
	}
	for _, rival := range rivals {
		if !b.inputs.Probe(rival) {
			continue
		}
		if firstFile := winner == "" && !recipe.IsDir(rival); firstFile || rival == winner {
			return
		}
	}
}

// unbundled returns the imports that the bundle leaves to Node, sorted. On the
// way it records the folders that imports such as `./locale/${name}.js` cover.
func (b *build) unbundled(meta metafile) []request {
	// An input's list also has the imports that were dropped, such as those of types.
	kept := map[string]bool{}
	for _, output := range meta.Outputs {
		for _, imported := range output.Imports {
			kept[imported.Path] = true
		}
	}
	var requests []request
	for file, input := range meta.Inputs {
		dir := filepath.Dir(recipe.Resolve(b.src, file))
		for _, imported := range input.Imports {
			prefix, _, wild := strings.Cut(imported.Path, "*")
			switch {
			case wild && strings.HasPrefix(prefix, "."):
				folder := prefix[:strings.LastIndexByte(prefix, '/')+1]
				b.inputs.Tree(recipe.Tree{Dir: filepath.Join(dir, folder), Ignore: []string{"node_modules/"}})
			case imported.External && kept[imported.Path]:
				requests = append(requests, request{dir, imported.Path})
			}
		}
	}
	slices.SortFunc(requests, func(a, b request) int {
		return strings.Compare(a.specifier+"\x00"+a.dir, b.specifier+"\x00"+b.dir)
	})
	return requests
}

// installed reports whether a package manager put path there, as opposed to
// linking to it.
func installed(path string) bool {
	return strings.Contains(filepath.ToSlash(path)+"/", "/node_modules/")
}
