package engine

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
	"github.com/fnwatch/fnwatch/ui"
)

// BuildOptions modify a build.
type BuildOptions struct {
	// Out is an absolute folder to copy the zips to, each named for its function.
	Out string
	// List reports the files shipped and left out.
	List bool
	// Verify builds twice more, from cold, and fails if the two differ.
	Verify bool
}

// Build packages, with no credentials and no call to a cloud.
func (e *Engine) Build(ctx context.Context, fns []config.Function, opts BuildOptions) []ui.Result {
	done := e.produce(ctx, fns)
	return e.eachOffline(ctx, fns, func(ctx context.Context, j *job) error {
		artifact, err := j.build(ctx, done)
		if err != nil {
			return err
		}
		if opts.Out != "" && j.builder.Inputs(j.fn.Build).Uses(filepath.Join(opts.Out, j.fn.Key+".zip"), false) {
			return fmt.Errorf("--out %s is inside what it builds, so each zip would hold the last; choose another folder, or add that one to exclude", opts.Out)
		}
		if opts.List {
			j.result.Shipped = appendUnder(paths(artifact.Code), layerRoot, paths(artifact.Layer))
			for _, out := range artifact.LeftOut {
				j.result.LeftOut = append(j.result.LeftOut, ui.LeftOut{Path: out.Path, Rule: out.Rule})
			}
		}
		if opts.Verify {
			if err := j.verify(ctx); err != nil {
				return err
			}
		}
		zip, err := export(ctx, artifact.Code, opts.Out, j.fn.Key+".zip")
		if err != nil {
			return err
		}
		j.result.Outcome, j.result.Zip, j.result.ZipSHA256, j.result.ZipSize = ui.Built, zip.Path, zip.SHA256, zip.Size
		if artifact.Layer != nil {
			zip, err = export(ctx, artifact.Layer, opts.Out, j.fn.Key+".layer.zip")
			j.result.LayerZip = zip.Path
		}
		return err
	})
}

func (j *job) verify(ctx context.Context) error {
	j.progress("verify")
	differing, err := j.builder.Verify(ctx, j.fn.Build)
	if err != nil {
		return err
	}
	if len(differing) > 0 {
		return fmt.Errorf("two cold builds differ in %s; keep times, paths and random values out of them, or every machine will deploy anew", strings.Join(differing, ", "))
	}
	j.result.Reason = "two cold builds agree"
	return nil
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
