package importer

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// Both limits are well above what either cloud deploys: Google's 500 MB is the most.
const (
	maxUnpackedBytes = 1 << 30
	maxUnpackedFiles = 250_000
)

// Unpack extracts a downloaded package into dir. It writes everything or nothing,
// replaces no file, and writes nothing outside dir.
func Unpack(zipPath, dir string) error {
	archive, err := zip.OpenReader(zipPath)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("reading the downloaded package: %w", err)
	}
	defer archive.Close()

	var files []newFile
	var total uint64
	for _, f := range archive.File {
		// Some Windows tools separate names with backslashes.
		name := strings.ReplaceAll(f.Name, `\`, "/")
		if f.Mode().IsDir() || strings.HasSuffix(name, "/") {
			continue
		}
		// The zip reader fails an entry that outgrows its stated size, so the
		// sizes can be trusted.
		switch name = path.Clean(name); {
		case !filepath.IsLocal(name) || len(name) > maxPath:
			return fmt.Errorf("the downloaded package holds %.200q, which has no place inside %s; nothing was written", f.Name, dir)
		case f.Mode().Type()&^fs.ModeSymlink != 0:
			return fmt.Errorf("the downloaded package holds %q, which is neither a file nor a link; nothing was written", f.Name)
		case f.UncompressedSize64 > maxUnpackedBytes-total:
			return fmt.Errorf("the downloaded package unpacks to more than %d MiB; nothing was written", maxUnpackedBytes>>20)
		case len(files) == maxUnpackedFiles:
			return fmt.Errorf("the downloaded package holds more than %d files; nothing was written", maxUnpackedFiles)
		}
		total += f.UncompressedSize64
		files = append(files, newFile{name: name, mode: f.Mode(), open: f.Open})
	}
	return create(dir, files)
}
