package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

const maxLinkTarget = 4096

// edit is one change to a tree. It makes the folders that it needs writable, until it finishes.
type edit struct {
	root     *os.Root
	readOnly bool
	opened   map[string]bool
	// emptied are folders that may have nothing left in them.
	emptied []string
}

// open makes sure that a folder exists and can be written to.
func (e *edit) open(folder string) error {
	if e.opened[folder] {
		return nil
	}
	if folder != "." {
		if err := e.open(path.Dir(folder)); err != nil {
			return err
		}
	}
	e.opened[folder] = true
	if err := e.root.Mkdir(folder, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return e.root.Chmod(folder, 0o700)
}

func (e *edit) finish() {
	for folder := range e.opened {
		if e.readOnly {
			_ = e.root.Chmod(folder, 0o500) // At worst, a write that the cloud refuses works here.
		}
	}
}

func (e *edit) remove(name string, had content) error {
	if had.Mode.IsDir() {
		e.emptied = append(e.emptied, name)
		return e.open(name)
	}
	e.emptied = append(e.emptied, path.Dir(name))
	if err := e.open(path.Dir(name)); err != nil {
		return err
	}
	if err := e.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// prune removes the folders that have been left empty, unless kept has them as folders. To Python,
// an empty folder is still a package.
func (e *edit) prune(kept map[string]content) {
	slices.Sort(e.emptied)
	for _, folder := range slices.Backward(slices.Compact(e.emptied)) {
		for ; folder != "." && !kept[folder].Mode.IsDir() && e.root.Remove(folder) == nil; folder = path.Dir(folder) {
			delete(e.opened, folder)
		}
	}
	e.emptied = nil
}

func (e *edit) writeAll(ctx context.Context, files []File) error {
	for _, file := range files {
		folder := file.Path
		if !file.Mode.IsDir() {
			folder = path.Dir(folder)
		}
		if err := e.open(folder); err != nil {
			return fmt.Errorf("unpack %q: %w", file.Path, err)
		}
	}
	return inParallel(len(files), func(i int) error {
		if err := e.write(files[i]); err != nil {
			return fmt.Errorf("unpack %q: %w", files[i].Path, err)
		}
		return ctx.Err()
	})
}

func (e *edit) write(file File) error {
	if file.Mode.IsDir() {
		return nil
	}
	data, err := file.Open()
	if err != nil {
		return err
	}
	defer data.Close()
	if file.Mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(data, maxLinkTarget))
		if err != nil {
			return err
		}
		return e.root.Symlink(string(target), file.Path)
	}
	mode := file.Mode.Perm()
	if e.readOnly {
		mode &^= 0o222
	}
	out, err := e.root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("a file of that name is there already; if two names differ only in letter case, rename one")
	} else if err != nil {
		return err
	}
	_, err = io.Copy(out, data)
	return errors.Join(err, out.Close(), e.root.Chtimes(file.Path, unpackedAt, unpackedAt))
}
