package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// assembly reads the folder that `cdk synth` writes.
type assembly struct {
	*Draft
	dir string
	// app is the folder in which the sources are looked for.
	app string
	// stacks maps each logical id that has been imported to its stack.
	stacks map[string]Template
	// files lists the app's files by their base name. It is read when first needed.
	files map[string][]string
}

func isAssembly(dir string) bool {
	return isFile(filepath.Join(dir, "manifest.json")) && (isFile(filepath.Join(dir, "cdk.out")) || filepath.Base(dir) == "cdk.out")
}

var cdkEnvironment = lazy.Regexp(`^aws://(?:(\d{12})|[^/]*)/(?:unknown-region|(.*))$`)

// fromCDK reads the stacks in the assembly at dir. If file is the template of one of
// them, it reads only that one. The config is to be written in configDir.
func fromCDK(dir, file, configDir string) (Draft, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Draft{}, err
	}
	manifest, err := readTree(dir, "manifest.json")
	if err != nil {
		return Draft{}, fmt.Errorf("%w; run `cdk synth` again", err)
	}
	a := &assembly{Draft: &Draft{}, dir: dir, stacks: map[string]Template{}}
	if a.app, err = filepath.Abs(configDir); err != nil {
		return Draft{}, err
	}
	for _, artifact := range manifest.Get("artifacts").Entries() {
		properties := artifact.Value.Get("properties")
		templateFile := properties.Get("templateFile").String()
		if strings.HasSuffix(file, ".template.json") && file != templateFile {
			continue
		}
		switch artifact.Value.Get("type").String() {
		case "cdk:cloud-assembly":
			a.notef("the stage %s is left out; to import it, pass the folder %s in %s",
				cmp.Or(properties.Get("displayName").String(), artifact.Key.Text), properties.Get("directoryName"), filepath.Base(dir))
		case "aws:cloudformation:stack":
			root, err := readTree(dir, templateFile)
			if err != nil {
				return Draft{}, fmt.Errorf("%w; run `cdk synth` again", err)
			}
			a.stack(cmp.Or(properties.Get("stackName").String(), artifact.Key.Text), artifact.Value.Get("environment").String(), root)
		}
	}
	return *a.Draft, nil
}

// stack adds the functions of one stack, whose environment reads "aws://ACCOUNT/REGION".
func (a *assembly) stack(name, environment string, root *yamlfile.Node) {
	var account, region string
	if m := cdkEnvironment().FindStringSubmatch(environment); m != nil {
		account, region = m[1], m[2]
	}
	if account != "" && a.AWSAccount != "" && account != a.AWSAccount {
		a.notef("the stack %s is left out, since it is in account %s and a config has one account", name, account)
		return
	}
	before := len(a.Functions)
	t := template{Draft: a.Draft, root: root, home: a.dir, stack: literal(name), assets: a}
	t.read()
	for i := before; i < len(a.Functions); i++ {
		a.Functions[i].Region, a.AWSAccount = literal(region), cmp.Or(a.AWSAccount, account)
	}
}

// cdkHelper matches the ids of the functions that the CDK adds for its custom resources.
var cdkHelper = lazy.Regexp(`^(LogRetention|AWS|CustomCDK\w+?|BucketNotificationsHandler)[0-9A-Fa-f]{32}|CustomResourceProviderHandler|framework(onEvent|isComplete|onTimeout)`)

// wants reports whether a function is one to import.
func (a *assembly) wants(t *template, id string, resource *yamlfile.Node) bool {
	key := cmp.Or(constructName(resource), id)
	switch first, repeated := a.stacks[id]; {
	case cdkHelper().MatchString(id):
	case resource.Get("Properties", "Code", "ZipFile") != nil:
		a.notef("%s: left out, since its code is written inside the stack", key)
	case repeated:
		// Most likely these are two stages, and a save must not reach both.
		a.notef("%s: it is in the stack %s too, and only the one in %s is imported; to choose, pass that stack's template", key, t.stack, first)
	default:
		a.stacks[id] = t.stack
		return true
	}
	return false
}

// constructName returns the name that a CDK app gave a resource, or "".
func constructName(resource *yamlfile.Node) string {
	names := strings.Split(strings.TrimSuffix(resource.Get("Metadata", "aws:cdk:path").String(), "/Resource"), "/")
	return strings.Join(names[1:], "-")
}
