package builder

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/shelf"
	"github.com/fnwatch/fnwatch/internal/size"
)

// readyZip remembers the last zip that was read from the user or a recipe.
type readyZip struct {
	path    string
	stamp   disk.Stamp
	archive *Archive
}

// openReady reads a copy of a zip, so that the tool that made it may overwrite
// it during an upload.
func (p *pass) openReady(m mount) (*Archive, error) {
	p.watchMount(p.watch, m)
	file := p.names.Resolve(m.from)
	info, err := disk.Lstat(file)
	switch {
	case disk.Absent(err):
		return nil, missing(m)
	case err != nil:
		return nil, err
	case info.Kind != disk.File:
		return nil, fmt.Errorf("%s is not a zip file", m.from)
	case info.Stamp.Size > maxPackageSize:
		return nil, fmt.Errorf("%s is %s, more than any function can hold", m.from, size.Format(info.Stamp.Size))
	case p.ready.path == file && p.ready.stamp == info.Stamp:
		return p.ready.archive, nil
	}

	settled := info.Stamp.Settled(time.Now())
	zips := p.shelf()
	snapshot := func() (*shelf.Item, error) {
		return zips.Put("ready", func(w io.Writer) error {
			f, err := disk.Open(file)
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.Copy(w, io.LimitReader(f, maxPackageSize))
			return err
		})
	}
	item, err := snapshot()
	if err != nil {
		return nil, p.readFailure(err)
	}
	archive, err := p.open(item.Path, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.from, err)
	}
	if i := slices.IndexFunc(archive.entries, func(e Entry) bool { return strings.Contains(e.Path, `\`) }); i >= 0 {
		return nil, fmt.Errorf(`%s has the entry %s, and the cloud does not take a backslash for a folder; zip it with a tool that writes "/", or give the folder as "src"`,
			m.from, archive.entries[i].Path)
	}
	archive.zip = item // which holds the lease
	archive.content.(*zipContent).copyAgain = snapshot
	if settled {
		p.ready = readyZip{file, info.Stamp, archive}
	}
	return archive, nil
}

func readyArtifact(archive *Archive) *Artifact {
	artifact := &Artifact{Code: archive}
	if secrets := archive.secrets(); len(secrets) > 0 {
		artifact.warn("the zip ships as it is, and has what looks like a secret: %s", recipe.Several(secrets))
	}
	return artifact
}

// dropsAny reports whether the user's rules, or holding back, would change a
// zip that a recipe made.
func (p *pass) dropsAny(a *Archive) bool {
	splits := p.spec.DependencyLayer && a.hasAny(func(name string) bool { return strings.HasPrefix(name, nodeModules+"/") })
	return splits || len(a.secrets()) > 0 || a.hasAny(p.own.Covers) || a.hasAny(p.projectRules.Covers)
}

// unpack turns the nth mount, a zip that cannot ship as it is, into a folder.
func (p *pass) unpack(ctx context.Context, m mount, n int) (mount, error) {
	archive, err := p.openReady(m)
	if err != nil {
		return m, err
	}
	dir := p.path("unpacked-" + strconv.Itoa(n))
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return m, p.cache.unusable(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return m, err
	}
	defer root.Close()
	files, done, err := archive.openFiles(ctx)
	if err != nil {
		return m, err
	}
	defer done()
	for name, f := range files {
		if err := extract(root, name, f); err != nil {
			return m, fmt.Errorf("%s: cannot unpack its entry %s: %w", m.from, name, err)
		}
	}
	m.from, m.zip, m.unpacked = dir, false, true
	return m, nil
}

func extract(root *os.Root, name string, f *zip.File) error {
	const maxLinkSize = 4096
	if !filepath.IsLocal(name) {
		return errors.New("it lies outside the package")
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	if f.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(r, maxLinkSize))
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	w, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
	return errors.Join(err, w.Close())
}
