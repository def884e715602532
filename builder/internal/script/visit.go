package script

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// reader gathers a Module from a syntax tree.
type reader struct {
	Module
	source []byte
	// pathParts holds the expressions that a longer path has accounted for.
	pathParts map[js.INode]bool
	// places holds the variables that are set to a path beside the file. It is nil if neighbours are not wanted.
	places map[string]Neighbour
	// mayHaveEnded is set once the top level has had a chance to return.
	mayHaveEnded bool
	// visitors has one for each degree of certainty, outside a function and inside
	// one. Making one for each node would cost more than the rest of the visit.
	visitors [Guarded + 1]struct{ outside, inside visitor }
}

func newReader(source []byte) *reader {
	r := &reader{source: source}
	for when := range r.visitors {
		r.visitors[when].outside, r.visitors[when].inside = visitor{r, When(when), false}, visitor{r, When(when), true}
	}
	return r
}

// visitor visits the code that runs under one degree of certainty.
type visitor struct {
	*reader
	when       When
	inFunction bool
}

func (v *visitor) Exit(js.INode) {}

func (v *visitor) under(when When) *visitor {
	if v.inFunction {
		return &v.visitors[max(v.when, when)].inside
	}
	return &v.visitors[max(v.when, when)].outside
}

func (v *visitor) Enter(node js.INode) js.IVisitor {
	if v.places != nil {
		v.findNeighbours(node)
	}
	switch n := node.(type) {
	case *js.FuncDecl, *js.ArrowFunc, *js.MethodDecl, *js.ClassDecl:
		return &v.visitors[max(v.when, Later)].inside
	case *js.IfStmt, *js.CondExpr, *js.SwitchStmt, *js.TryStmt, *js.LabelledStmt, *js.WithStmt, *js.BindingArray, *js.BindingObject,
		*js.ForStmt, *js.ForInStmt, *js.ForOfStmt, *js.WhileStmt, *js.DoWhileStmt:
		return v.under(Guarded)
	case *js.ReturnStmt:
		v.mayHaveEnded = v.mayHaveEnded || !v.inFunction
	case *js.ImportStmt:
		v.importStatement(n)
	case *js.ExportStmt:
		v.exportStatement(n)
	case *js.ImportMetaExpr:
		v.needsESM(v.lineWith("import.meta"))
	case *js.UnaryExpr:
		if n.Op == js.AwaitToken && !v.inFunction {
			v.needsESM(v.lineWith("await "))
		}
	case *js.BinaryExpr:
		return v.binary(n)
	case *js.CallExpr:
		return v.call(n)
	case *js.DotExpr:
		v.Hooks = v.Hooks || slices.ContainsFunc(searchPaths, func(name string) bool { return spells(n, name) })
	case *js.Var:
		if name := global(n); name == "exports" || name == "module" || name == "eval" {
			v.Assigned.Open = true
		}
	case *js.LiteralExpr:
		if n.TokenType == js.ThisToken && !v.inFunction { // where it means the exports
			v.Assigned.Open = true
		}
	}
	return v
}

func (r *reader) needsESM(line int) {
	if r.ESMLine == 0 {
		r.ESMLine = line
	}
}

var (
	// searchPaths are the lists of folders in which Node looks for packages.
	searchPaths = []string{"module.paths", "require.main.paths", "Module.globalPaths"}
	// loaderParts are the functions of Node's loader that hooks replace.
	loaderParts = []string{"_resolveFilename", "_nodeModulePaths", "_findPath", "_load", "_extensions", "extensions"}
)

func (v *visitor) binary(n *js.BinaryExpr) js.IVisitor {
	switch n.Op {
	case js.AndToken, js.OrToken, js.NullishToken, js.AndEqToken, js.OrEqToken, js.NullishEqToken:
		js.Walk(v, n.X)
		js.Walk(v.under(Guarded), n.Y)
		return nil
	case js.EqEqToken, js.EqEqEqToken, js.NotEqToken, js.NotEqEqToken:
		if spells(n.X, "require.main") || spells(n.Y, "require.main") {
			return nil
		}
	case js.EqToken:
		v.Hooks = v.Hooks || replacesLoader(n.X)
		if v.assignExports(n.X, n.Y) {
			js.Walk(v, n.Y)
			return nil
		}
	}
	return v
}

