package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/runner"
)

// A blob is a folder named by its hash. It holds the content, and an empty file for each document
// that refers to it.
const contentFile = "content"

// Upload is content that has been received but is not yet part of the state.
type Upload struct {
	Hash string // the SHA-256 of the content, in hex
	Size int64
	path string
}

// Receive copies r to disk without taking the lock. The caller must call [Upload.Discard] in the
// end, whether or not a transaction has kept it.
func (s *Store) Receive(r io.Reader) (*Upload, error) {
	if err := os.MkdirAll(s.path("tmp"), dirMode); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(s.path("tmp"), "upload")
	if err != nil {
		return nil, err
	}
	up := &Upload{path: f.Name()}
	sum := sha256.New()
	up.Size, err = io.Copy(io.MultiWriter(f, sum), r)
	if err := errors.Join(err, f.Close()); err != nil {
		up.Discard()
		return nil, err
	}
	up.Hash = hex.EncodeToString(sum.Sum(nil))
	return up, nil
}

// Open opens the content for inspection. Close it before a transaction keeps the upload.
func (u *Upload) Open() (*os.File, error) { return os.Open(u.path) }

// Discard removes the content, unless a transaction has kept it.
func (u *Upload) Discard() {
	_ = os.Remove(u.path) // Open sweeps up what is left
}

// Keep makes the upload a blob, provided that a document put in this transaction refers to it.
func (tx *Tx) Keep(up *Upload) { tx.uploads = append(tx.uploads, up) }

// OpenBlob opens a stored blob. The file stays readable after the transaction, whatever becomes of
// the blob. If there is none, the error is [fs.ErrNotExist].
func (tx *Tx) OpenBlob(hash string) (*os.File, error) {
	if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
		return nil, fs.ErrNotExist
	}
	return os.Open(tx.store.path("blobs", hash, contentFile))
}

// Code returns a stored zip, as code to run.
func (s *Store) Code(hash string) runner.Code {
	return runner.Zip(hash, func() (*os.File, error) { return (&Tx{store: s}).OpenBlob(hash) })
}

func (s *Store) admit(up *Upload) error {
	content := s.path("blobs", up.Hash, contentFile)
	if _, err := os.Stat(content); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(content), dirMode); err != nil {
		return err
	}
	return os.Rename(up.path, content)
}

func (s *Store) refer(file, hash string) error {
	return ignoreMissing(os.WriteFile(s.path("blobs", hash, shortHash(file)), nil, fileMode))
}

func (s *Store) release(file, hash string) error {
	dir := s.path("blobs", hash)
	if err := ignoreMissing(os.Remove(filepath.Join(dir, shortHash(file)))); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	for _, e := range entries {
		if e.Name() != contentFile {
			return nil
		}
	}
	_ = os.RemoveAll(dir) // Windows refuses while a download has it open, which costs only space
	return nil
}
