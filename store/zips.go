package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// abandoned is the age at which a temporary file is taken to be a dead process's.
const abandoned = time.Hour

func (s *Store) targetDir(key Key) string {
	sum := sha256.Sum256(key.bytes())
	return filepath.Join(s.dir, "targets", fmt.Sprintf("%x", sum[:12]))
}

// Zip is a zip file, with the hash that its bytes should have, in base64.
type Zip struct{ Path, SHA256 string }

// A saved zip is named DIGEST.HASH.zip, both in hex.
func parseZipName(name string) (digest, sha256 string, ok bool) {
	stem, isZip := strings.CutSuffix(name, ".zip")
	digest, hash, _ := strings.Cut(stem, ".")
	sum, err := hex.DecodeString(hash)
	return digest, base64.StdEncoding.EncodeToString(sum), isZip && err == nil
}

// Zip returns key's saved zip with that digest, if there is one. It does not read
// the file, so the caller checks its hash.
func (s *Store) Zip(key Key, digest string) (Zip, bool) {
	dir := s.targetDir(key)
	entries, _ := os.ReadDir(dir) // what cannot be listed is as good as gone
	for _, entry := range entries {
		if named, sha256, ok := parseZipName(entry.Name()); ok && named == digest {
			return Zip{filepath.Join(dir, entry.Name()), sha256}, true
		}
	}
	return Zip{}, false
}

// Temp creates a private file for a download, which the caller removes.
func (s *Store) Temp(key Key) (*os.File, error) {
	dir := s.targetDir(key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "*.tmp")
}

// SaveZip keeps zip, whose file must never change, for as long as key's record names
// its digest. It replaces any other with that digest. The caller holds key's lock.
func (s *Store) SaveZip(key Key, digest string, zip Zip) error {
	sum, err := base64.StdEncoding.DecodeString(zip.SHA256)
	if err != nil {
		return fmt.Errorf("cannot save the package: its hash is malformed: %w", err)
	}
	old, replaces := s.Zip(key, digest)
	saved := filepath.Join(s.targetDir(key), fmt.Sprintf("%s.%x.zip", filepath.Base(digest), sum))
	temp := saved + ".tmp"
	_ = os.Remove(temp) // left by a crash, if it is there
	defer os.Remove(temp)
	// A link costs no time and no space, but not every file system has them.
	if os.Link(zip.Path, temp) != nil {
		if err := copyFile(zip.Path, temp); err != nil {
			return fmt.Errorf("cannot save the package: %w", err)
		}
	}
	if err := os.Rename(temp, saved); err != nil || !replaces || old.Path == saved {
		return err
	}
	return os.Remove(old.Path)
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}

// sweep removes key's saved zips that are not needed. What it fails to remove
// goes with the next sweep.
func (s *Store) sweep(key Key, needed map[string]bool) {
	dir := s.targetDir(key)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		digest, _, isZip := parseZipName(entry.Name())
		stale := isZip && !needed[digest]
		if filepath.Ext(entry.Name()) == ".tmp" {
			info, err := entry.Info()
			stale = err == nil && time.Since(info.ModTime()) > abandoned
		}
		if stale {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
