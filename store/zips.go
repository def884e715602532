package store

import (
	"crypto/sha256"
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

// Zip returns the path of key's saved zip with that digest, if there is one.
func (s *Store) Zip(key Key, digest string) (path string, ok bool) {
	path = filepath.Join(s.targetDir(key), filepath.Base(digest)+".zip")
	_, err := os.Stat(path)
	return path, err == nil
}

// Temp creates a private file for a download, which the caller removes.
func (s *Store) Temp(key Key) (*os.File, error) {
	dir := s.targetDir(key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "*.tmp")
}

// SaveZip keeps the zip at path, which must never change, for as long as key's
// record names its digest. The caller holds key's lock.
func (s *Store) SaveZip(key Key, digest, path string) error {
	saved, _ := s.Zip(key, digest)
	temp := saved + ".tmp"
	_ = os.Remove(temp) // left by a crash, if it is there
	defer os.Remove(temp)
	// A link costs no time and no space, but not every file system has them.
	if os.Link(path, temp) != nil {
		if err := copyFile(path, temp); err != nil {
			return fmt.Errorf("cannot save the package: %w", err)
		}
	}
	return os.Rename(temp, saved)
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
		digest, isZip := strings.CutSuffix(entry.Name(), ".zip")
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