func replacesLoader(target js.IExpr) bool {
	if index, ok := target.(*js.IndexExpr); ok {
		return spells(index.X, "require.extensions") || property(index.X) == "_extensions"
	}
	if name := property(target); slices.Contains(loaderParts, name) {
		return name == "_resolveFilename" || strings.Contains(strings.ToLower(dotted(target)), "module")
	}
	return global(target) == "require"
}

func (v *visitor) call(n *js.CallExpr) js.IVisitor {
	var first js.IExpr
	if len(n.Args.List) > 0 {
		first = n.Args.List[0].Value
	}
	name, fixed := text(first)
	keyword, _ := n.X.(*js.LiteralExpr)
	dynamic := keyword != nil && keyword.TokenType == js.ImportToken
	switch callee := property(n.X); {
	case global(n.X) == "require", dynamic:
		if !fixed {
			v.Computed = append(v.Computed, computed(first))
			break
		}
		when := v.when
		if dynamic || v.mayHaveEnded { // import() fails into a promise, which may be caught
			when = max(when, Later)
		}
		v.Imports = append(v.Imports, Import{Specifier: name, Line: v.lineOf(token(first)), When: when, ESM: dynamic})
	case spells(n.X, "Object.defineProperty") && len(n.Args.List) == 3 && isExports(first):
		if name, fixed := text(n.Args.List[1].Value); fixed {
			v.Assigned.Names = append(v.Assigned.Names, name)
			js.Walk(v, n.Args.List[2].Value)
			return nil
		}
	case callee == "_initPaths", callee == "registerHooks":
		v.Hooks = true
	case spells(n.X, "process.exit"):
		v.mayHaveEnded = v.mayHaveEnded || !v.inFunction
	case fixed && len(n.Args.List) == 2 && slices.Contains([]string{"http", "cloudEvent", "typed"}, callee):
		v.Registered = append(v.Registered, name)
	}
	if n.Optional {
		return v.under(Guarded)
	}
	return v
}

// global returns the name of a variable that the file does not declare, or "".
func global(expr js.IExpr) string {
	v, ok := expr.(*js.Var)
	for ok && v.Link != nil {
		v = v.Link
	}
	if !ok || v.Decl != js.NoDecl {
		return ""
	}
	return string(v.Data)
}

// property returns the last name in a.b or a["b"], or a variable's own.
func property(expr js.IExpr) string {
	switch e := expr.(type) {
	case *js.Var:
		return string(e.Data)
	case *js.DotExpr:
		return e.Y.String()
	case *js.IndexExpr:
		name, _ := text(e.Y)
		return name
	case *js.GroupExpr: // tsc writes a call as (0, lib.f)()
		if comma, ok := e.X.(*js.CommaExpr); ok {
			return property(comma.List[len(comma.List)-1])
		}
		return property(e.X)
	}
	return ""
}

// dotted spells a chain such as a.b.c, and returns "" for any other expression.
func dotted(expr js.IExpr) string {
	switch e := expr.(type) {
	case *js.Var:
		return string(e.Data)
	case *js.ImportMetaExpr:
		return "import.meta"
	case *js.DotExpr:
		if object := dotted(e.X); object != "" {
			return object + "." + property(e)
		}
	}
	return ""
}

// spells reports whether [dotted] would return name, and allocates nothing.
func spells(expr js.IExpr, name string) bool {
	switch e := expr.(type) {
	case *js.Var:
		return string(e.Data) == name
	case *js.ImportMetaExpr:
		return name == "import.meta"
	case *js.DotExpr:
		dot := strings.LastIndexByte(name, '.')
		return dot > 0 && spells(e.X, name[:dot]) && property(e) == name[dot+1:]
	}
	return false
}

// token returns a string literal as it is written, or nil.
func token(expr js.IExpr) []byte {
	switch e := expr.(type) {
	case *js.LiteralExpr:
		if e.TokenType == js.StringToken {
			return e.Data
		}
	case *js.TemplateExpr:
		if e.Tag == nil && len(e.List) == 0 {
			return e.Tail
		}
	}
	return nil
}

// text returns the value of a string literal. One with escapes counts as computed.
func text(expr js.IExpr) (string, bool) {
	quoted := token(expr)
	return unquote(quoted), quoted != nil && !bytes.Contains(quoted, []byte(`\`))
}

func unquote(word []byte) string {
	if len(word) >= 2 && strings.ContainsRune("\"'`", rune(word[0])) {
		word = word[1 : len(word)-1]
	}
	return string(word)
}
