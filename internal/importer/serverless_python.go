package importer

import (
	"cmp"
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
	f.Recipe = builder.Python{Requirements: s.text(f.Key, "pythonRequirements.fileName", options.Get("fileName"))}
}
