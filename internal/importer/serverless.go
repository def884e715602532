package importer

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// maxPatterns keeps a service's list, which each function repeats, from swelling the config.
const maxPatterns = 100

// service reads a serverless.yml.
type service struct {
	Draft
	variables
	home, file string
	prefix     Template // of a default name: "shop-${STAGE:-dev}-"
	region     Template
	plugins    []string
}

func fromServerless(name string, root *yamlfile.Node, home string) (Draft, error) {
	provider := root.Get("provider")
	if cloud := cmp.Or(provider.Get("name").String(), provider.String(), "aws"); cloud != "aws" {
		return Draft{}, fmt.Errorf("%s: only the aws provider can be imported; for a Google function, run `fnwatch init --from-gcp NAME`", name)
	}
	functions := root.Get("functions")
	if len(functions.Entries()) > config.MaxFunctions {
		return Draft{}, fmt.Errorf("%s: it has more than the %d functions that a config holds", name, config.MaxFunctions)
	}
	s := service{variables: variables{root: root}, home: home, file: filepath.Base(name)}
	for _, plugin := range cmp.Or(root.Get("plugins", "modules"), root.Get("plugins")).Elements() {
		s.plugins = append(s.plugins, plugin.Text)
	}
	own, stage := s.resolve(cmp.Or(root.Get("service", "name"), root.Get("service")).String()), s.resolve("${sls:stage}")
	if own != "" && stage != "" {
		s.prefix = own + "-" + stage + "-"
	}
	if s.region = s.resolve(cmp.Or(provider.Get("region").String(), "us-east-1")); s.region == "" {
		s.notef(`provider.region could not be resolved; set "region" under "aws"`)
	}
	s.AWSProfile = s.text("provider", "profile", provider.Get("profile"))

	if !functions.Is(yamlfile.Map) && !functions.Is(yamlfile.Null) {
		s.notef("its functions are in other files; pass what `serverless print` prints")
	}
	for _, p := range functions.Entries() {
		switch {
		case !p.Value.Is(yamlfile.Map):
			s.notef("%s: left out, since it is defined in another file; pass what `serverless print` prints", p.Key.Text)
		case p.Value.Get("image") != nil:
			s.noteImage(p.Key.Text)
		default:
			s.function(p.Key.Text, p.Value)
		}
	}
	return s.Draft, nil
}

func (s *service) function(key string, n *yamlfile.Node) {
	setting := func(name string) *yamlfile.Node { return cmp.Or(n.Get(name), s.root.Get("provider", name)) }
	f := Function{
		Key: key, Cloud: builder.AWS, Region: s.region, CodeOnly: true,
		Runtime:      s.text(key, "runtime", setting("runtime")),
		Handler:      s.text(key, "handler", n.Get("handler")),
		Architecture: s.text(key, "architecture", setting("architecture")),
	}
	if n.Get("name") != nil {
		f.Name = s.resolve(n.Get("name").String())
	} else if s.prefix != "" {
		f.Name = s.prefix + literal(key)
	}
	if f.Name == "" {
		s.notef(`%s: its name could not be resolved; fill in "name"`, key)
	}

	if artifact := cmp.Or(n.Get("package", "artifact"), s.root.Get("package", "artifact")); artifact != nil {
		if f.Src = locate(s.text(key, "package.artifact", artifact), s.home); f.Src == "" {
			s.notef(`%s: its package.artifact is not on this machine; fill in "src"`, key)
		}
	} else {
		s.packageFolder(&f, n)
	}
	if setting("layers") != nil {
		s.noteLayers(key)
	}
	s.Functions = append(s.Functions, f)
}

// packageFolder packs f as Serverless does: the service's folder, through its plugins.
func (s *service) packageFolder(f *Function, n *yamlfile.Node) {
	uses := func(plugins ...string) bool {
		return slices.ContainsFunc(plugins, func(plugin string) bool { return slices.Contains(s.plugins, plugin) })
	}
	node := f.Runtime == "" || strings.HasPrefix(f.Runtime, "nodejs")
	module := strings.TrimSuffix(f.Handler, path.Ext(f.Handler))
	bundled := uses("serverless-esbuild", "serverless-webpack", "serverless-bundle", "serverless-plugin-typescript") ||
		s.root.Get("build", "esbuild").Is(yamlfile.Map) || exists(s.home, module+".ts")

	f.Src = s.home
	switch {
	case needsCompiling(f.Runtime, f.Src):
		s.leaveUnbuilt(f)
		return
	case node && bundled:
		f.Recipe = builder.Node{}
		s.notef(`%s: "build: node" bundles it with esbuild; the options of your bundler are not carried over`, f.Key)
		return
	case node && exists(s.home, "package.json"):
		s.notef("%s: node_modules ships as it is, with any devDependencies; to bundle instead, add \"build: node\"", f.Key)
	case strings.HasPrefix(f.Runtime, "python") && (uses("serverless-python-requirements") || s.root.Get("custom", "pythonRequirements") != nil):
		f.Recipe = builder.Python{}
		f.Src = locate(cmp.Or(s.text(f.Key, "module", n.Get("module")), "."), s.home)
	}

	f.Exclude = []string{anchor(escapeGlob.Replace(s.file))}
	patterns, whole := s.exclusions(s.root.Get("package"), n.Get("package"))
	if f.Exclude = append(f.Exclude, patterns...); !whole {
		s.notef("%s: its package patterns are not carried over, but for single paths; check `fnwatch build --list`, and add to \"exclude\"", f.Key)
	}
}

// exclusions translates package sections, and reports whether it could do all of them.
// Bringing files back has no equal in gitignore syntax that is safe: it would bring
// secrets too. Where a section does, only the single paths that it leaves out are kept.
func (s *service) exclusions(packages ...*yamlfile.Node) (patterns []string, whole bool) {
	var out, back []string
	whole = true
	for _, p := range packages {
		exclude, mixed := p.Get("exclude").Elements(), p.Get("patterns").Elements()
		items := slices.Concat(exclude, mixed, p.Get("include").Elements())
		if len(items) > maxPatterns {
			return nil, false
		}
		for i, item := range items {
			switch glob, negated := strings.CutPrefix(item.Text, "!"); {
			case glob == "" || strings.ContainsAny(glob, "${("):
				whole = false
			case negated == (i < len(exclude)):
				whole, back = false, append(back, anchor(glob))
			default:
				out = append(out, anchor(glob))
			}
		}
	}
	return slices.DeleteFunc(out, func(glob string) bool {
		return !whole && (strings.ContainsAny(glob, "*?[") || slices.ContainsFunc(back, func(b string) bool { return strings.HasPrefix(b, glob) }))
	}), whole
}

// text reads a setting that must come out the same in every stage.
func (s *service) text(owner, name string, n *yamlfile.Node) string {
	if n.Is(yamlfile.Null) {
		return ""
	}
	resolved := string(s.resolve(n.Text))
	if resolved == "" || strings.Contains(resolved, "${") {
		s.notef("%s: its %s could not be resolved, and is left out", owner, name)
		return ""
	}
	return strings.ReplaceAll(resolved, "$$", "$")
}
