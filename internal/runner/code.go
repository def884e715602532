package runner

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

const maxUnpacked = 2 << 30 // above what either cloud accepts

// ErrReplaced means that code was deleted before it could be unpacked. Read the function again.
var ErrReplaced = errors.New("the function's code has just been replaced")

// Code is a set of files.
type Code struct {
	// ID is the same only for the same files.
	ID string
	// Read calls use with the files, which can be opened until it returns. Of two files with
	// one path, the later counts. It is not called if a tree already has the code.
	Read func(use func([]File) error) error
}

// File is a file, a link or a folder. A link's content is its target.
type File struct {
	Path   string // slash-separated
	Mode   fs.FileMode
	SHA256 [32]byte
	Open   func() (io.ReadCloser, error)
}

// Zip returns the code in the zip that open gives.
func Zip(id string, open func() (*os.File, error)) Code {
	return Code{id, func(use func([]File) error) error {
		f, err := open()
		if errors.Is(err, fs.ErrNotExist) {
			return ErrReplaced
		} else if err != nil {
			return err
		}
		defer f.Close()
		files, err := zipFiles(f)
		if err != nil {
			return err
		}
		return use(files)
	}}
}

func zipFiles(f *os.File) ([]File, error) {
	archive, err := ReadZip(f)
	if err != nil {
		return nil, err
	}
	if UnpackedSize(archive) > maxUnpacked {
		return nil, fmt.Errorf("the zip unpacks to more than %d bytes", int64(maxUnpacked))
	}
	files := make([]File, len(archive.File))
	return files, inParallel(len(files), func(i int) error {
		entry := archive.File[i]
		content, err := entry.Open()
		if err != nil {
			return fmt.Errorf("unpack %q: %w", entry.Name, err)
		}
		defer content.Close()
		sum := sha256.New()
		if _, err := io.CopyBuffer(sum, content, make([]byte, 4096)); err != nil {
			return fmt.Errorf("unpack %q: %w", entry.Name, err)
		}
		files[i] = File{entry.Name, entry.Mode(), [32]byte(sum.Sum(nil)), entry.Open}
		return nil
	})
}

// merge lays each code over those before it.
func merge(codes []Code) Code {
	if len(codes) == 1 {
		return codes[0]
	}
	under, over := codes[0], merge(codes[1:])
	return Code{under.ID + " " + over.ID, func(use func([]File) error) error {
		return under.Read(func(first []File) error {
			return over.Read(func(second []File) error { return use(slices.Concat(first, second)) })
		})
	}}
}

// inParallel calls do for 0 to n-1. Each core gets a run of neighbours, which tend to share a folder.
func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		group.Go(func() (err error) {
			for i := n * core / cores; i < n*(core+1)/cores && err == nil; i++ {
				err = do(i)
			}
			return err
		})
	}
	return group.Wait()
}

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
