// Package recipe is the contract between the builder and the tools that turn
// source into files to ship. A recipe says which files ship and which are its
// inputs; the builder decides when to run it, and packages the result.
package recipe

import (
	"context"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// Recipe builds one spec. It lives as long as the builder, so it may keep
// state that speeds up the next run. Its methods are never called concurrently.
type Recipe interface {
	// Plan says what is known without running a tool. It is cheap, and is
	// called before every build.
	Plan() Plan

	// Run builds in dir, a private folder that is locked for the call and is
	// the same for every run of the spec. It holds whatever earlier runs left,
	// failed and killed ones included, so Run clears its own stale output. The
	// builder empties it if shipped output was damaged.
	//
	// A failed Run returns, beside its error, the Inputs that it learned of.
	Run(ctx context.Context, dir string) (Result, error)

	// Close releases what the recipe kept between runs.
	Close() error
}

// Plan is what a recipe knows before it runs.
//
// A run is skipped when the spec, Salt and the content of all inputs (the
// plan's, the last result's and the spec's own) are those of the last good run,
// and that run's output is intact.
type Plan struct {
	// Inputs are those known beforehand. Until a run succeeds, the builder
	// also watches the whole source folder, unless the recipe is a command.
	Inputs Inputs
	// Generated are files or folders that the recipe writes outside its own
	// folder. They are never inputs, and never watched.
	Generated []string
	// Salt stands for whatever else decides the output, such as GOFLAGS.
	Salt string
	// Always forbids skipping, because Inputs may be incomplete.
	Always bool
}

// Inputs are the absolute paths whose content decides a recipe's output.
type Inputs struct {
	// Files includes those that were looked for and absent. Links are
	// followed, and a folder counts only as being there.
	Files []string
	Trees []Tree
}

// Tree is the files in a folder, less those left out of packages by default.
// A file that appears or disappears is a change. The folder may be absent.
type Tree struct {
	Dir string
	// Shallow leaves out subfolders.
	Shallow bool
	// Ignore holds gitignore patterns, relative to Dir: "*" and "!*.go" in a
	// shallow tree select a Go package's sources.
	Ignore []string
}

// Result is what a run made. It is recorded on disk as JSON.
type Result struct {
	Inputs Inputs
	// Outputs replace the source folder as what ships. Where two put a file at
	// the same path, the later one wins. The spec's includes are added to
	// them, and its exclusions and held-back files apply to all.
	Outputs []Output
	// Warnings are repeated by every build until the next run.
	Warnings []string
	// Caveats are warnings that each build repeats only while they apply.
	Caveats []Caveat `json:",omitempty"`
	// Bundles describe the JavaScript that the run wrote.
	Bundles []Bundle `json:",omitempty"`
}

// Caveat is a warning whose cause can be mended without running the recipe again.
type Caveat struct {
	Text string
	// Missing is a file or folder. The caveat applies unless the package has it.
	Missing string
	// Otherwise it applies while the folder Source has a file newer than all in Built.
	Source, Built string
}

// Bundle is what a bundler knows of a file that it wrote.
type Bundle struct {
	// Path is its place in the zip.
	Path string
	// Module has its exports, and all its imports as if each were sure to run.
	Module script.Module
	// Unparsed is set if it holds text that the bundler did not read.
	Unparsed bool
}

// Output is something on disk that ships.
type Output struct {
	// From is an absolute path. Links in it may lead anywhere inside the
	// workspace or the recipe's folder.
	From string
	// To is its slash-separated place in the zip: "." for the root, and for a
	// single file its whole path.
	To   string
	Kind Kind
	// Layer marks installed dependencies, and replaces To when they ship as a
	// layer: "python", or "nodejs/node_modules".
	Layer string
}

// Kind says how an [Output] is read.
type Kind int

const (
	// Built is a file or folder that the run wrote. It is not watched, and the
	// recipe runs again if it changes or disappears.
	Built Kind = iota
	// Source is a file or folder of the user's that ships as it is. It is
	// watched and repackaged, and an edit to it does not run the recipe.
	Source
	// Zip is a zip or jar that the run wrote, whose entries ship under To. As
	// the only thing to ship, at the root, it is uploaded as it is.
	Zip
)
