package importer

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// moduleSource packs f as the terraform-aws-modules/lambda module does. Its
// source_path is a path, a map of options or a list of either. The first folder
// that goes to the zip's root becomes src, and the rest are included.
func (t *terraform) moduleSource(f *Function, sourcePath string) {
	// The module writes a plain path as JSON in some versions, and as it is in others.
	tree := &yamlfile.Node{Kind: yamlfile.Scalar, Text: sourcePath}
	if json.Valid([]byte(sourcePath)) {
		tree, _ = yamlfile.Parse("", asYAML([]byte(sourcePath))) // what fails has no parts, which is noted below
	}
	parts := tree.Elements()
	if tree.Is(yamlfile.Map) {
		parts = append(parts, tree)
	}

	var rules []rule
	installsPackages := false
	for _, part := range parts {
		if !part.Get("commands").Is(yamlfile.Null) {
			t.leaveUnbuilt(f)
			return
		}
		stated := part.String() + part.Get("path").String()
		from, prefix := locate(stated, t.bases...), path.Clean(part.Get("prefix_in_zip").String())
		if from == "" && stated != "" {
			f.Src = ""
			t.notef(`%s: Terraform takes it from %s, which is not source on this machine; fill in "src"`, f.Key, stated)
			return
		}
		filter, unread := moduleRules(part.Get("patterns"))
		requirements, installs := t.pythonDependencies(f, part, from)
		// "exclude" filters the whole zip, and packages are installed at its root.
		filtersOthers := len(filter) > 0 && prefix == "." && f.Src != ""
		switch {
		case unread != "":
			t.leaveUnfiltered(f, fmt.Sprintf("its pattern %q", unread))
			return
		case filtersOthers, installs && prefix != ".", installs && f.Recipe != nil:
			t.leaveUnfiltered(f, "its source_path")
			return
		case installs:
			f.Recipe = builder.Python{Requirements: requirements}
		}
		switch {
		case from == "":
		case f.Src == "" && prefix == "." && isFolder(from):
			f.Src, rules = from, append(filter, rules...)
			installsPackages = part.Is(yamlfile.Scalar) || !part.Get("npm_requirements").Is(yamlfile.Null)
		default:
			in := builder.Include{From: from, To: prefix}
			if isFile(from) {
				in.To = path.Join(prefix, filepath.Base(from))
			}
			f.Include = append(f.Include, in)
			rules = append(rules, rule{escapeGlob.Replace(in.To), true}, rule{escapeGlob.Replace(in.To) + "/**", true})
			rules = append(rules, below(filter, prefix)...)
		}
	}
	t.finishModule(f, rules)
	if installsPackages && strings.HasPrefix(f.Runtime, "nodejs") {
		t.productionPackages(f)
	}
}

// finishModule works out f's src, once all the parts of its source_path have been read.
func (t *terraform) finishModule(f *Function, rules []rule) {
	atRoot := slices.IndexFunc(f.Include, func(in builder.Include) bool { return in.To == filepath.Base(in.From) && isFile(in.From) })
	if f.Src == "" && atRoot >= 0 {
		file := f.Include[atRoot].From
		f.Src, f.Include = filepath.Dir(file), slices.Delete(f.Include, atRoot, atRoot+1)
		everything := []rule{{glob: "**"}}
		if f.Recipe != nil {
			everything = t.spareDependencies(f, everything)
		}
		rules = append(everything, rules...)
	}
	if f.Src == "" {
		t.notef(`%s: its source_path puts no source at the zip's root; fill in "src"`, f.Key)
		return
	}
	t.exclude(f, gitignore(rules))
	if recipe, ok := f.Recipe.(builder.Python); ok {
		list, _ := filepath.Rel(f.Src, recipe.Requirements) // both are absolute
		if list == dependencyList(f.Src) {
			list = ""
		}
		f.Recipe = builder.Python{Requirements: filepath.ToSlash(list)}
	}
}

// pythonDependencies returns the list that the module installs for one part of a
// source_path, whose own files are at from.
func (t *terraform) pythonDependencies(f *Function, part *yamlfile.Node, from string) (list string, installs bool) {
	pip := part.Get("pip_requirements")
	switch {
	case !strings.HasPrefix(f.Runtime, "python"):
	case isTrue(pip), part.Is(yamlfile.Scalar) && exists(from, "requirements.txt"):
		list = locate("requirements.txt", from)
	case isOn(pip.String()):
		list = locate(pip.Text, t.bases...)
	case isTrue(part.Get("poetry_install")), isTrue(part.Get("uv_install")),
		part.Is(yamlfile.Scalar) && (exists(from, "poetry.lock") || exists(from, "uv.lock")):
		list = locate("pyproject.toml", from)
	}
	return list, list != ""
}

// below narrows rules to the folder prefix.
func below(rules []rule, prefix string) []rule {
	for name := range strings.SplitSeq(prefix, "/") {
		rules = within(rules, name)
	}
	for i := range rules {
		rules[i].glob = escapeGlob.Replace(prefix) + "/" + rules[i].glob
	}
	return rules
}

var (
	// simplePattern matches the regular expressions that a glob can spell: names, with ".*" at either end.
	simplePattern  = lazy.Regexp(`^(\.\*/?)?((?:[\w/@ -]|\\[./-]|\[\^/\]\*|\.\w)*)(\.\*)?$`)
	patternComment = lazy.Regexp(`(^|\s{2})#.*`)
	patternToGlob  = strings.NewReplacer(`\`, "", "[^/]*", "*")
)

// moduleRules translates the module's patterns, which are regular expressions for a
// whole path in the zip. It returns the first that it cannot.
func moduleRules(patterns *yamlfile.Node) (rules []rule, unread string) {
	for line := range strings.Lines(strings.Join(texts(patterns), "\n")) {
		if line = strings.TrimSpace(patternComment().ReplaceAllString(line, "")); line == "" {
			continue
		}
		expression, drops := strings.CutPrefix(line, "!")
		m := simplePattern().FindStringSubmatch(expression)
		if m == nil {
			return nil, line
		}
		glob := map[string]string{".*": "**/*", ".*/": "*/**/"}[m[1]] + patternToGlob.Replace(m[2])
		globs := []string{glob}
		if m[3] != "" && (glob == "" || strings.HasSuffix(glob, "/")) {
			globs = []string{glob + "**"}
		} else if m[3] != "" {
			globs = []string{glob + "*", glob + "*/**"}
		}
		for _, glob := range globs {
			parsed, ok := parseGlob(glob, !drops)
			if !ok {
				return nil, line
			}
			if !strings.HasSuffix(glob, "/") { // which would match a folder's own entry, and no file
				rules = append(rules, parsed...)
			}
		}
	}
	return rules, ""
}
