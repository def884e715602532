// Package node is the recipe that bundles JavaScript and TypeScript with
// esbuild, in this process.
package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
)

// Recipe bundles the function's entry and all that it imports.
type Recipe struct {
	recipe.Function
	Options
	// Layered says that external packages ship as a layer.
	Layered bool

	// Pool holds the recipe's bundler between runs.
	Pool *Pool

	seen       sightings
	parsed     map[string]parsed // by file
	unbundling unbundling        // as the last run found it
}

// Version returns the version of esbuild that is built in.
var Version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == "github.com/evanw/esbuild" {
				return dep.Version
			}
		}
	}
	return "built in"
})

// Plan leaves the inputs to Run, which learns them from the bundler.
func (r *Recipe) Plan() recipe.Plan { return recipe.Plan{Salt: Version()} }

// Run bundles the function.
func (r *Recipe) Run(ctx context.Context, dir string) (recipe.Result, error) {
	if r.parsed == nil {
		r.parsed = map[string]parsed{}
	}
	b := &build{
		Recipe:  r,
		src:     recipe.Real(r.Src),
		out:     filepath.Join(dir, "out"),
		inputs:  recipe.NewTracker(r.Function),
		scopes:  map[string]*tsconfig{},
		imports: map[request]bool{},
	}
	err := b.run(ctx)
	b.result.Inputs = b.inputs.Inputs()
	return b.result, err
}

// Close frees the parsed files.
func (r *Recipe) Close() error {
	if kept := r.Pool.take(r); kept != nil {
		kept.Dispose()
	}
	return nil
}

// build is one run of the recipe.
type build struct {
	*Recipe
	// src has its links resolved, as esbuild's paths do. Paths in the bundle
	// are relative to it.
	src, out string
	layout   layout
	inputs   *recipe.Tracker
	scopes   map[string]*tsconfig // by folder
	tsconfig *tsconfig            // the one that the config names, if any
	imports  map[request]bool     // those already tracked
	result   recipe.Result
}

// metafile is esbuild's account of a bundle.
type metafile struct {
	Inputs map[string]struct {
		Imports []metaImport
		Format  string
	}
	Outputs map[string]struct {
		Imports    []metaImport
		Exports    []string
		EntryPoint string
	}
}

type metaImport struct {
	Path, Kind string
	Original   string // as it is written
	External   bool
}

// bundled is what a run of esbuild made, and what it looked at.
type bundled struct {
	api.BuildResult
	// meta is empty if the run has errors.
	meta metafile
	seen sighted
}

func (b *build) run(ctx context.Context) error {
	project, err := b.readManifest(b.inputs.Nearest(b.src, "package.json"))
	if err != nil {
		return err
	}
	if err := b.readNamedTSConfig(); err != nil {
		return err
	}
	if b.layout, err = b.findLayout(project); err != nil {
		return err
	}
	bundle, err := b.bundleWhatCanBe(ctx)
	if err != nil {
		return err
	}
	if len(bundle.Errors) > 0 {
		return b.failure(bundle.Errors)
	}
	for _, warning := range bundle.Warnings {
		b.warn("%s", b.describe(warning))
	}
	b.checkLockfile(project)

	meta := bundle.meta
	b.warnOfUnquotedDefines()
	b.warnOfOwnCode(bundle.seen)
	b.warnOfBundledKeys(meta)
	b.warnOfShadowedSources(meta)
	if err := b.write(bundle.OutputFiles, meta); err != nil {
		return err
	}
	b.result.Outputs = []recipe.Output{{From: b.out, To: "."}}
	b.result.Bundles = []recipe.Bundle{b.describeBundle(meta)}

	externals, err := b.externals(b.unbundled(meta), project)
	if err != nil {
		return err
	}
	b.noteUnbundled(externals)
	if b.Google {
		return b.writeManifest(externals, project)
	}
	return b.shipExternals(externals, project)
}

