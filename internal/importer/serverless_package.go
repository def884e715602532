package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// packageFolder packs f as Serverless does: the service's folder, through its plugins.
func (s *service) packageFolder(f *Function, n *yamlfile.Node) {
	node := f.Runtime == "" || strings.HasPrefix(f.Runtime, "nodejs")
	bundled := s.usesESBuild(f) || s.uses("serverless-webpack", "serverless-bundle", "serverless-plugin-typescript")

	f.Src = s.home
	switch {
	case needsCompiling(f.Runtime, f.Src):
		s.leaveUnbuilt(f)
		return
	case node && bundled:
		s.bundle(f, n)
		return
	case strings.HasPrefix(f.Runtime, "python"):
		s.python(f, n)
	}

	rules, unread := s.rules(n.Get("package"))
	tooMany := len(rules) > maxPatterns
	if module, err := filepath.Rel(s.home, f.Src); err == nil && module != "." {
		for name := range strings.SplitSeq(filepath.ToSlash(module), "/") {
			rules = within(rules, name)
		}
	}
	if f.Recipe != nil {
		rules = s.spareDependencies(f, rules)
	}
	if tooMany || len(rules) > maxPatterns {
		s.leaveUnfiltered(f, "its long list of patterns")
		return
	}
	s.exclude(f, gitignore(rules))
	if len(unread) > 0 {
		s.leaveUnread(f, unread)
	} else if node && s.root.Get("package", "excludeDevDependencies").String() != "false" {
		s.productionPackages(f)
	}
}

func (s *service) leaveUnread(f *Function, patterns []string) {
	s.leaveUnfiltered(f, fmt.Sprintf("its package patterns %.200q", patterns[:min(len(patterns), 5)]))
}

func (s *service) uses(plugins ...string) bool {
	return slices.ContainsFunc(plugins, func(plugin string) bool { return slices.Contains(s.plugins, plugin) })
}

// rules returns what chooses the files of a function with the package section own,
// in the order that Serverless applies it, and the patterns that it cannot read.
func (s *service) rules(own *yamlfile.Node) (rules []rule, unread []string) {
	shared := s.root.Get("package")
	for _, section := range []*yamlfile.Node{shared, own} {
		if section.Is(yamlfile.Scalar) {
			unread = append(unread, section.Text)
		}
	}
	if cmp.Or(own.Get("individually").String(), "false") == "false" && cmp.Or(shared.Get("individually").String(), "false") == "false" {
		own = nil // Serverless ignores it
	}
	exclude := slices.Concat(s.defaultExcludes(), texts(shared.Get("exclude")), s.layerFolders(), texts(own.Get("exclude")))
	include := texts(shared.Get("include"), shared.Get("patterns"), own.Get("include"), own.Get("patterns"))

	add := func(patterns []string, ship bool) {
		for i, pattern := range patterns {
			if len(rules)+len(unread) > maxPatterns {
				return
			}
			if slices.Contains(patterns[:i], pattern) {
				continue // Serverless keeps only the first
			}
			glob, negated := strings.CutPrefix(s.constant(pattern), "!")
			parsed, ok := parseGlob(glob, ship != negated)
			if rules = append(rules, parsed...); !ok {
				unread = append(unread, pattern)
			}
		}
	}
	add(exclude, false)
	add(include, true)
	return rules, unread
}

// defaultExcludes lists what Serverless leaves out and fnwatch would not.
func (s *service) defaultExcludes() []string {
	globs := []string{escapeGlob.Replace(s.file)}
	for _, name := range []string{".gitignore", ".serverless_plugins"} {
		if exists(s.home, name) {
			globs = append(globs, name)
		}
	}
	if isTrue(s.root.Get("useDotenv")) {
		globs = append(globs, ".env*")
	}
	return globs
}

func (s *service) layerFolders() []string {
	var globs []string
	for _, layer := range s.root.Get("layers").Entries() {
		if dir := layer.Value.Get("path").String(); dir != "" {
			globs = append(globs, dir+"/**")
		}
	}
	return globs
}

// texts returns the items of lists, in order.
func texts(lists ...*yamlfile.Node) []string {
	var items []string
	for _, list := range lists {
		for _, item := range list.Elements() {
			items = append(items, item.Text)
		}
	}
	return items
}
