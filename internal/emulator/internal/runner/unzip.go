package runner

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	maxUnpacked   = 2 << 30 // above what either cloud accepts
	maxLinkTarget = 4096
)

// ReadZip reads the list of entries in a zip.
func ReadZip(f *os.File) (*zip.Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return zip.NewReader(f, info.Size())
}

// UnpackedSize returns the bytes that a zip's entries take once unpacked. An entry that holds more
// than it declares fails when it is read.
func UnpackedSize(archive *zip.Reader) int64 {
	var size int64
	for _, entry := range archive.File {
		size += int64(min(entry.UncompressedSize64, maxUnpacked+1)) // so the sum cannot overflow
	}
	return size
}

// unzip writes through an os.Root, so that neither a name nor a link leads outside dir.
func unzip(f *os.File, dir string) error {
	archive, err := ReadZip(f)
	if err != nil {
		return err
	}
	if UnpackedSize(archive) > maxUnpacked {
		return fmt.Errorf("the zip unpacks to more than %d bytes", int64(maxUnpacked))
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range archive.File {
		if err := extract(root, entry); err != nil {
			return fmt.Errorf("unpack %q: %w", entry.Name, err)
		}
	}
	return nil
}

func extract(root *os.Root, entry *zip.File) error {
	name := filepath.Clean(entry.Name)
	if entry.Mode().IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()

	if entry.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}
