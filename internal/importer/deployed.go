package importer

import (
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

// Download is a deployed function's code, once [Unpack] has written it.
type Download struct {
	Dir     string
	Secrets []string
}

// googleSources are the files that Google loads unless GOOGLE_FUNCTION_SOURCE names another.
var googleSources = map[string]string{"python": "main.py", "ruby": "app.rb", "php": "index.php"}

// AddDeployed adds a function that was read from its cloud. Its code may be nil.
func (d *Draft) AddDeployed(target deployer.Target, seen deployer.Observed, code *Download) {
	f := Function{
		Key:          target.Name,
		Cloud:        target.Cloud,
		Name:         literal(target.Name),
		Region:       literal(target.Region),
		Runtime:      seen.Runtime,
		Handler:      seen.Handler,
		Architecture: seen.Architecture,
		CodeOnly:     true,
	}
	if code == nil {
		d.notef("%s: set src to the folder that holds its code, or use --download", f.Key)
	} else {
		f.Src = code.Dir
		d.noteSecrets(f.Key, code.Secrets)
		if usual := googleSources[strings.TrimRight(f.Runtime, "0123456789")]; f.Cloud == builder.GCP && !exists(f.Src, usual) {
			d.notef(`%s: it has no %s; name its source file with "build_env: {GOOGLE_FUNCTION_SOURCE: FILE}"`, f.Key, usual)
		}
	}
	for _, layer := range seen.Layers {
		d.notef("%s: fnwatch will not update its layer %s", f.Key, layer)
	}
	d.Functions = append(d.Functions, f)
}

func (d *Draft) noteSecrets(key string, names []string) {
	if len(names) == 0 {
		return
	}
	d.notef(`%s: keep what looks like a secret out of version control: %s. To go on shipping one that a build holds back, add "!NAME" to "exclude"`, key, few(names))
}
