package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// framework is the package that loads a function on Google.
const framework = "@google-cloud/functions-framework"

var exactVersion = lazy.Regexp(`^\d+\.\d+\.\d+\S*$`)

// writeManifest writes the package.json that the buildpack reads. It has no
// scripts, so nothing is built again. The buildpack deletes any node_modules
// that is uploaded, so external packages are listed for it to install.
func (b *build) writeManifest(externals []external, project manifest) error {
	dependencies := map[string]string{}
	for _, e := range externals {
		wanted := project.wants(e.name)
		version := cmp.Or(b.version(e), wanted)
		protocol, _, _ := strings.Cut(wanted, ":")
		switch {
		case strings.HasPrefix(e.name, "."):
			return fmt.Errorf("%s is generated code, which Google cannot install; import the package that wraps it, list that under \"external\", and have it generate the code as it installs", e.name)
		case e.dir != "" && !installed(e.dir), protocol == "file", protocol == "link", protocol == "workspace":
			return fmt.Errorf("%s is a local package, which Google cannot install; take it out of \"external\" so that it is bundled", e.name)
		case version == "":
			b.warn("%s is imported but is neither installed nor in package.json; add it to the dependencies", e.name)
			continue
		case strings.Contains(wanted, "/") || protocol == "npm": // a URL, a repository or an alias
			version = wanted
		case !exactVersion().MatchString(version):
			b.warn("%s is not pinned, so Google may install any version in %s; install the project's dependencies first", e.name, version)
		}
		dependencies[e.name] = version
	}
	shipped := struct {
		Private      bool              `json:"private"`
		Main         string            `json:"main"`
		Type         string            `json:"type,omitempty"`
		Dependencies map[string]string `json:"dependencies,omitempty"`
	}{Private: true, Main: b.layout.module + b.layout.extension, Dependencies: dependencies}
	if b.layout.esm {
		shipped.Type = "module"
	}
	data, err := json.MarshalIndent(shipped, "", "  ")
	if err != nil {
		return err
	}
	return recipe.WriteFile(filepath.Join(b.out, "package.json"), append(data, '\n'))
}