// write replaces the last run's output with esbuild's files.
func (b *build) write(files []api.OutputFile, meta metafile) error {
	if err := os.RemoveAll(b.out); err != nil {
		return err
	}
	for _, file := range files {
		rel, err := filepath.Rel(b.src, file.Path)
		if err != nil {
			return err
		}
		entry := meta.Inputs[meta.Outputs[filepath.ToSlash(rel)].EntryPoint]
		if entry.Format == "esm" && !b.layout.esm && !b.Google {
			file.Contents = withReplaceableExports(file.Contents)
		}
		if err := recipe.WriteFile(filepath.Join(b.out, rel), file.Contents); err != nil {
			return err
		}
	}
	return nil
}

// bundle runs esbuild on the layout, and records what it looked at.
func (b *build) bundle(ctx context.Context) (bundled, error) {
	done, err := b.Pool.turn(ctx)
	if err != nil {
		return bundled{}, err
	}
	defer done()
	bundler, err := b.bundler()
	if err != nil {
		return bundled{}, err
	}
	stop := context.AfterFunc(ctx, bundler.Cancel)
	result, err := b.rebuild(bundler)
	for !bundler.shortcuts.held(b.src, result.meta) {
		result, err = b.rebuild(bundler)
	}
	stop()
	bundler.weight = max(bundler.weight, result.seen.bytes) // a failed run reads less, but frees nothing
	b.Pool.keep(bundler)
	b.track(result.seen.files, result.seen.requests)
	return result, cmp.Or(ctx.Err(), err)
}

func (b *build) rebuild(with *bundler) (bundled, error) {
	result := bundled{BuildResult: with.Rebuild()}
	if result.seen = b.seen.take(); len(result.Errors) > 0 {
		return result, nil
	}
	if err := json.Unmarshal([]byte(result.Metafile), &result.meta); err != nil {
		return result, fmt.Errorf("reading esbuild's metafile: %w", err)
	}
	return result, nil
}

// bundler returns the last run's bundler if it was kept and still fits, else a new one.
func (b *build) bundler() (*bundler, error) {
	if kept := b.Pool.take(b.Recipe); kept != nil {
		if reflect.DeepEqual(kept.layout, b.layout) {
			return kept, nil
		}
		kept.Dispose()
	}
	options, err := b.options(b.layout)
	if err != nil {
		return nil, err
	}
	known := &shortcuts{}
	options.Plugins = append(options.Plugins, known.plugin())
	fresh, invalid := api.Context(options)
	if invalid != nil {
		return nil, b.failure(invalid.Errors)
	}
	return &bundler{BuildContext: fresh, owner: b.Recipe, layout: b.layout, shortcuts: known}, nil
}

// checkLockfile records the lockfile as an input, and warns if there is none.
func (b *build) checkLockfile(project manifest) {
	lockfile := b.inputs.Nearest(b.src,
		"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
	if lockfile == "" && len(project.Dependencies) > 0 {
		b.warn("%s has dependencies but no lockfile, so another machine may bundle other versions; commit the one that your package manager writes",
			b.Show(project.path))
	}
}

func (b *build) warn(format string, args ...any) {
	b.result.Warnings = append(b.result.Warnings, fmt.Sprintf(format, args...))
}

// warnOfBundledKeys names the credential files that the code imports. They cannot be
// held back, as the bundle would then not load.
func (b *build) warnOfBundledKeys(meta metafile) {
	for _, file := range slices.Sorted(maps.Keys(meta.Inputs)) {
		if filepath.Ext(file) != ".json" || strings.Contains(file, "node_modules/") {
			continue
		}
		path := recipe.Resolve(b.src, file)
		if content, err := os.ReadFile(path); err == nil && sniff.Of(filepath.Base(path), content).Secret {
			b.warn("%s looks like a secret, and is in the bundle because the code imports it; read it from a secret store instead", b.Show(path))
		}
	}
}
