package importer

import (
	"cmp"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// readSAMConfig takes what `sam deploy` would from the samconfig file beside the template.
func (t *template) readSAMConfig() {
	type command struct {
		Parameters struct {
			StackName       string `toml:"stack_name" yaml:"stack_name"`
			Region, Profile string
		}
	}
	var file struct {
		Default struct{ Global, Deploy command }
	}
	for _, name := range []string{"samconfig.toml", "samconfig.yaml", "samconfig.yml"} {
		if !exists(t.home, name) {
			continue
		}
		unmarshal := yaml.Unmarshal
		if filepath.Ext(name) == ".toml" {
			unmarshal = toml.Unmarshal
		}
		data, err := yamlfile.ReadText(filepath.Join(t.home, name), maxTemplateSize)
		if err != nil || unmarshal(data, &file) != nil {
			t.notef("%s could not be read, so its stack, region and profile are not used", name)
			return
		}
		deploy, global := file.Default.Deploy.Parameters, file.Default.Global.Parameters
		t.stack = literal(cmp.Or(deploy.StackName, global.StackName))
		t.AWSRegion, t.AWSProfile = cmp.Or(deploy.Region, global.Region), cmp.Or(deploy.Profile, global.Profile)
		return
	}
}
