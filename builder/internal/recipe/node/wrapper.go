package node

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/script"
)

// A tracer takes the place of a function's handler, and calls the real one, which
// a variable names. This file finds which of the two the bundle stands for.

// moduleOf returns the file that a handler names, without its extension. Lambda
// reads "src/app.routes.get" as the export routes.get of src/app.
func moduleOf(handler string) string {
	dir, file := path.Split(strings.TrimPrefix(handler, "/var/task/"))
	if file, _, _ = strings.Cut(file, "."); file == "" {
		return ""
	}
	return path.Join(dir, file)
}

// followHandler names the bundle on Lambda, and notes a tracer that must ship with it.
func (b *build) followHandler(l *layout) error {
	module, wrapped := moduleOf(b.Handler), moduleOf(b.Wrapped)
	ofEntry := stem(filepath.Base(b.Entry))
	wrappedIsOurs := filepath.IsLocal(wrapped) && (b.findEntry([]string{wrapped}) != "" || path.Base(wrapped) == ofEntry)
	inPackage, installed := strings.CutPrefix(module, "node_modules/")
	if installed {
		l.tracer = script.PackageName(inPackage)
	}
	foreign := installed || path.IsAbs(module)
	if !foreign && wrappedIsOurs && module != "" && b.findEntry([]string{module}) == "" && path.Base(module) != ofEntry {
		// With no file of that name, Lambda looks for a package, which is often a layer's.
		if name := script.PackageName(module); name != "" && b.findPackage(b.src, name) != "" {
			l.tracer = name
		}
		foreign = true
	}

	switch {
	case foreign && filepath.IsLocal(wrapped), b.Handler == "" && wrappedIsOurs:
		l.module = wrapped
	case (foreign || b.Handler == "") && b.Entry != "":
		l.module = ofEntry
	case foreign:
		return fmt.Errorf(`handler %q is not the function's own code; put the variable that names the real handler under "env", or set "entry" under "build"`, b.Handler)
	case b.Handler == "":
	case !filepath.IsLocal(module):
		return fmt.Errorf(`handler %q names no file in the package; write it as file.export, and set "entry" if the source lies elsewhere`, b.Handler)
	default:
		if l.module = module; wrappedIsOurs && wrapped != module && path.Base(wrapped) != ofEntry { // a wrapper of the project's own
			l.wrapped = wrapped
		}
	}
	return nil
}
