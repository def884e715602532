// Package builder turns a function's source into an immutable artifact.
package builder

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
)

// Builder builds packages. It is safe for concurrent use.
type Builder struct{ dir string }

// New returns a builder that keeps its cache in cacheDir.
func New(cacheDir string) *Builder { return &Builder{cacheDir} }

// Build looks at every input of spec and returns its artifact.
func (b *Builder) Build(ctx context.Context, spec Spec) (*Artifact, error) {
	return nil, errors.ErrUnsupported
}

// Rebuild is Build, looking only at the changed absolute paths.
func (b *Builder) Rebuild(ctx context.Context, spec Spec, changed []string) (*Artifact, error) {
	return nil, errors.ErrUnsupported
}

// Inputs says what to watch for spec.
func (b *Builder) Inputs(spec Spec) Inputs { return Inputs{} }

// Overtaken reports whether a running recipe's inputs have changed.
func (b *Builder) Overtaken(spec Spec, changed []string) bool { return false }

// Verify builds twice from cold and returns the paths that differ.
func (b *Builder) Verify(ctx context.Context, spec Spec) (differing []string, err error) {
	return nil, errors.ErrUnsupported
}

// Close saves the cache.
func (b *Builder) Close() error { return nil }

// Inputs is what a build depends on.
type Inputs struct{ Roots []string }

// Uses reports whether a change at path matters.
func (in Inputs) Uses(path string, isDir bool) bool { return false }

// Equal reports whether both answer alike.
func (in Inputs) Equal(other Inputs) bool { return true }

// Artifact is the result of a build.
type Artifact struct {
	Code     *Archive
	Layer    *Archive
	Warnings []string
	LeftOut  []LeftOut
	Rewrote  []string
}

// LeftOut is a file or folder that does not ship, and why.
type LeftOut struct{ Path, Rule string }

// Digest identifies the code and the layer together.
func (a *Artifact) Digest() string { return "" }

// Combine returns the digest of code with a layer, which may be "".
func Combine(code, layer string) string {
	if layer == "" {
		return code
	}
	sum := sha256.Sum256([]byte("fnwatch-layered-v1\n" + code + "\n" + layer + "\n"))
	return hex.EncodeToString(sum[:])
}

// Mode is an entry's kind, as the digest spells it.
type Mode string

// The modes.
const (
	ModeFile       Mode = "644"
	ModeExecutable Mode = "755"
	ModeLink       Mode = "link"
)

// Entry is a file in an archive.
type Entry struct {
	Path   string
	Mode   Mode
	SHA256 [32]byte
	Size   int64
}

// Zip is an archive's file.
type Zip struct {
	Path   string
	SHA256 string
	Size   int64
}

// Archive is a set of files.
type Archive struct{}

// Digest identifies the content.
func (a *Archive) Digest() string { return "" }

// Entries lists the files, sorted by path.
func (a *Archive) Entries() []Entry { return nil }

// Zip returns the archive as a file.
func (a *Archive) Zip(ctx context.Context) (Zip, error) { return Zip{}, errors.ErrUnsupported }

// ReadFiles returns the content of those paths that are no larger than limit.
func (a *Archive) ReadFiles(ctx context.Context, paths []string, limit int64) (map[string][]byte, error) {
	return nil, errors.ErrUnsupported
}

// Open reads a downloaded or saved zip.
func Open(zipPath string, spec Spec) (*Archive, error) { return nil, errors.ErrUnsupported }

// Changes lists the paths that differ between two archives.
type Changes struct{ Added, Changed, Removed []string }

// Compare says what replacing from with to does.
func Compare(from, to *Archive) Changes { return Changes{} }

// Losses names what a first push would drop.
func Losses(deployed, next *Artifact, spec Spec, runtime, handler string) []string { return nil }

// SecretLike reports whether a file must never be printed.
func SecretLike(path string, content []byte) bool { return true }
