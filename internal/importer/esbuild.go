package importer

import (
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

var esbuildOptions = []string{"Target", "Minify", "Sourcemap", "Format", "External", "EntryPoints", "Outbase"}

// esbuild gives f the recipe and the handler that SAM's esbuild method would.
func (t *template) esbuild(f *Function, options *yamlfile.Node) {
	recipe := builder.Node{
		Target:    plainText(options.Get("Target")),
		Minify:    options.Get("Minify") == nil || isTrue(options.Get("Minify")), // SAM minifies by default
		Sourcemap: isTrue(options.Get("Sourcemap")),
	}
	if strings.EqualFold(plainText(options.Get("Format")), "esm") {
		recipe.Format = "esm"
	}
	for _, name := range options.Get("External").Elements() {
		recipe.External = append(recipe.External, plainText(name))
	}
	for _, option := range options.Entries() {
		if !slices.Contains(esbuildOptions, option.Key.Text) {
			t.notef(`%s: the esbuild option %s is not carried over; if it matters, use a "command" recipe`, f.Key, option.Key.Text)
		}
	}

	var entries []string
	for _, entry := range options.Get("EntryPoints").Elements() {
		if name := plainText(entry); name != "" {
			entries = append(entries, withExtension(f.Src, path.Clean(name)))
		}
	}
	outbase := plainText(options.Get("Outbase"))
	if outbase == "" {
		outbase = commonFolder(entries)
	}
	stated := f.Handler
	recipe.Entry, f.Handler = bundleOf(stated, entries, outbase)
	if f.Handler != stated {
		t.notef("%s: its handler is %s, since SAM deploys the bundle at the zip's root", f.Key, f.Handler)
	}
	f.Recipe = recipe
}

// bundleOf returns the entry that holds a handler, and the handler as deployed.
// esbuild drops outbase from each entry's path. If that leaves no bundle where the
// handler points, SAM drops the handler's folders.
func bundleOf(handler string, entries []string, outbase string) (entry, deployed string) {
	find := func(match func(entry string) bool) bool {
		i := slices.IndexFunc(entries, match)
		if i >= 0 {
			entry = entries[i]
		}
		return i >= 0
	}
	module := path.Clean(trimExtension(handler))
	if len(entries) == 0 || find(func(e string) bool { return trimExtension(e) == path.Join(outbase, module) }) {
		return entry, handler
	}
	if !find(func(e string) bool { return trimExtension(e) == module }) {
		find(func(e string) bool { return len(entries) == 1 || stem(e) == stem(handler) })
	}
	_, deployed = path.Split(handler)
	return entry, deployed
}

// withExtension completes an entry as SAM does: with .ts, or else .js.
func withExtension(src, entry string) string {
	switch {
	case path.Ext(entry) != "":
		return entry
	case !exists(src, entry+".ts") && exists(src, entry+".js"):
		return entry + ".js"
	}
	return entry + ".ts"
}

// commonFolder returns the deepest folder that holds all of files.
func commonFolder(files []string) string {
	if len(files) == 0 {
		return "."
	}
	dir := path.Dir(files[0])
	for _, file := range files {
		for dir != path.Dir(dir) && !strings.HasPrefix(file, dir+"/") {
			dir = path.Dir(dir)
		}
	}
	return dir
}
