package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// Layer is one item of a function's layers: a published version, or source on this machine.
type Layer struct {
	ARN Template
	// Source has a key, and the fields that say what ships. Functions that share a
	// layer point to the same one.
	Source *Function
	// Prefix is the folder of the zip that the source goes in.
	Prefix string
}

// sourceLayer returns the layer with the given key, calling describe to fill in its
// source the first time. It returns the zero Layer if that finds none. The notes
// that then ask for a "src" are dropped, as a layer is only needed for local runs.
func (d *Draft) sourceLayer(key, runtime string, describe func(*Layer)) Layer {
	layer, known := d.layers[key]
	if known {
		return layer
	}
	notes := len(d.Notes)
	layer.Source = &Function{Key: key, Cloud: builder.AWS, Runtime: runtime}
	if describe(&layer); layer.Source.Src == "" {
		layer, d.Notes = Layer{}, d.Notes[:notes]
	} else {
		d.notef("%s: this layer is built for local runs only; in the cloud, its functions keep the version that was deployed with them", key)
	}
	if d.layers == nil {
		d.layers = map[string]Layer{}
	}
	d.layers[key] = layer
	return layer
}

// setLayers gives f the layers that it needs to run locally. A zero Layer is one
// that could not be resolved.
func (d *Draft) setLayers(f *Function, layers []Layer) {
	if slices.ContainsFunc(layers, func(l Layer) bool { return l.Source == nil }) {
		d.notef("%s: not all of its layers are source on this machine; those stay attached in the cloud, and local runs go without them", f.Key)
	}
	// A list of ARNs alone would be compared with the cloud's, and would soon differ.
	if slices.ContainsFunc(layers, func(l Layer) bool { return l.Source != nil }) {
		f.Layers = slices.DeleteFunc(layers, func(l Layer) bool { return l == Layer{} })
	}
}

func publishedLayer(arn Template) Layer {
	if !strings.HasPrefix(string(arn), "arn:") {
		return Layer{}
	}
	return Layer{ARN: arn}
}

// layers reads a list of ARNs, and of references to the template's own layers.
func (t *template) layers(f *Function, list *yamlfile.Node) []Layer {
	if name, _ := intrinsic(list); name != "" {
		return []Layer{{}}
	}
	var layers []Layer
	for _, item := range list.Elements() {
		name, id := intrinsic(item)
		if resource := t.root.Get("Resources", id.String()); name == "Ref" && resource != nil {
			layers = append(layers, t.sourceLayer(cmp.Or(constructName(resource), id.Text), f.Runtime, func(l *Layer) { t.layer(l, resource) }))
		} else {
			arn, _ := t.evaluate(item)
			layers = append(layers, publishedLayer(literal(arn)))
		}
	}
	return layers
}

// layer packs a layer as `sam build` does, which leaves one with no BuildMethod as it is.
func (t *template) layer(l *Layer, resource *yamlfile.Node) {
	f := l.Source
	if t.assets != nil {
		t.assets.source(f, resource, "Content")
		return
	}
	f.Src = locate(plainText(cmp.Or(resource.Get("Properties", "ContentUri"), resource.Get("Properties", "Content"))), t.home)
	switch method := resource.Get("Metadata", "BuildMethod").String(); {
	case f.Src == "", isArchive(f.Src), method == "":
	case strings.HasPrefix(method, "python"), strings.HasPrefix(method, "nodejs"):
		f.Runtime, l.Prefix = method, strings.TrimRight(method, "0123456789.x")
		t.build(f, resource.Get("Metadata"))
	default:
		f.Src = ""
	}
}

var layerID = strings.NewReplacer("-", "Dash", "_", "Underscore")

// layers reads a list of ARNs, and of references such as {Ref: SharedLambdaLayer}.
func (s *service) layers(f *Function, list *yamlfile.Node) []Layer {
	var layers []Layer
	for _, item := range list.Elements() {
		name, id := intrinsic(item)
		own := s.local.root.Get("layers").Entries()
		i := slices.IndexFunc(own, func(p yamlfile.Pair) bool {
			return strings.EqualFold(layerID.Replace(p.Key.Text)+"LambdaLayer", id.String())
		})
		switch {
		case name == "":
			layers = append(layers, publishedLayer(s.local.resolve(item.Text)))
		case i >= 0:
			layers = append(layers, s.sourceLayer(own[i].Key.Text, f.Runtime, func(l *Layer) {
				stated := cmp.Or(own[i].Value.Get("package", "artifact"), own[i].Value.Get("path"))
				l.Source.Src = locate(s.local.constant(stated.String()), s.home)
			}))
		case id.String() == "PythonRequirementsLambdaLayer":
			layers = append(layers, s.sourceLayer("requirements", f.Runtime, s.requirementsLayer))
		default:
			layers = append(layers, Layer{})
		}
	}
	return layers
}

// requirementsLayer holds what serverless-python-requirements installs, and none of the service's own files.
func (s *service) requirementsLayer(l *Layer) {
	f, notes := l.Source, len(s.Notes)
	f.Src, l.Prefix = s.home, "python"
	f.Recipe = builder.Python{Requirements: s.constant(s.root.Get("custom", "pythonRequirements", "fileName").String())}
	f.Exclude = gitignore(s.spareDependencies(f, []rule{{glob: "**"}}))
	s.Notes = s.Notes[:notes] // a file of the service's that slips in does no harm here
}

// layers follows each ARN to the layer in the same state, and that to its source.
func (t *terraform) layers(f *Function, arns []string) []Layer {
	var layers []Layer
	for _, arn := range arns {
		layer := publishedLayer(literal(arn))
		if r, ok := t.layerVersions[arn]; ok {
			a := r.attributes()
			layer = t.sourceLayer(a.LayerName, f.Runtime, func(l *Layer) {
				t.findSource(r, l.Source, cmp.Or(a.Filename, t.objects[object{a.S3Bucket, a.S3Key}]))
			})
		}
		layers = append(layers, layer)
	}
	return layers
}
