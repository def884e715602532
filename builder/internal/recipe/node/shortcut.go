package node

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// shortcuts keep esbuild from parsing a package of "type": "module" again in every run, which can
// be most of a rebuild: it files a parse under a pointer to the manifest, and that is new each time.
// A file that a plugin resolves has no type. So this resolves those to which the type makes no
// difference: ES modules that import only ES modules.
type shortcuts struct {
	// known are the imports that named such a file in the bundler's first good run.
	known map[request]bool
	// folders holds a [folder] for each that this run has asked about.
	folders sync.Map
}

// folder is what the manifest above a folder says of its files.
type folder struct{ eligible, pure bool }

func (s *shortcuts) plugin() api.Plugin {
	return api.Plugin{Name: "shortcuts", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^\..*\.js$`, Namespace: "file"}, s.resolve)
	}}
}

func (s *shortcuts) resolve(args api.OnResolveArgs) (result api.OnResolveResult, _ error) {
	if !s.known[request{args.ResolveDir, args.Path}] {
		return result, nil
	}
	file := filepath.Join(args.ResolveDir, args.Path)
	f := s.folder(filepath.Dir(file))
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && f.eligible {
		if result.Path = file; f.pure {
			result.SideEffects = api.SideEffectsFalse
		}
	}
	return result, nil
}

func (s *shortcuts) folder(dir string) folder {
	if f, ok := s.folders.Load(dir); ok {
		return f.(folder)
	}
	var f folder
	for above := range recipe.Upward(dir) {
		if text, err := os.ReadFile(filepath.Join(above, "package.json")); err == nil {
			var m map[string]json.RawMessage
			_ = json.Unmarshal(text, &m) // One that is broken has no type.
			effects := string(m["sideEffects"])
			f.pure = effects == "false"
			f.eligible = string(m["type"]) == `"module"` && (f.pure || effects == "" || effects == "true") && recipe.Real(dir) == dir
			break
		}
	}
	s.folders.Store(dir, f)
	return f
}

// held takes in a run's metafile, and reports whether the run gave what it would have without
// shortcuts. If not, the shortcuts at fault are gone.
func (s *shortcuts) held(src string, meta metafile) bool {
	s.folders.Clear()
	if failed, hasNone := len(meta.Inputs) == 0, s.known != nil && len(s.known) == 0; failed || hasNone {
		return true
	}
	typeless := map[string]bool{}
	for file, input := range meta.Inputs {
		typeless[file] = input.Format == "esm"
		for _, imported := range input.Imports {
			esm := imported.Kind == "import-statement" && meta.Inputs[imported.Path].Format == "esm"
			injected := imported.External && (imported.Path == "<runtime>" || imported.Path == importMetaPath)
			typeless[file] = typeless[file] && (esm || injected)
		}
	}
	first, held := s.known == nil, true
	if first {
		s.known = map[request]bool{}
	}
	for file, input := range meta.Inputs {
		dir := filepath.Dir(recipe.Resolve(src, file))
		for _, imported := range input.Imports {
			r, target := request{dir, imported.Original}, recipe.Resolve(src, imported.Path)
			fits := typeless[imported.Path] && installed(target) && script.IsRelative(r.specifier) && filepath.Join(dir, r.specifier) == target
			if first && fits {
				s.known[r] = true
			} else if s.known[r] && !fits {
				delete(s.known, r)
				held = false
			}
		}
	}
	return held
}
