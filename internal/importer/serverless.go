package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// service reads a serverless.yml.
type service struct {
	Draft
	variables
	home, file string
	prefix     Template // of a default name: "shop-${STAGE:-dev}-"
	region     Template
	plugins    []string
}

func fromServerless(name string, root *yamlfile.Node, home string) (Draft, error) {
	provider := root.Get("provider")
	if cloud := cmp.Or(provider.Get("name").String(), provider.String(), "aws"); cloud != "aws" {
		return Draft{}, fmt.Errorf("%s: only the aws provider can be imported; for a Google function, run `fnwatch init --from-gcp NAME`", name)
	}
	functions := root.Get("functions")
	if len(functions.Entries()) > config.MaxFunctions {
		return Draft{}, fmt.Errorf("%s: it has more than the %d functions that a config holds", name, config.MaxFunctions)
	}
	s := service{variables: variables{root: root}, home: home, file: filepath.Base(name)}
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

	if !functions.Is(yamlfile.Map) && !functions.Is(yamlfile.Null) {
		s.notef("its functions are in other files; pass what `serverless print` prints")
	}
	for _, p := range functions.Entries() {
		switch {
		case !p.Value.Is(yamlfile.Map):
			s.notef("%s: left out, since it is defined in another file; pass what `serverless print` prints", p.Key.Text)
		case p.Value.Get("image") != nil:
			s.noteImage(p.Key.Text)
		default:
			s.function(p.Key.Text, p.Value)
		}
	}
	return s.Draft, nil
}

func (s *service) function(key string, n *yamlfile.Node) {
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

	if artifact := cmp.Or(n.Get("package", "artifact"), s.root.Get("package", "artifact")); artifact != nil {
		if f.Src = locate(s.text(key, "package.artifact", artifact), s.home); f.Src == "" {
			s.notef(`%s: its package.artifact is not on this machine; fill in "src"`, key)
		}
	} else {
		s.packageFolder(&f, n)
	}
	if setting("layers") != nil {
		s.noteLayers(key)
	}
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

// constant resolves text, and returns "" unless it is the same in every stage.
func (s *service) constant(text string) string {
	resolved := string(s.resolve(text))
	if strings.Contains(resolved, "${") {
		return ""
	}
	return strings.ReplaceAll(resolved, "$$", "$")
}
