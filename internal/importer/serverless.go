package importer

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// service reads a serverless.yml.
type service struct {
	Draft
	variables
	// local reads the file as it is in the default stage, for what only local runs use.
	local   variables
	file    string
	prefix  Template // of a default name: "shop-${STAGE:-dev}-"
	region  Template
	plugins []string
}

func fromServerless(name string, root *yamlfile.Node, home string) (Draft, error) {
	files := &includedFiles{home: home, trees: map[string]*yamlfile.Node{}}
	s := service{variables: newVariables(root, files, false), local: newVariables(root, files, true), file: filepath.Base(name)}
	root = s.root
	provider := root.Get("provider")
	if cloud := cmp.Or(provider.Get("name").String(), provider.String(), "aws"); cloud != "aws" {
		return Draft{}, fmt.Errorf("%s: its provider is %.40q, and only aws can be imported; for a Google function, run `fnwatch init --from-gcp NAME`", name, cloud)
	}
	functions, complete := functionsOf(root)
	if len(functions.Entries()) > config.MaxFunctions {
		return Draft{}, fmt.Errorf("%s: it has more than the %d functions that a config holds", name, config.MaxFunctions)
	}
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

	if !complete {
		s.notef("it lists functions in a file that is missing, is a program or differs by stage; pass what `serverless print` prints")
	}
	locally, _ := functionsOf(s.local.root)
	for _, p := range functions.Entries() {
		switch {
		case !p.Value.Is(yamlfile.Map):
			s.notef("%s: left out, since its definition could not be resolved; pass what `serverless print` prints", p.Key.Text)
		case p.Value.Get("image") != nil:
			s.noteImage(p.Key.Text)
		default:
			s.function(p.Key.Text, p.Value, locally.Get(p.Key.Text))
		}
	}
	for _, err := range files.failures {
		s.notef("a file that it refers to could not be read: %v", err)
	}
	return s.Draft, nil
}

// functionsOf returns the map of functions, which may be written as a list of maps,
// and reports whether all of it could be resolved.
func functionsOf(root *yamlfile.Node) (functions *yamlfile.Node, complete bool) {
	section := root.Get("functions")
	if !section.Is(yamlfile.List) {
		return section, !section.Is(yamlfile.Scalar)
	}
	complete = true
	for _, part := range section.Items {
		if part.Is(yamlfile.Map) {
			functions = yamlfile.MergeDeep(functions, part)
		}
		complete = complete && !part.Is(yamlfile.Scalar)
	}
	return functions, complete
}

// function adds the function n, which reads as local does in the default stage.
func (s *service) function(key string, n, local *yamlfile.Node) {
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

	artifact := n.Get("package", "artifact")
	if artifact == nil && !isTrue(n.Get("package", "individually")) {
		artifact = s.root.Get("package", "artifact")
	}
	if artifact != nil {
		if f.Src = locate(s.text(key, "package.artifact", artifact), s.home); f.Src == "" {
			s.notef(`%s: its package.artifact is not on this machine; fill in "src"`, key)
		}
	} else {
		s.packageFolder(&f, n)
	}
	s.settings(&f, n)
	s.environment(&f, local)
	s.setRoutes(&f, s.routes(key, local))
	s.setLayers(&f, s.layers(&f, cmp.Or(local.Get("layers"), s.local.root.Get("provider", "layers"))))
	s.Functions = append(s.Functions, f)
}

// text reads a setting that must come out the same in every stage.
func (s *service) text(owner, name string, n *yamlfile.Node) string {
	if n.Is(yamlfile.Null) {
		return ""
	}
	value := s.constant(n.Text)
	if value == "" {
		s.notef("%s: its %s could not be resolved, and is left out", owner, name)
	}
	return value
}
