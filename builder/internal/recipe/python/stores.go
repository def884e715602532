package python

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// store is a place on this disk where the installer looks for packages. Unlike
// on a real index, a file there can be rebuilt under the same name.
type store struct {
	path string
	// index says that it has a folder for each package. Otherwise it is a folder
	// of archives, or a page of links to them.
	index bool
}

// stores are those that a build uses.
type stores []store

// add keeps those among locations, as written in dir, that are on this disk.
func (s *stores) add(dir string, index bool, locations ...string) {
	for _, location := range locations {
		if path, local := localPath(dir, location); local && location != "" {
			*s = append(*s, store{path, index})
		}
	}
}

// findStores returns the stores that reqs or the installer's settings name.
func (b *build) findStores(ctx context.Context, in installer, reqs *requirements) (stores, error) {
	if in.name == "uv" {
		return append(b.uvStores(reqs.dir), reqs.stores...), nil
	}
	found, err := b.pipStores(ctx, in, reqs.dir)
	return append(found, reqs.stores...), err
}

// trackStores records as inputs what the stores offer. Of an index, which may
// be a whole mirror, only the named packages count.
func (b *build) trackStores(all stores, names []string) {
	for _, s := range all {
		if !s.index {
			b.trackOffers(s.path)
			continue
		}
		for _, name := range names {
			b.trackOffers(filepath.Join(s.path, name))
		}
	}
}

// offers selects what installers read in a store, as gitignore patterns.
var offers = []string{"*", "!*.whl", "!*.zip", "!*.tar.gz", "!*.tgz", "!*.tar.bz2", "!*.html"}

// trackOffers records a folder of archives and pages, or a single page.
func (b *build) trackOffers(path string) {
	if b.inputs.File(path); !recipe.IsDir(path) {
		b.trackPage(path)
		return
	}
	b.inputs.Tree(recipe.Tree{Dir: path, Shallow: true, Ignore: offers})
	entries, _ := os.ReadDir(path) // the installer reports a folder that it cannot read
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); archive().MatchString(file) {
			b.inputs.File(file) // the tree skips a link that leaves the workspace
		} else {
			b.trackPage(file)
		}
	}
}

var href = lazy.Regexp(`href=["']([^"'#]+)`)

// trackPage records the archives on this disk that an HTML page links to.
func (b *build) trackPage(path string) {
	if filepath.Ext(path) != ".html" {
		return
	}
	page, _ := os.ReadFile(path) // as above
	for _, match := range href().FindAllStringSubmatch(string(page), -1) {
		link := match[1]
		if unescaped, err := url.PathUnescape(link); err == nil && !strings.HasPrefix(link, "file:") {
			link = unescaped
		}
		if file, local := localPath(filepath.Dir(path), link); local && archive().MatchString(file) {
			b.inputs.File(file)
		}
	}
}
