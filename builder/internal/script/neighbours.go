package script

import (
	"path"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// Neighbour is a path that a file builds from its own place on disk, as with
// __dirname + "/a.wasm". Bundling moves the file away from it.
type Neighbour struct {
	// Path is relative to the file's folder. The file itself is [Self].
	Path string
	// Partial is set if a computed part follows, or if a folder is listed.
	Partial bool
}

// Self stands for the file's own name in a [Neighbour].
const Self = "<self>"

// findNeighbours records the path that node builds, or gives a variable or a function.
func (r *reader) findNeighbours(node js.INode) {
	switch n := node.(type) {
	case *js.BindingElement:
		if name, ok := n.Binding.(*js.Var); ok {
			if place, ok := r.place(n.Default); ok {
				r.places[string(name.Data)] = place
			}
		}
	case *js.CallExpr, *js.NewExpr, *js.BinaryExpr, *js.TemplateExpr:
		if r.pathParts[n] {
			return
		}
		place, ok := r.place(n.(js.IExpr))
		if !ok {
			place, ok = r.opened(n)
		} else if clean := path.Clean(place.Path); !place.Partial && (clean == Self || strings.Trim(clean, "./") == "") {
			return // the file or a folder above it, which is only a starting point
		}
		if ok {
			r.Neighbours = append(r.Neighbours, Neighbour{path.Clean(place.Path), place.Partial})
		}
	}
}

// opened recognises a file that lists its own folder, or runs itself again.
func (r *reader) opened(node js.INode) (Neighbour, bool) {
	callee, args := invocation(node)
	if len(args) == 0 || !slices.Contains([]string{"readdir", "readdirSync", "readFile", "readFileSync", "Worker", "fork"}, property(callee)) {
		return Neighbour{}, false
	}
	place, ok := r.place(args[0].Value)
	place.Partial = place.Partial || strings.HasPrefix(property(callee), "readdir")
	return place, ok
}

func invocation(node js.INode) (callee js.IExpr, args []js.Arg) {
	switch n := node.(type) {
	case *js.CallExpr:
		return n.X, n.Args.List
	case *js.NewExpr:
		if n.Args != nil {
			return n.X, n.Args.List
		}
	}
	return nil, nil
}

// place works out the path that an expression gives, if it starts at the file.
func (r *reader) place(expr js.IExpr) (Neighbour, bool) {
	switch e := expr.(type) {
	case *js.Var, *js.DotExpr:
		switch name := dotted(e); name {
		case "__dirname", "import.meta.dirname":
			return Neighbour{Path: "."}, true
		case "__filename", "import.meta.filename", "import.meta.url":
			return Neighbour{Path: Self}, true
		default:
			place, ok := r.places[name]
			return place, ok
		}
	case *js.GroupExpr:
		return r.place(e.X)
	case *js.BinaryExpr:
		if e.Op == js.AddToken {
			return r.extend(e.X, "", e.Y)
		}
	case *js.TemplateExpr:
		if e.Tag == nil && len(e.List) > 0 && string(e.List[0].Value) == "`${" {
			place, ok := r.place(e.List[0].Expr)
			rest := string(e.Tail)
			if len(e.List) > 1 {
				rest = string(e.List[1].Value)
			}
			return place.plus(strings.Trim(rest, "}`${"), len(e.List) > 1), ok
		}
	case *js.CallExpr, *js.NewExpr:
		return r.placeFromCall(invocation(e))
	}
	return Neighbour{}, false
}

func (r *reader) placeFromCall(callee js.IExpr, args []js.Arg) (Neighbour, bool) {
	if len(args) == 0 {
		return Neighbour{}, false
	}
	first := args[0].Value
	relative, fixed := text(first)
	switch name := property(callee); {
	case spells(callee, "require.resolve"), spells(callee, "import.meta.resolve"):
		return Neighbour{Path: relative}, fixed && strings.HasPrefix(relative, ".")
	case name == "URL" && len(args) == 2:
		base, ok := r.place(args[1].Value)
		if !fixed {
			relative = ""
		}
		return Neighbour{Path: path.Dir(base.Path) + "/"}.plus(relative, !fixed), ok
	case name == "fileURLToPath", name == "pathToFileURL", name == "normalize":
		return r.extend(first, "/")
	case name == "dirname":
		return r.extend(first, "/", &js.LiteralExpr{TokenType: js.StringToken, Data: []byte(`".."`)})
	case name == "join", name == "resolve":
		var rest []js.IExpr
		for _, arg := range args[1:] {
			rest = append(rest, arg.Value)
		}
		return r.extend(first, "/", rest...)
	}
	return Neighbour{}, false
}

// extend adds parts to the path that start gives, as far as they are fixed.
func (r *reader) extend(start js.IExpr, separator string, parts ...js.IExpr) (Neighbour, bool) {
	place, ok := r.place(start)
	if !ok {
		return place, false
	}
	r.pathParts[start] = true
	for _, part := range parts {
		if name, fixed := text(part); fixed {
			place = place.plus(separator+name, false)
		} else {
			place = place.plus(separator, true)
		}
	}
	return place, true
}

// plus adds text to a path. If a computed part follows, only whole folders are known.
func (n Neighbour) plus(text string, partial bool) Neighbour {
	if n.Partial {
		return n
	}
	if n.Path += text; partial {
		return Neighbour{path.Dir(n.Path), true}
	}
	return n
}
