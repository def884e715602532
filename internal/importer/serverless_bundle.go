package importer

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// usesESBuild reports whether Serverless bundles f with esbuild: through the plugin,
// or by itself, as version 4 does with TypeScript.
func (s *service) usesESBuild(f *Function) bool {
	return s.uses("serverless-esbuild") || s.root.Get("build", "esbuild").Is(yamlfile.Map) || exists(s.home, trimExtension(f.Handler)+".ts")
}

// bundle gives f the options of its bundler, and the files that ship beside the bundle.
func (s *service) bundle(f *Function, n *yamlfile.Node) {
	if s.uses("serverless-webpack", "serverless-bundle") {
		f.Recipe = builder.Node{}
		s.notef(`%s: "build: node" bundles it with esbuild; webpack's options are not carried over`, f.Key)
		return
	}
	options := cmp.Or(s.root.Get("custom", "esbuild"), s.root.Get("build", "esbuild"))
	if options.Is(yamlfile.Scalar) && options.Text != "true" && options.Text != "false" {
		s.notef(`%s: its esbuild options could not be resolved; set them under "build"`, f.Key)
	}
	f.Recipe = s.nodeRecipe(f.Key, builder.Node{}, options, func(n *yamlfile.Node) string { return s.constant(n.String()) })

	rules, unread := s.rules(n.Get("package"))
	if len(unread) > 0 {
		s.leaveUnread(f, unread)
		return
	}
	s.includeAssets(f, rules)
}

// includeAssets ships what rules bring in. "include" takes no globs, so a rule that
// is not for one file or one whole folder becomes the files that match it today.
func (s *service) includeAssets(f *Function, rules []rule) {
	module := path.Clean(trimExtension(f.Handler))
	var names, listed []string
	for i, r := range rules {
		if !r.ship || strings.HasPrefix(r.glob, "node_modules/") {
			continue
		}
		root := r.glob
		for isWild(root) {
			root = path.Dir(root)
		}
		narrowed := slices.ContainsFunc(rules[i:], func(later rule) bool { return !later.ship && mayOverlap(later.glob, root+"/**") })
		holdsBundle := root == "." || strings.HasPrefix(module, root+"/") || trimExtension(root) == module
		if whole := r.glob == root || r.glob == root+"/**"; whole && !narrowed && !holdsBundle {
			names = append(names, root)
			continue
		}
		// A folder that cannot be read has nothing to ship.
		_ = fs.WalkDir(os.DirFS(s.home), root, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil, len(names) > maxPatterns:
				return fs.SkipAll
			case entry.IsDir() && name != root && isInstalledOrHidden(entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && globMatches(r.glob, name) && ships(rules, name) && trimExtension(name) != module && !slices.Contains(neverShipped, entry.Name()):
				names = append(names, name)
			}
			return nil
		})
		if isWild(r.glob) {
			listed = append(listed, r.glob)
		}
	}
	if len(names) > maxPatterns {
		s.leaveUnfiltered(f, "the many files that its package patterns match")
		return
	}
	for _, name := range names {
		if from := filepath.Join(s.home, name); exists(from) {
			f.Include = append(f.Include, builder.Include{From: from, To: name})
		}
	}
	if len(listed) > 0 {
		s.notef(`%s: "include" names the files that match %s today; add any new one there`, f.Key, few(listed))
	}
}

func isInstalledOrHidden(folder string) bool { return folder == "node_modules" || folder[0] == '.' }
