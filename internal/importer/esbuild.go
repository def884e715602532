package importer

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// harmlessOptions change nothing that a function can tell, or are read elsewhere.
var harmlessOptions = []string{
	"bundle", "buildconcurrency", "concurrency", "disableincremental", "entrypoints", "installextraargs", "keepnames",
	"keepoutputdirectory", "loglevel", "metafile", "nativezip", "outbase", "outextension", "outputbuildfolder",
	"outputfileextension", "outputworkfolder", "packagepath", "packager", "packageroptions", "platform",
	"sourcescontent", "treeshaking", "usenpmci", "watch", "zipconcurrency",
}

// nodeRecipe lays esbuild's options over recipe. SAM and Serverless spell them alike,
// but for the letter case. text reads one value, and returns "" for one that is computed.
func (d *Draft) nodeRecipe(key string, recipe builder.Node, options *yamlfile.Node, text func(*yamlfile.Node) string) builder.Node {
	var lost []string
	for _, option := range options.Entries() {
		value, complete := option.Value, true
		read := func(n *yamlfile.Node) string {
			got := text(n)
			complete = complete && (got != "" || n.Is(yamlfile.Null))
			return got
		}
		switch name := strings.ToLower(option.Key.Text); name {
		case "target":
			recipe.Target = esbuildTarget().FindString(strings.ToLower(strings.Join(words(value, read), " ")))
		case "minify":
			recipe.Minify = isOn(read(value))
		case "sourcemap":
			recipe.Sourcemap = value.Is(yamlfile.Map) || isOn(read(value))
		case "format":
			if strings.EqualFold(read(value), "esm") {
				recipe.Format = "esm"
			}
		case "external":
			recipe.External = append(recipe.External, words(value, read)...)
		case "exclude":
			// "*" means only "ship no external". Most templates still list aws-sdk, which
			// current runtimes lack, and which would ship whole if it were external.
			excluded := slices.DeleteFunc(words(value, read), func(name string) bool { return name == "*" || name == "aws-sdk" })
			recipe.External = append(recipe.External, excluded...)
		case "packages":
			if read(value) == "external" {
				recipe.External = append(recipe.External, "*")
			}
		case "conditions":
			recipe.Conditions = words(value, read)
		case "tsconfig":
			recipe.TSConfig = read(value)
		case "banner":
			recipe.Banner = assignments(value, read)["js"]
		case "loader":
			recipe.Loader = assignments(value, read)
		case "alias":
			recipe.Alias = assignments(value, read)
		case "define":
			recipe.Define = assignments(value, read)
			maps.DeleteFunc(recipe.Define, func(name, code string) bool {
				secret := mayBeSecret(name, strings.Trim(code, `"'`))
				complete = complete && !secret
				return secret
			})
		default:
			complete = slices.Contains(harmlessOptions, name)
		}
		if !complete {
			lost = append(lost, option.Key.Text)
		}
	}
	if len(lost) > 0 {
		d.notef(`%s: these esbuild options are not carried over in full: %s; set them under "build", or use a "command" recipe`, key, few(lost))
	}
	slices.Sort(recipe.External)
	recipe.External = slices.Compact(recipe.External)
	return recipe
}

var esbuildTarget = lazy.Regexp(`\b(node[\d.]+|es20\d\d|esnext)\b`)

func isOn(value string) bool {
	return !slices.Contains([]string{"", "false", "no", "off"}, strings.ToLower(value))
}

// words reads a list, or text with commas.
func words(n *yamlfile.Node, read func(*yamlfile.Node) string) []string {
	var all []string
	for _, item := range n.Elements() {
		all = append(all, strings.Fields(strings.ReplaceAll(read(item), ",", " "))...)
	}
	return all
}

// assignments reads a map, or a list of "name=value".
func assignments(n *yamlfile.Node, read func(*yamlfile.Node) string) map[string]string {
	values := map[string]string{}
	for _, p := range n.Entries() {
		values[p.Key.Text] = read(p.Value)
	}
	for _, item := range n.Elements() {
		name, value, _ := strings.Cut(read(item), "=")
		values[name] = value
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}

// esbuild gives f the recipe and the handler that SAM's esbuild method would.
func (t *template) esbuild(f *Function, options *yamlfile.Node) {
	recipe := t.nodeRecipe(f.Key, builder.Node{Minify: true}, options, plainText) // SAM minifies by default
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
	if recipe.Entry != "" {
		recipe.MoreEntries = slices.DeleteFunc(entries, func(entry string) bool { return entry == recipe.Entry })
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
