package main

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"
)

// floor measures the work that no build of the npm tree can avoid, done the plain way.
func (b *bench) floor(ctx context.Context) ([]row, error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	var files []string
	err = filepath.WalkDir(p.path(first), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var start, walk, compress samples
	err = inTurns(b.runs,
		timeOf(ctx, &start, p.version),
		timing{&walk, func() (time.Duration, error) {
			began := time.Now()
			_, _, err := diskUse(p.path(first))
			return time.Since(began), err
		}},
		timing{&compress, func() (time.Duration, error) {
			began := time.Now()
			err := hashAndCompress(files)
			return time.Since(began), err
		}},
	)
	if err != nil {
		return nil, err
	}
	return []row{
		{measure: "Floor: start the binary", figure: start.String()},
		{measure: "Floor: stat every file of the tree, on one core", figure: walk.String()},
		{measure: "Floor: read, hash and compress them at level 6, on all cores", figure: compress.String()},
	}, nil
}

func hashAndCompress(files []string) error {
	var workers errgroup.Group
	cores := runtime.GOMAXPROCS(0)
	for worker := range cores {
		workers.Go(func() error {
			compressor, err := flate.NewWriter(io.Discard, 6)
			if err != nil {
				return err
			}
			for i := worker; i < len(files); i += cores {
				content, err := os.ReadFile(files[i])
				if err != nil {
					return err
				}
				compressor.Reset(io.Discard)
				if _, err := io.MultiWriter(sha256.New(), compressor).Write(content); err != nil {
					return err
				}
				if err := compressor.Close(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}
