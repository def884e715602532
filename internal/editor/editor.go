// Package editor opens the place that an error names in the user's editor.
package editor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Place is a line of a file.
type Place struct {
	Path string // absolute, so that no editor can take it for an option
	Line string
}

// mention matches "src/a.ts:3", as compilers and Node write it, and Python's
// `File "a.py", line 3`, whose quotes are escaped when it is inside JSON. It takes
// any words before the path too, as a path may have spaces.
var mention = lazy.Regexp(`([^\n"():]+\.\w+)(?::|\\?", line )(\d+)`)

// Find returns the first place in message that is in one of dirs, and not in a
// dependency. A stack trace names a file by where the package was unpacked, so the
// longest end of the path that exists counts, unless it is fnwatch's own copy.
func Find(message string, dirs ...string) (Place, error) {
	for _, match := range mention().FindAllStringSubmatch(message, -1) {
		path := strings.ReplaceAll(match[1], `\`, "/")
		if strings.Contains(path, "node_modules/") || strings.Contains(path, "site-packages/") {
			continue
		}
		for path != "" {
			for _, dir := range dirs {
				file := filepath.Join(dir, path)
				if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !strings.Contains(path, ".fnwatch/") {
					return Place{file, match[2]}, nil
				}
			}
			next := strings.IndexAny(path, " /")
			if next < 0 {
				break
			}
			path = path[next+1:]
		}
	}
	return Place{}, errors.New("the error names no line of a file in the project")
}

// Command returns what opens p in $VISUAL or $EDITOR. No shell sees the path.
func Command(p Place) (*exec.Cmd, error) {
	setting := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	words := []string{setting}
	if _, err := exec.LookPath(setting); err != nil { // then it may have arguments, as in "code --wait"
		if words, err = shell.Fields(setting, os.Getenv); err != nil || len(words) == 0 {
			return nil, fmt.Errorf("cannot open %s:%s, as EDITOR names no editor; set it, as in: export EDITOR=nano", p.Path, p.Line)
		}
	}
	return exec.Command(words[0], slices.Concat(words[1:], arguments(words[0], p))...), nil
}

func arguments(program string, p Place) []string {
	switch strings.TrimSuffix(filepath.Base(program), filepath.Ext(program)) {
	case "code", "code-insiders", "codium", "cursor", "windsurf":
		return []string{"--goto", p.Path + ":" + p.Line}
	case "subl", "zed", "hx":
		return []string{p.Path + ":" + p.Line}
	case "idea", "goland", "webstorm", "pycharm", "kate", "mate":
		return []string{"--line", p.Line, p.Path}
	case "notepad":
		return []string{p.Path}
	}
	return []string{"+" + p.Line, p.Path} // vi, Emacs, nano and most others
}
