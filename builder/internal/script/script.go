// Package script reads what one JavaScript file imports and exports, without
// running it.
package script

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// Module is what a file says about itself. It is stored as JSON.
type Module struct {
	Imports []Import `json:",omitempty"`
	// Declared are the names that it exports as an ES module, and Assigned those
	// that it exports as CommonJS.
	Declared, Assigned Exports `json:",omitzero"`
	// ESMLine is the first line that only an ES module may have, or 0.
	ESMLine int `json:",omitempty"`
	// ExportsObject is set if its default export may have properties of its own.
	ExportsObject bool `json:",omitempty"`
	// Registered are the names that it gives to Google's Functions Framework.
	Registered []string `json:",omitempty"`
	// Hooks is set if it changes how Node finds or reads modules.
	Hooks bool `json:",omitempty"`

	// Computed are its imports of names that are known only when it runs.
	Computed []Computed `json:"-"`
	// Neighbours are the paths that it builds from its own place on disk.
	Neighbours []Neighbour `json:"-"`
}

// Exports are the names that a module exports.
type Exports struct {
	Names []string `json:",omitempty"`
	// From lists the modules whose names it passes on with "export *".
	From []string `json:",omitempty"`
	// Open is set if it may have more names than can be seen.
	Open bool `json:",omitempty"`
}

// Lacks reports whether name is certainly not exported.
func (e Exports) Lacks(name string) bool {
	return !e.Open && len(e.From) == 0 && !slices.Contains(e.Names, name)
}

// Import is an import of a fixed name.
type Import struct {
	Specifier string
	Line      int
	When      When `json:",omitempty"`
	// ESM is set for import, and unset for require.
	ESM bool `json:",omitempty"`
	// Names are those that the imported module must export.
	Names []string `json:",omitempty"`
}

// When says whether an import is sure to run as its module loads.
type When int

// The values, from the most certain to the least.
const (
	AtLoad When = iota
	// Later is inside a function.
	Later
	// Guarded is under a condition or a try, so the code may expect it to fail.
	Guarded
)

// Parse reads a module. It reports false if it cannot, which may be for syntax
// that is merely new to it: only [SyntaxError] can tell.
func Parse(source []byte) (Module, bool) { return read(source, true) }

// Skim is a quicker [Parse] that leaves out the module's neighbours.
func Skim(source []byte) (Module, bool) { return read(source, false) }

func read(source []byte, neighbours bool) (Module, bool) {
	source = WithoutMark(source)
	input := parse.NewInputBytes(slices.Clip(source))
	tree, err := js.Parse(input, js.Options{})
	if err != nil { // CommonJS may return from its top level
		if bytes.HasPrefix(source, []byte("#!")) {
			source = append([]byte("//"), source[2:]...)
		}
		input = parse.NewInputBytes(slices.Clip(source))
		tree, err = js.Parse(input, js.Options{Inline: true})
	}
	if err != nil {
		return Module{}, false
	}
	r := newReader(input.Bytes())
	if neighbours {
		r.pathParts, r.places = map[js.INode]bool{}, map[string]Neighbour{}
	}
	for _, statement := range tree.List {
		js.Walk(&r.visitors[AtLoad].outside, statement)
	}
	return r.Module, true
}

// WithoutMark drops a byte order mark, as Node does from scripts and JSON.
func WithoutMark(source []byte) []byte { return bytes.TrimPrefix(source, []byte("\ufeff")) }

// Problem is a mistake in a file.
type Problem struct {
	Line int
	Text string
}

// SyntaxError returns the first mistake in JavaScript source, or nil.
func SyntaxError(source []byte) *Problem {
	result := api.Transform(string(WithoutMark(source)), api.TransformOptions{LogLevel: api.LogLevelSilent})
	if len(result.Errors) == 0 {
		return nil
	}
	first := result.Errors[0]
	if first.Location == nil {
		return &Problem{1, first.Text}
	}
	return &Problem{first.Location.Line, first.Text}
}

// lineOf returns the line of a token. The tree has no positions, but its tokens
// are slices of the source.
func (r *reader) lineOf(token []byte) int {
	offset := reflect.ValueOf(token).Pointer() - reflect.ValueOf(r.source).Pointer()
	if offset > uintptr(len(r.source)) {
		return 1
	}
	return 1 + bytes.Count(r.source[:offset], []byte("\n"))
}

// lineWith returns the first line that has text, for syntax that leaves no token.
func (r *reader) lineWith(text string) int {
	return r.lineOf(r.source[max(0, bytes.Index(r.source, []byte(text))):])
}
