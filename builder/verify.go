package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/filter"
	"github.com/fnwatch/fnwatch/internal/size"
)

// Verify builds spec twice with empty caches, and returns the paths in the
// package that differ. A recipe runs the second time in a copy of the
// workspace, which brings out a path that leaks into its output.
func (b *Builder) Verify(ctx context.Context, spec Spec) (differing []string, err error) {
	tmp, err := os.MkdirTemp("", "fnwatch-verify-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tmp)
	build := func(cache string, spec Spec) (*Artifact, error) {
		cold := New(filepath.Join(tmp, cache))
		cold.cache.locks = b.cache.locks // a command writes to the same output as other builds
		cold.waiting = b.waiting
		artifact, err := cold.Build(ctx, spec)
		return artifact, errors.Join(err, cold.Close())
	}

	first, err := build("first", spec)
	if err != nil {
		return nil, err
	}
	if spec.Recipe != nil && disk.Within(spec.Workspace, spec.Src) {
		m := move{from: spec.Workspace, to: filepath.Join(tmp, "elsewhere", filepath.Base(spec.Workspace))}
		skip := []string{b.cache.path, tmp}
		if c, ok := spec.Recipe.(Command); ok && !disk.Within(c.Output, spec.Src) {
			skip = append(skip, c.Output)
		}
		if err := m.copyTree(ctx, skip); err != nil {
			return nil, fmt.Errorf("copying %s to build in another place: %w", spec.Workspace, err)
		}
		spec = m.spec(spec)
	}
	second, err := build(filepath.Join("second", "cache"), spec)
	if err != nil {
		return nil, fmt.Errorf("the second build, in another place, failed: %w", err)
	}
	for _, c := range []Changes{Compare(first.Code, second.Code), Compare(first.Layer, second.Layer)} {
		differing = slices.Concat(differing, c.Added, c.Changed, c.Removed)
	}
	slices.Sort(differing)
	return differing, nil
}

// move takes a workspace to another place.
type move struct{ from, to string }

func (m move) path(p string) string {
	if !disk.Within(m.from, p) {
		return p
	}
	return filepath.Join(m.to, p[len(m.from):])
}

func (m move) spec(s Spec) Spec {
	s.Src, s.Project, s.Config, s.Workspace = m.path(s.Src), m.path(s.Project), m.path(s.Config), m.to
	s.Include, s.Inputs = slices.Clone(s.Include), slices.Clone(s.Inputs)
	for i := range s.Include {
		s.Include[i].From = m.path(s.Include[i].From)
	}
	for i := range s.Inputs {
		s.Inputs[i] = m.path(s.Inputs[i])
	}
	switch r := s.Recipe.(type) {
	case Node:
		r.Entry, r.TSConfig, r.MoreEntries = m.path(r.Entry), m.path(r.TSConfig), slices.Clone(r.MoreEntries)
		for i := range r.MoreEntries {
			r.MoreEntries[i] = m.path(r.MoreEntries[i])
		}
		s.Recipe = r
	case Python:
		r.Requirements = m.path(r.Requirements)
		s.Recipe = r
	case Command:
		r.Output = m.path(r.Output)
		s.Recipe = r
	}
	return s
}

// copyTree copies the workspace. Folders that never ship, such as .git and
// .venv, are linked instead: a build may need them, but they are large.
func (m move) copyTree(ctx context.Context, skip []string) error {
	var defaults filter.Filter
	var copied int64
	return fs.WalkDir(os.DirFS(m.from), ".", func(name string, d fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		from, to := filepath.Join(m.from, name), filepath.Join(m.to, name)
		switch skipped := slices.Contains(skip, from); {
		case d.IsDir() && skipped:
			return fs.SkipDir
		case skipped:
		case d.IsDir() && name != "." && defaults.LeftOut(name, from, true) != "":
			_ = os.Symlink(from, to) // where links are not allowed, most builds do without
			return fs.SkipDir
		case d.IsDir():
			return os.MkdirAll(to, 0o700)
		case d.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(from)
			if err != nil {
				return err
			}
			return os.Symlink(m.path(target), to)
		case d.Type().IsRegular():
			info, err := d.Info()
			if err != nil {
				return err
			}
			if copied += info.Size(); copied > maxCopySize {
				return fmt.Errorf("it holds more than %s; verify from a clean checkout", size.Format(maxCopySize))
			}
			return disk.CopyFile(from, to)
		}
		return nil
	})
}

// maxCopySize stops Verify from filling the disk when the workspace is a home folder.
const maxCopySize = 8 << 30
