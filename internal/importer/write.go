package importer

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// maxNotes is how many notes are repeated in the file, which should stay short.
const maxNotes = 20

// Write creates the config at path. It fails rather than replace a file.
func (d Draft) Write(path string) error {
	if n := len(d.Functions); n == 0 || n > config.MaxFunctions {
		return fmt.Errorf("%s: there are %d functions to write, and a config holds 1 to %d", path, n, config.MaxFunctions)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	if filepath.Base(path) == "fnwatch.yaml" {
		// The new file would be found first, and so replace this one in effect.
		other := filepath.Join(filepath.Dir(path), "fnwatch.yml")
		if _, err := os.Lstat(other); err == nil {
			return inTheWay(other)
		}
	}
	text := d.render(dir)
	return create(filepath.Dir(path), []newFile{{
		name: filepath.Base(path),
		open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
	}})
}

func (d Draft) render(dir string) string {
	p := page{dir: dir}
	p.comment("Written by `fnwatch init`. `fnwatch diff` shows what a push would do, and changes nothing.")
	for _, note := range d.Notes[:min(len(d.Notes), maxNotes)] {
		p.comment("- " + note)
	}
	if more := len(d.Notes) - maxNotes; more > 0 {
		p.comment(fmt.Sprintf("- and %d more", more))
	}

	regions := map[builder.Cloud]Template{
		builder.AWS: cmp.Or(literal(d.AWSRegion), d.commonRegion(builder.AWS)),
		builder.GCP: cmp.Or(literal(d.GCPRegion), d.commonRegion(builder.GCP)),
	}
	if regions[builder.AWS] != "" || d.AWSProfile != "" || d.AWSAccount != "" {
		p.WriteString("\naws:\n")
		p.set(1, "region", regions[builder.AWS], "")
		p.set(1, "profile", literal(d.AWSProfile), "")
		p.set(1, "account", literal(d.AWSAccount), "no other account is written to")
	}
	google := d.has(builder.GCP)
	if google {
		p.WriteString("\ngcp:\n")
		p.set(1, "project", literal(d.GCPProject), "")
		p.set(1, "region", regions[builder.GCP], "")
		if d.GCPProject == "" {
			p.line(1, "# project: my-project", "")
		}
		if regions[builder.GCP] == "" && slices.ContainsFunc(d.Functions, func(f Function) bool { return f.Cloud == builder.GCP && f.Region == "" }) {
			p.line(1, "# region: europe-west1", "")
		}
	}

	keys, functions := keySet{}, slices.Clone(d.Functions)
	for i := range functions {
		functions[i].Key = keys.claim(functions[i].Key)
	}
	p.layers(functions, keys)
	p.WriteString("\nfunctions:\n")
	for _, f := range functions {
		if f.Region == regions[f.Cloud] {
			f.Region = ""
		}
		if !google && f.Cloud == builder.AWS {
			f.Cloud = "" // it goes without saying
		}
		p.function(f)
	}
	return p.String()
}

// commonRegion returns the region that all of a cloud's functions share, if any.
func (d Draft) commonRegion(cloud builder.Cloud) Template {
	var regions []Template
	for _, f := range d.Functions {
		if f.Cloud == cloud {
			regions = append(regions, f.Region)
		}
	}
	if regions = slices.Compact(regions); len(regions) != 1 {
		return ""
	}
	return regions[0]
}

func (p *page) function(f Function) {
	p.line(1, quote(Template(f.Key))+":", "")
	p.set(2, "provider", literal(string(f.Cloud)), "")
	switch {
	case f.LogicalID != "":
		p.set(2, "stack", f.Stack, "the stack owns it: only its code is pushed")
		p.set(2, "logical_id", literal(f.LogicalID), "")
	case f.Name == "":
		p.line(2, `name: ""`, "fill in: the function's name in the cloud")
	case f.Name != Template(f.Key):
		p.set(2, "name", f.Name, "")
	}
	p.set(2, "region", f.Region, "")
	p.packaging(f)
	p.set(2, "runtime", literal(f.Runtime), "")
	p.set(2, "handler", literal(f.Handler), "")
	p.set(2, "architecture", literal(f.Architecture), "")
	p.number(2, "timeout", f.Timeout)
	p.number(2, "memory", f.Memory)
	var layers []string
	for _, layer := range f.Layers {
		layers = append(layers, quote(cmp.Or(layer.ARN, Template(p.layerKeys[layer.Source]))))
	}
	if len(layers) > 0 {
		p.line(2, "layers: ["+strings.Join(layers, ", ")+"]", "attached only with --local")
	}
	if f.NeedsTrigger {
		p.line(2, `trigger: {topic: ""}`, "fill in: a Pub/Sub topic, or {bucket: NAME}")
	}
	if f.CodeOnly && f.LogicalID == "" {
		p.line(2, "code_only: true", "never create it or change its settings")
	}
	p.local(f.Local)
}

func (p *page) packaging(f Function) {
	if f.Src == "" {
		p.line(2, `src: ""`, "fill in: the folder that holds its code, or a .zip or .jar")
	}
	p.set(2, "src", p.path(f.Src), "")
	p.recipe(f.Recipe)
	include := map[Template]Template{}
	for _, in := range f.Include {
		include[p.path(in.From)] = literal(in.To)
	}
	p.table(2, "include", include)
	p.list(2, "exclude", f.Exclude)
}

// layers writes each layer that is built from source, once.
func (p *page) layers(functions []Function, keys keySet) {
	p.layerKeys = map[*Function]string{}
	for _, f := range functions {
		for _, layer := range f.Layers {
			if layer.Source == nil || p.layerKeys[layer.Source] != "" {
				continue
			}
			if len(p.layerKeys) == 0 {
				p.WriteString("\nlayers:\n")
			}
			p.layerKeys[layer.Source] = keys.claim(layer.Source.Key)
			p.line(1, quote(Template(p.layerKeys[layer.Source]))+":", "")
			p.packaging(*layer.Source)
			p.set(2, "prefix", literal(layer.Prefix), "")
			if layer.Source.Recipe != nil {
				p.set(2, "runtime", literal(layer.Source.Runtime), "")
				p.set(2, "architecture", literal(cmp.Or(f.Architecture, "x86_64")), "")
			}
		}
	}
}

func (p *page) local(l Local) {
	var keys page
	keys.list(3, "routes", l.Routes)
	if l.PayloadV1 {
		keys.set(3, "payload", "v1", "")
	}
	keys.set(3, "env_file", p.path(l.EnvFile), "")
	keys.table(3, "env", l.Env)
	if keys.Len() > 0 {
		p.line(2, "local:", "used only with --local")
		p.WriteString(keys.String())
	}
}

func (p *page) recipe(recipe builder.Recipe) {
	var kind Template
	var options page
	switch r := recipe.(type) {
	case builder.Node:
		kind = "node"
		if len(r.MoreEntries) == 0 {
			options.set(3, "entry", literal(r.Entry), "")
		} else {
			options.list(3, "entry", append([]string{r.Entry}, r.MoreEntries...))
		}
		options.set(3, "format", literal(r.Format), "")
		options.set(3, "target", literal(r.Target), "")
		options.flag(3, "minify", r.Minify)
		options.flag(3, "sourcemap", r.Sourcemap)
		options.list(3, "external", r.External)
		options.list(3, "conditions", r.Conditions)
		options.set(3, "tsconfig", literal(r.TSConfig), "")
		options.set(3, "banner", Template(r.Banner), "") // which the config reads with no variables
		options.table(3, "loader", literals(r.Loader))
		options.table(3, "define", literals(r.Define))
		options.table(3, "alias", literals(r.Alias))
	case builder.Python:
		kind = "python"
		options.set(3, "requirements", literal(r.Requirements), "")
	case builder.Go:
		kind = "go"
		options.set(3, "binary", literal(r.Binary), "")
	}
	if options.Len() == 0 {
		p.set(2, "build", kind, "")
		return
	}
	p.line(2, "build:", "")
	p.set(3, "type", kind, "")
	p.WriteString(options.String())
}
