package importer

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/size"
)

// Both limits are well above what either cloud deploys: Google's 500 MB is the most.
const (
	maxUnpackedBytes = 1 << 30
	maxUnpackedFiles = 250_000
)

// secretWindow is as much of a file as a build reads to tell a secret.
const secretWindow = 32 << 10

// Unpack extracts a downloaded package into dir. It writes everything or nothing,
// replaces no file, and writes nothing outside dir. It returns the names of the
// files that look like secrets, which only their owner can read.
func Unpack(zipPath, dir string) (secrets []string, err error) {
	archive, err := zip.OpenReader(zipPath)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("reading the downloaded package: %w", err)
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
			return nil, fmt.Errorf("the downloaded package holds %.200q, which has no place inside %s; nothing was written", f.Name, dir)
		case f.Mode().Type()&^fs.ModeSymlink != 0:
			return nil, fmt.Errorf("the downloaded package holds %q, which is neither a file nor a link; nothing was written", f.Name)
		case f.UncompressedSize64 > maxUnpackedBytes-total:
			return nil, fmt.Errorf("the downloaded package unpacks to more than %s; nothing was written", size.Format(maxUnpackedBytes))
		case len(files) == maxUnpackedFiles:
			return nil, fmt.Errorf("the downloaded package holds more than %d files; nothing was written", maxUnpackedFiles)
		}
		total += f.UncompressedSize64
		secret := holdsSecret(name, f)
		if secret {
			secrets = append(secrets, name)
		}
		files = append(files, newFile{name: name, mode: f.Mode(), private: secret, open: f.Open})
	}
	return secrets, create(dir, files)
}

// holdsSecret judges a file of the project's own by its name and its start.
func holdsSecret(name string, f *zip.File) bool {
	if !f.Mode().IsRegular() || strings.Contains("/"+name, "/node_modules/") {
		return false
	}
	content, err := f.Open()
	if err != nil {
		return false // writing it fails too, and says why
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, secretWindow))
	return builder.SecretLike(name, head)
}
