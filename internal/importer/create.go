package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// newFile is a file or link to be created.
type newFile struct {
	name string // slash-separated
	mode fs.FileMode
	// private keeps a file from other users.
	private bool
	// open returns the content, which for a link is its target.
	open func() (io.ReadCloser, error)
}

// maxPath is Linux's limit on a path, and so on a link's target.
const maxPath = 4096

// Example copies the example project in files into dir, and returns the
// slash-separated names of what it wrote. If any file is in the way it writes
// none. Its fnwatch.yaml takes the name config, and a go.mod.txt becomes go.mod,
// since a module cannot embed another.
func Example(files fs.FS, dir, config string) ([]string, error) {
	var names []string
	var copies []newFile
	err := fs.WalkDir(files, ".", func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := source
		switch {
		case source == "fnwatch.yaml":
			name = config
		case entry.Name() == "go.mod.txt":
			name = strings.TrimSuffix(name, ".txt")
		}
		names = append(names, name)
		copies = append(copies, newFile{name: name, open: func() (io.ReadCloser, error) { return files.Open(source) }})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := create(dir, copies); err != nil {
		return nil, err
	}
	return names, nil
}

func inTheWay(path string) error {
	return fmt.Errorf("%s: %w, and init overwrites nothing; move it away, or use another folder", printable(path), fs.ErrExist)
}

// create writes all of files under dir or, on any failure, none. It replaces
// nothing, and neither a name nor a link can lead it out of dir.
func create(dir string, files []newFile) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		if _, err := root.Lstat(f.name); err == nil {
			return inTheWay(filepath.Join(dir, f.name))
		}
	}

	c := creation{root: root, folders: map[string]bool{".": true}}
	defer func() {
		if err != nil {
			c.undo()
		}
	}()
	for _, f := range files {
		if err := c.add(f); err != nil {
			return fmt.Errorf("nothing was written to %s: %s", dir, printable(f.name+": "+err.Error()))
		}
	}
	// Only now can a link be judged, since it may lead through later ones.
	for _, f := range files {
		if f.mode&fs.ModeSymlink == 0 {
			continue
		}
		if _, err := root.Stat(f.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("nothing was written to %s: the link %q does not resolve inside it", dir, f.name)
		}
	}
	return nil
}

// creation remembers what it has made, so as to take it back.
type creation struct {
	root    *os.Root
	folders map[string]bool // known to exist
	made    []string
}

func (c *creation) add(f newFile) error {
	if err := c.mkdir(path.Dir(f.name)); err != nil {
		return err
	}
	content, err := f.open()
	if err != nil {
		return err
	}
	defer content.Close()
	if f.mode&fs.ModeSymlink != 0 {
		return c.link(f.name, content)
	}
	mode := 0o666 | f.mode&0o111
	if f.private {
		mode &^= 0o077
	}
	out, err := c.root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	c.made = append(c.made, f.name)
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

func (c *creation) link(name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, maxPath))
	if err != nil {
		return err
	}
	target := string(data)
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return errors.New("it is a link that leads out of the folder")
	}
	if err := c.root.Symlink(filepath.FromSlash(target), name); err != nil {
		return err
	}
	c.made = append(c.made, name)
	return nil
}

func (c *creation) mkdir(name string) error {
	if c.folders[name] {
		return nil
	}
	if err := c.mkdir(path.Dir(name)); err != nil {
		return err
	}
	if err := c.root.Mkdir(name, 0o777); err == nil {
		c.made = append(c.made, name)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	c.folders[name] = true
	return nil
}

func (c *creation) undo() {
	for _, name := range slices.Backward(c.made) {
		_ = c.root.Remove(name) // the failure that led here is the one to report
	}
}
