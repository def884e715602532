package importer

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// python does what the plugins for Python do.
func (s *service) python(f *Function, n *yamlfile.Node) {
	if s.uses("serverless-wsgi") && strings.HasPrefix(f.Handler, "wsgi") {
		s.notef(`%s: serverless-wsgi adds its handler only while it packages, so the folder will not run; set "src" to the zip that `+"`serverless package`"+` writes`, f.Key)
	}
	options := s.root.Get("custom", "pythonRequirements")
	if !s.uses("serverless-python-requirements") && options == nil {
		return
	}
	if f.Src = locate(cmp.Or(s.text(f.Key, "module", n.Get("module")), "."), s.home); f.Src == "" {
		s.notef(`%s: its module is not on this machine; fill in "src"`, f.Key)
	}
	if layer := options.Get("layer"); isTrue(layer) || layer.Is(yamlfile.Map) {
		s.notef("%s: its requirements are in a layer, so only its own code is pushed", f.Key)
		return
	}
	recipe := builder.Python{Requirements: s.text(f.Key, "pythonRequirements.fileName", options.Get("fileName"))}
	f.Recipe = recipe

	list := cmp.Or(recipe.Requirements, "requirements.txt")
	switch {
	case exists(f.Src, "Pipfile") && options.Get("usePipenv").String() != "false":
		s.notef("%s: its Pipfile is not read; run `pipenv requirements > %s` now, and when it changes", f.Key, list)
	case usesPoetry(f.Src) && options.Get("usePoetry").String() != "false":
		s.notef("%s: Poetry's lock is not read; run `poetry export -o %s` now, and when it changes", f.Key, list)
	}
}

// anyModule matches the globs that would drop installed Python code.
var anyModule = regexp.MustCompile(`^(\*\*?/)*\*\*?(\.py|\.\*)?$`)

// spareDependencies narrows the rules that drop everything to what is in the
// source today. Serverless adds dependencies after its patterns, while "exclude"
// filters them too.
func (s *service) spareDependencies(f *Function, rules []rule) []rule {
	entries, _ := os.ReadDir(f.Src) // the build reports a source that cannot be read
	var narrowed []rule
	for _, r := range rules {
		if r.ship || !anyModule.MatchString(r.glob) {
			if !r.ship && strings.HasPrefix(r.glob, "**/") {
				s.notef(`%s: "/%s" under "exclude" also filters installed packages; narrow it if they need such files`, f.Key, r.glob)
			}
			narrowed = append(narrowed, r)
			continue
		}
		s.notef(`%s: "!%s" would drop installed packages, so "exclude" names what is in its folder today; add to it when the folder gains more, and rename a folder that an installed package shares its name with`, f.Key, r.glob)
		for _, entry := range entries {
			name := escapeGlob.Replace(entry.Name())
			if slices.Contains(generated, name) || name == ".git" {
				continue
			}
			info, err := os.Stat(filepath.Join(f.Src, entry.Name()))
			isFolder := err == nil && info.IsDir()
			for _, rest := range descend(r.glob, entry.Name()) {
				if isFolder && rest != "" {
					narrowed = append(narrowed, rule{glob: name + "/" + rest})
				} else if !isFolder && rest == "" {
					narrowed = append(narrowed, rule{glob: name})
				}
			}
		}
	}
	return narrowed
}
