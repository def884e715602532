package buildpack

import (
	"errors"
	"io/fs"
	"strings"
)

// FS makes a [Source] of a file system, such as a zip.
func FS(files fs.FS) Source { return fsSource{files} }

type fsSource struct{ fs.FS }

func (s fsSource) Has(name string) bool {
	name, folder := strings.CutSuffix(name, "/")
	info, err := fs.Stat(s.FS, name)
	return err == nil && info.IsDir() == folder
}

func (s fsSource) Root() []string {
	names, _ := fs.Glob(s.FS, "*") // the pattern is valid
	return names
}

func (s fsSource) Read(name string) ([]byte, error) {
	data, err := fs.ReadFile(s.FS, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
