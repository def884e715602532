package builder

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/shelf"
	"github.com/fnwatch/fnwatch/builder/internal/sniff"
	"github.com/fnwatch/fnwatch/builder/internal/walk"
	"github.com/fnwatch/fnwatch/internal/size"
)

// Open reads a downloaded or saved zip, which must stay in place while the
// archive is in use: [Archive.Zip] is that file.
//
// A zip that fnwatch built has the digest it was built with, whatever the spec.
// From another tool's, Open disregards what spec leaves out by default, but not
// held-back files, nor what only the user's own rules drop.
func Open(zipPath string, spec Spec) (*Archive, error) {
	r, _ := loadRules(spec, "") // a broken ignore file fails the build, and need not stop a restore
	a, err := r.open(zipPath, !shipsZip(spec))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", zipPath, err)
	}
	return a, nil
}

// shipsZip reports whether spec uploads zips as they are, leaving nothing out.
func shipsZip(spec Spec) bool {
	if c, ok := spec.Recipe.(Command); ok {
		return isZip(c.Output)
	}
	return spec.Recipe == nil && isZip(spec.Src)
}

func (r *rules) open(zipPath string, disregard bool) (*Archive, error) {
	f, err := disk.Open(zipPath)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	item, err := shelf.Describe(f)
	if err != nil {
		return nil, err
	}
	files, comment, err := readDirectory(f, item.Size)
	if err != nil {
		return nil, err
	}
	own := comment == pack.Comment
	names := slices.Sorted(maps.Keys(files))
	if disregard && !own {
		names = r.withoutDefaults(names)
	}

	entries := make([]Entry, len(names))
	c := &zipContent{file: item, kinds: make([]sniff.Traits, len(names))}
	var group errgroup.Group
	stride := runtime.GOMAXPROCS(0)
	for first := range stride {
		group.Go(func() error {
			buffer := make([]byte, sniff.HeadSize)
			for i := first; i < len(names); i += stride {
				name, file := names[i], files[names[i]]
				sum, traits, err := hashEntry(file, buffer)
				if err != nil {
					return fmt.Errorf("its entry %s is damaged: %w", name, err)
				}
				c.kinds[i] = traits
				entries[i] = Entry{name, r.modeInZip(name, file, traits, own), sum, int64(file.UncompressedSize64)}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	a := newArchive(entries, c)
	a.zip, a.foreign = item, !own
	return a, nil
}

// readDirectory returns a zip's files by name, refusing one that would take too
// long to read. No entry can expand beyond the size that it declares.
func readDirectory(r io.ReaderAt, length int64) (files map[string]*zip.File, comment string, err error) {
	tooLarge := fmt.Errorf("it holds more than %s or %d files, which no function can", size.Format(maxPackageSize), walk.MaxFiles)
	if length > maxPackageSize {
		return nil, "", tooLarge
	}
	zr, err := zip.NewReader(r, length)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, "", fmt.Errorf("it is not a complete zip file: %w", err)
	}
	files = make(map[string]*zip.File, min(len(zr.File), walk.MaxFiles))
	var packed, unpacked uint64
	for _, f := range zr.File {
		if f.Mode().IsDir() {
			continue
		}
		packed += min(f.CompressedSize64, maxPackageSize+1)
		unpacked += min(f.UncompressedSize64, maxPackageSize+1)
		name := path.Clean(f.Name)
		switch {
		case unpacked > maxPackageSize || len(files) == walk.MaxFiles:
			return nil, "", tooLarge
		case packed > uint64(length):
			return nil, "", errors.New("its entries overlap or are cut short")
		case strings.ContainsRune(name, 0):
			return nil, "", fmt.Errorf("its entry %q has a NUL in its name", name)
		}
		files[name] = f // of two with one name, unpacking leaves the later
	}
	return files, zr.Comment, nil
}

func hashEntry(f *zip.File, buffer []byte) (sum [32]byte, traits sniff.Traits, err error) {
	src, err := f.Open()
	if err != nil {
		return sum, traits, err
	}
	defer src.Close()
	head := buffer[:min(f.UncompressedSize64, uint64(len(buffer)))]
	if _, err := io.ReadFull(src, head); err != nil {
		return sum, traits, err
	}
	traits = sniff.Of(path.Base(f.Name), head)
	h := sha256.New()
	h.Write(head)
	_, err = io.CopyBuffer(h, src, buffer)
	return [32]byte(h.Sum(nil)), traits, err
}

// modeInZip goes by content, as a build does, unless the zip's own mode would
// keep the function from working. Lambda's user does not own the files.
func (r *rules) modeInZip(name string, f *zip.File, traits sniff.Traits, own bool) Mode {
	const othersRead, othersExecute = 0o004, 0o001
	mode := f.Mode()
	switch {
	case mode&fs.ModeSymlink != 0:
		return ModeLink
	case mode != 0 && mode&othersRead == 0:
		return ModeUnreadable
	case own || r.mustExecute(name):
		if mode&othersExecute != 0 {
			return ModeExecutable
		}
	case traits.Program.Executable():
		return ModeExecutable
	}
	return ModeFile
}

func (r *rules) withoutDefaults(names []string) []string {
	f := r.shipFilter(r.sourceMount(), r.src)
	dropped := map[string]bool{".": false, "/": false} // by folder
	for _, name := range names {
		if dir := path.Dir(name); dir != "." && path.Base(name) == filter.VirtualEnvMarker && !f.BroughtBack(dir, true) {
			dropped[dir] = true
		}
	}
	var drops func(name string, isDir bool) bool
	drops = func(name string, isDir bool) bool {
		dir := path.Dir(name)
		if _, known := dropped[dir]; !known {
			dropped[dir] = drops(dir, true)
		}
		return dropped[dir] || f.Disregarded(name, filepath.Join(r.src, name), isDir)
	}
	return slices.DeleteFunc(names, func(name string) bool { return drops(name, false) })
}

// zipContent is the content of an archive that was read from a zip.
type zipContent struct {
	file  *shelf.Item
	kinds []sniff.Traits
	// copyAgain replaces a copy that was lost, if the file is one.
	copyAgain func() (*shelf.Item, error)
}

func (c *zipContent) traits(i int) sniff.Traits { return c.kinds[i] }

func (c *zipContent) zip(context.Context, *Archive) (*shelf.Item, error) {
	if c.copyAgain != nil {
		if item, err := c.copyAgain(); err == nil && item.SHA256 == c.file.SHA256 {
			return item, nil
		}
	}
	return nil, c.changed()
}

func (c *zipContent) changed() error {
	return fmt.Errorf("%s was changed or removed after it was read; run the command again", c.file.Path)
}

func (c *zipContent) reader(ctx context.Context, a *Archive) (func(int) ([]byte, error), func(), error) {
	files, done, err := a.openFiles(ctx)
	return func(i int) ([]byte, error) {
		entry := a.entries[i]
		if files[entry.Path] == nil {
			return nil, c.changed()
		}
		r, err := files[entry.Path].Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		content, err := io.ReadAll(io.LimitReader(r, entry.Size))
		if err != nil || sha256.Sum256(content) != entry.SHA256 {
			return nil, c.changed()
		}
		return content, nil
	}, done, err
}

// openFiles returns the files of the archive's zip, which can be read until done is called.
func (a *Archive) openFiles(ctx context.Context) (files map[string]*zip.File, done func(), err error) {
	z, err := a.Zip(ctx)
	if err != nil {
		return nil, nil, err
	}
	f, err := disk.Open(z.Path)
	if err != nil {
		return nil, nil, err
	}
	if files, _, err = readDirectory(f, z.Size); err != nil {
		f.Close()
		return nil, nil, err
	}
	return files, func() { f.Close() }, nil
}
