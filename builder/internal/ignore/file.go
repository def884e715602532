package ignore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fnwatch/fnwatch/internal/size"
)

const maxFileSize = 1 << 20

// Read reads an ignore file. One that is absent gives [fs.ErrNotExist].
func Read(path string) (List, error) {
	lines, err := readLines(path)
	var list List
	for i, line := range lines {
		list = append(list, Compile(origin(path, i), line)...)
	}
	return list, err
}

// ReadGcloud reads a .gcloudignore, where "#!include:NAME" stands for the
// patterns of a file beside it. It names those files even when it fails, and
// gives [fs.ErrNotExist] only if path itself is absent.
func ReadGcloud(path string) (list List, included []string, err error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, nil, err
	}
	for i, line := range lines {
		comment, isComment := strings.CutPrefix(line, "#")
		name, isInclude := strings.CutPrefix(strings.TrimSpace(comment), "!include:")
		if !isComment || !isInclude {
			list = append(list, Compile(origin(path, i), line)...)
			continue
		}
		name = strings.TrimSpace(name)
		if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) {
			return list, included, fmt.Errorf("%s:%d: cannot include %q; name a file in the same folder", path, i+1, name)
		}
		file := filepath.Join(filepath.Dir(path), name)
		included = append(included, file)
		more, err := Read(file) // as in gcloud, an include's own includes are comments
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s:%d: the included %s does not exist; create it, or remove the line", path, i+1, name)
		}
		if err != nil {
			return list, included, err
		}
		list = append(list, more...)
	}
	return list, included, nil
}

func origin(path string, index int) string {
	return fmt.Sprintf("%s:%d", filepath.Base(path), index+1)
}

func readLines(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s is not an ignore file: it must be a text file of at most %s", path, size.Format(maxFileSize))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n"), nil
}
