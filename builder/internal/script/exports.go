package script

import (
	"bytes"
	"cmp"

	"github.com/tdewolff/parse/v2/js"
)

func (r *reader) importStatement(n *js.ImportStmt) {
	var names []string
	if n.Default != nil {
		names = append(names, "default")
	}
	r.importFrom(n.Module, names, n.List)
}

func (r *reader) importFrom(module []byte, names []string, aliases []js.Alias) {
	for _, alias := range aliases {
		if name := cmp.Or(unquote(alias.Name), unquote(alias.Binding)); name != "*" && name != "" {
			names = append(names, name)
		}
	}
	line := r.lineOf(module)
	r.needsESM(line)
	if !bytes.Contains(module, []byte(`\`)) {
		r.Imports = append(r.Imports, Import{Specifier: unquote(module), Line: line, ESM: true, Names: names})
	}
}

func (r *reader) exportStatement(n *js.ExportStmt) {
	if n.Module != nil {
		r.importFrom(n.Module, nil, n.List)
	}
	if r.ESMLine == 0 {
		r.ESMLine = r.lineWith("export ")
	}
	if n.Default {
		r.Declared.Names, r.ExportsObject = append(r.Declared.Names, "default"), !isFunction(n.Decl)
		return
	}
	for _, alias := range n.List {
		switch name := unquote(alias.Binding); name {
		case "*":
			r.Declared.From = append(r.Declared.From, unquote(n.Module))
		case "": // a trailing comma
		default:
			r.Declared.Names = append(r.Declared.Names, name)
			r.ExportsObject = r.ExportsObject || name == "default"
		}
	}
	switch declared := n.Decl.(type) {
	case *js.FuncDecl:
		r.declare(declared.Name)
	case *js.ClassDecl:
		r.declare(declared.Name)
	case *js.VarDecl:
		for _, element := range declared.List {
			r.declare(element.Binding)
		}
	}
}

// declare exports each variable that a binding declares.
func (r *reader) declare(binding js.IBinding) {
	switch b := binding.(type) {
	case *js.Var:
		if b != nil {
			r.Declared.Names = append(r.Declared.Names, string(b.Data))
		}
	case *js.BindingArray:
		for _, element := range b.List {
			r.declare(element.Binding)
		}
		r.declare(b.Rest)
	case *js.BindingObject:
		for _, item := range b.List {
			r.declare(item.Value.Binding)
		}
		r.declare(b.Rest)
	}
}

// assignExports records an assignment to a CommonJS module's exports. It reports
// false for any other, and for one whose names cannot be seen.
func (r *reader) assignExports(target, value js.IExpr) bool {
	switch t := target.(type) {
	case *js.Var:
		return global(t) == "exports" // which replaces the variable, and exports nothing
	case *js.DotExpr:
		if isExports(t) {
			return r.replaceExports(value)
		}
		return r.assignExport(t.X, property(t))
	case *js.IndexExpr:
		return r.assignExport(t.X, property(t))
	}
	return false
}

func (r *reader) assignExport(object js.IExpr, name string) bool {
	if name == "" || !isExports(object) {
		return false
	}
	r.Assigned.Names = append(r.Assigned.Names, name)
	return true
}

func (r *reader) replaceExports(value js.IExpr) bool {
	object, ok := value.(*js.ObjectExpr)
	if !ok {
		// A function with a name could have properties added under that name.
		function, declared := value.(*js.FuncDecl)
		return isFunction(value) && (!declared || function.Name == nil)
	}
	for _, p := range object.List {
		name := p.Name
		if method, ok := p.Value.(*js.MethodDecl); ok {
			name = &method.Name.PropertyName
		}
		if name == nil || name.Computed != nil || unquote(name.Literal.Data) == "__proto__" {
			return false
		}
		r.Assigned.Names = append(r.Assigned.Names, unquote(name.Literal.Data))
	}
	return true
}

func isExports(expr js.IExpr) bool {
	if dot, ok := expr.(*js.DotExpr); ok {
		return global(dot.X) == "module" && property(dot) == "exports"
	}
	return global(expr) == "exports"
}

func isFunction(expr js.IExpr) bool {
	switch expr.(type) {
	case *js.FuncDecl, *js.ArrowFunc:
		return true
	}
	return false
}
