package builds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Export writes the zips of fn's artifact. If dir is not empty, it copies them
// there, each named for the function.
func (p *Pool) Export(ctx context.Context, fn config.Function, a *builder.Artifact, dir string) (code, layer builder.Zip, err error) {
	if dir != "" && p.Builder.Inputs(fn.Build).Uses(filepath.Join(dir, fn.Key+".zip"), false) {
		return code, layer, fmt.Errorf("--out %s is inside what it builds, so each zip would hold the last; choose another folder, or add that one to exclude", dir)
	}
	if code, err = export(ctx, a.Code, dir, fn.Key+".zip"); err == nil && a.Layer != nil {
		layer, err = export(ctx, a.Layer, dir, fn.Key+".layer.zip")
	}
	return code, layer, err
}

// Verify builds fn twice from cold, and fails if the two differ.
func (p *Pool) Verify(ctx context.Context, fn config.Function) error {
	differing, err := p.Builder.Verify(ctx, fn.Build)
	if err == nil && len(differing) > 0 {
		return fmt.Errorf("two cold builds differ in %s; keep times, paths and random values out of them, or every machine will deploy anew", strings.Join(differing, ", "))
	}
	return err
}

// export returns a's zip, copied to dir/name unless dir is empty.
func export(ctx context.Context, a *builder.Archive, dir, name string) (builder.Zip, error) {
	zip, err := a.Zip(ctx)
	if err != nil || dir == "" {
		return zip, err
	}
	cached := zip.Path
	zip.Path = filepath.Join(dir, name)
	if err := replaceFile(zip.Path, cached); err != nil {
		return zip, fmt.Errorf("cannot write %s: %w", zip.Path, err)
	}
	return zip, nil
}

// replaceFile copies source to path by a rename, so that no reader sees half of it.
func replaceFile(path, source string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	src, err := os.Open(source)
	if err != nil {
		return err
	}
	defer src.Close()
	temp, err := os.CreateTemp(filepath.Dir(path), ".fnwatch-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, src)
	if err := errors.Join(err, temp.Chmod(0o644), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
