package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/tool"
)

// install fills the output folder with reqs, as Lambda needs them.
func (b *build) install(ctx context.Context, reqs *requirements) error {
	version, err := b.pythonVersion()
	if err != nil {
		return err
	}
	in, err := findInstaller(ctx, version)
	if err != nil {
		return err
	}
	in.Dir = reqs.dir
	stores, err := b.findStores(ctx, in, reqs)
	if err != nil {
		return err
	}
	b.trackStores(stores, reqs.named)
	for _, path := range reqs.indirect {
		b.inputs.Tree(recipe.Tree{Dir: path, Ignore: leftovers})
	}

	var originals []string // pairs of a copy and what it is a copy of, for messages
	names, err := reqs.write(b.scratch, func(l line) (string, error) {
		staged, err := b.stage(l)
		if staged != l.local {
			originals = append(originals, staged, b.Show(l.local))
		}
		// As a URL, since a path with a space in it would be split.
		location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(staged), "/")}
		if l.links {
			return location.String(), err
		}
		return filepath.ToSlash(staged), err
	})
	if err != nil {
		return err
	}
	for i, name := range names {
		written, shown := filepath.Join(b.scratch, name), b.Show(reqs.files[i].path)
		originals = append(originals, written, shown)
		if rel, err := filepath.Rel(reqs.dir, written); err == nil {
			originals = append(originals, rel, shown)
		}
	}

	args := append(in.installArgs(reqs, version, b.machine()), "--target", b.out, "-r", filepath.Join(b.scratch, names[0]))
	if in.name == "uv" && len(stores)+len(reqs.indirect) > 0 {
		// uv's cache knows these by name, not content. Unlike --refresh, this works offline.
		args = append(args, "--reinstall")
	}
	_, err = in.Run(ctx, args...)
	if failure, ok := errors.AsType[*tool.Failure](err); ok {
		failure.Output = strings.NewReplacer(originals...).Replace(failure.Output)
		return fmt.Errorf("%s could not install %s from wheels for Python %s on Linux %s:\n%w",
			in.name, b.Show(reqs.files[0].path), version, b.machine(), err)
	}
	if err != nil {
		return err
	}

	installed, err := scrub(b.out)
	if err != nil {
		return fmt.Errorf("cleaning the installed packages: %w", err)
	}
	var resolved []string
	conditional := reqs.conditional()
	for _, dist := range installed {
		if !dist.runsOn(b.machine()) {
			return fmt.Errorf("%s was compiled for this machine (%s), not for Lambda; depend on a manylinux wheel of it, or build in a container with a \"command\" recipe",
				dist.name, strings.Join(dist.tags, ", "))
		}
		if !dist.direct || slices.Contains(reqs.named, dist.name) {
			resolved = append(resolved, dist.name)
		}
		conditional = conditional || dist.conditional
	}
	b.trackStores(stores, resolved)
	b.warnUnpinned(reqs, resolved)
	if conditional && in.name == "pip" && (in.python != version || runtime.GOOS != "linux") {
		b.warn("pip chose conditional dependencies for this machine (Python %s on %s), not for Python %s on Linux; %s, which chooses for the function",
			in.python, runtime.GOOS, version, installUV)
	}
	return nil
}

// conditional reports whether a line depends on where it is installed.
func (r *requirements) conditional() bool {
	return slices.ContainsFunc(r.files, func(f *file) bool {
		return slices.ContainsFunc(f.lines, func(l line) bool { return marker().MatchString(l.before + l.after) })
	})
}

// leftovers are what tools leave in a package's folder, as gitignore patterns.
var leftovers = []string{".*/", "__pycache__/", "*.egg-info/", "/build/", "/dist/", "/venv/"}

func isLeftover(rel, name string) bool {
	return name[0] == '.' || name == "__pycache__" || strings.HasSuffix(name, ".egg-info") ||
		rel == "build" || rel == "dist" || rel == "venv"
}

// stage records a local reference as an input, and returns where the installer
// should find it. A package's folder is copied: setuptools writes into the one
// that it builds, and later ships deleted modules from what it wrote.
func (b *build) stage(l line) (string, error) {
	if b.inputs.File(l.local); l.links || !recipe.IsDir(l.local) {
		return l.local, nil
	}
	b.inputs.Tree(recipe.Tree{Dir: l.local, Ignore: leftovers})
	// A new name each time, as uv would reuse the wheel that it built from the last.
	staged, err := os.MkdirTemp(b.scratch, filepath.Base(l.local)+"-")
	if err != nil {
		return "", err
	}
	return staged, copyPackage(l.local, staged)
}

// copyPackage copies a package's folder, following links.
func copyPackage(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || rel == "." {
			return err
		}
		original, duplicate := filepath.Join(from, rel), filepath.Join(to, rel)
		switch {
		case entry.IsDir() && isLeftover(rel, entry.Name()):
			return fs.SkipDir
		case entry.IsDir(), !recipe.Exists(original): // such as an editor's lock, which is a dangling link
			return nil
		case recipe.IsDir(original):
			if disk.Within(recipe.Real(original), recipe.Real(filepath.Dir(original))) {
				return fmt.Errorf("%s is a link to a folder that holds it", original)
			}
			return copyPackage(original, duplicate)
		}
		return disk.CopyFile(original, duplicate)
	})
}
