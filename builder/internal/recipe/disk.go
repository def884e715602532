package recipe

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Exists reports whether path leads to a file or folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Real returns path with its links resolved, or as it is if it does not exist.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Resolve returns the place that name, as written in a file, means from dir.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// ReadText returns a text file as UTF-8, without a byte order mark.
func ReadText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// WriteFile writes a file and the folders above it.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// EmptyDir makes dir an empty folder, whatever was there.
func EmptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

// Salt folds facts, in any order, into a [Plan.Salt]. It is a hash because
// facts from the environment can hold credentials.
func Salt(facts ...string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", slices.Sorted(slices.Values(facts)))
	return fmt.Sprintf("%x", sum.Sum(nil))
}
