package runner

import (
	"bytes"
	"encoding/json"
	"io"
	"path"
	"path/filepath"
	"strings"
)

// isSourceMap picks out the maps of the function's own code.
func isSourceMap(name string) bool {
	return strings.HasSuffix(name, "js.map") && !strings.Contains(name, "node_modules/")
}

// mappedTo gives code's source maps a root in the function's folder, so that stack traces and
// debuggers name the files that the user edits. The code itself is unchanged.
func mappedTo(source string, code Code) Code {
	if source == "" {
		return code
	}
	return Code{code.ID + " " + source, func(use func([]File) error) error {
		return code.Read(func(files []File) error {
			for i, file := range files {
				if !isSourceMap(file.Path) || !file.Mode.IsRegular() {
					continue
				}
				root, _ := json.Marshal(path.Join(filepath.ToSlash(source), path.Dir(file.Path)) + "/") // A string always encodes.
				files[i].Open = func() (io.ReadCloser, error) {
					content, err := file.Open()
					if err != nil {
						return nil, err
					}
					defer content.Close()
					data, err := io.ReadAll(content)
					rooted := bytes.Replace(data, []byte("{"), []byte(`{"sourceRoot":`+string(root)+","), 1)
					return io.NopCloser(bytes.NewReader(rooted)), err
				}
			}
			return use(files)
		})
	}}
}
