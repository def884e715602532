// Package examples carries the starter project inside the binary, for init --example.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed starter
var files embed.FS

// Starter returns the files of a project that needs no toolchain to push.
func Starter() fs.FS {
	starter, _ := fs.Sub(files, "starter") // the name is valid, so this cannot fail
	return starter
}
