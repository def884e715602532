package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

type layer struct {
	packaging
	Name         *string       `key:"name" jsonschema_description:"The layer's name in the cloud. By default, its key."`
	Prefix       inside        `key:"prefix" jsonschema_description:"The folder of the zip that its files go in. By default python or nodejs under those recipes, and otherwise the root."`
	Runtime      *lowerCase    `key:"runtime" jsonschema_description:"The runtime to build for. By default, that of the functions that use it."`
	Architecture *architecture `key:"architecture" jsonschema_description:"The processor to build for. By default, that of the functions that use it."`
}

// LayerUse is one item of a function's layers.
type LayerUse struct {
	// ARN is set for a version that someone else publishes.
	ARN string
	// Shared is set for one of the config's own layers, placed in the function's region.
	Shared *Function
}

// IsLayer reports whether fn is an entry under "layers".
func (fn Function) IsLayer() bool { return fn.Deploy.Layer != nil }

// SharedLayers returns the layers that fnwatch publishes for fn. A function that
// another tool owns has none, as that tool attaches its own.
func (fn Function) SharedLayers() []Function {
	var layers []Function
	for _, use := range fn.Layers {
		if use.Shared != nil && !fn.Deploy.CodeOnly {
			layers = append(layers, *use.Shared)
		}
	}
	return layers
}

// Lists reports whether fn names the layer with the given key.
func (fn Function) Lists(layer string) bool {
	return slices.ContainsFunc(fn.Layers, func(use LayerUse) bool { return use.Shared != nil && use.Shared.Key == layer })
}

// LayersOf returns the layers that fnwatch publishes for fns, once for each region.
func LayersOf(fns []Function) []Function {
	var layers []Function
	for _, fn := range fns {
		layers = append(layers, fn.SharedLayers()...)
	}
	order := func(a, b Function) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Deploy.Region, b.Deploy.Region))
	}
	slices.SortStableFunc(layers, order)
	return slices.CompactFunc(layers, func(a, b Function) bool { return order(a, b) == 0 })
}

var layerNames = naming{lazy.Regexp(`^[\w-]+$`), 140, `up to 140 letters, digits, "-" and "_"`}

// loadLayers reads the layers, and gives each function those that it lists.
func (l *loader) loadLayers(root *yamlfile.Node) {
	layers, names := map[string]Function{}, map[string]string{}
	for _, p := range root.Get("layers").Entries() {
		if l.blamed[p.Value] {
			layers[p.Key.Text] = Function{} // so that its users are not blamed too
			continue
		}
		layer := l.layer(p, root.Get("functions"))
		if other, taken := names[layer.Deploy.Name]; taken {
			l.add(p.Key, "%s has the same name as the layer %s; give one another", yamlfile.Quote(layer.Key), yamlfile.Quote(other))
		}
		layers[layer.Key], names[layer.Deploy.Name] = layer, layer.Key
	}
	for i := range l.config.Functions {
		fn := &l.config.Functions[i]
		listed := valueOf(fn.Deploy.Settings.AWS.Layers)
		if !slices.ContainsFunc(listed, isLayerKey) {
			continue
		}
		fn.Deploy.Settings.AWS.Layers = nil // until the versions are known
		at := cmp.Or(root.Get("functions", fn.Key, "layers"), root.Get("defaults", "layers"), root)
		for _, item := range listed {
			layer, declared := layers[item]
			switch {
			case !isLayerKey(item):
				fn.Layers = append(fn.Layers, LayerUse{ARN: item})
			case !declared:
				l.add(at, `%s: one of its layers is neither a version's ARN nor a key under the top-level "layers:"; declare it there, or correct it`, fn.Key)
			case fn.Lists(item):
				l.add(at, "%s: a layer is listed twice; remove one", fn.Key)
			default:
				layer.Deploy.Region, layer.Deploy.Bucket = fn.Deploy.Region, fn.Deploy.Bucket
				fn.Layers = append(fn.Layers, LayerUse{Shared: &layer})
			}
		}
	}
}

func isLayerKey(item string) bool { return !strings.Contains(item, ":") }

func (l *loader) layer(p yamlfile.Pair, functions *yamlfile.Node) Function {
	key, keys := p.Key.Text, decodeAs[layer](l.decoder, p.Value, p.Key.Text)
	e := &entry{problems: l.problems, key: p.Key, node: p.Value, cloud: builder.AWS}
	e.packaging, e.Name = keys.packaging, keys.Name
	users := slices.DeleteFunc(slices.Clone(l.config.Functions), func(fn Function) bool {
		return !slices.Contains(valueOf(fn.Deploy.Settings.AWS.Layers), key)
	})
	switch {
	case !validKey(key):
		l.add(p.Key, `%s cannot be a layer's key; use letters, digits, "-" and "_"`, yamlfile.Quote(key))
	case functions.Get(key) != nil:
		e.fail("a function has this key too; rename one, so that commands can tell them apart")
	case !layerNames.allows(e.name()):
		e.fail(`a layer's name must be `+layerNames.rule+`; set "name:"`, "name")
	}
	e.checkPackaging("layer")

	spec := e.buildSpec(l.config)
	usualPrefix := map[recipeType]inside{pythonRecipe: "python", nodeRecipe: "nodejs"}[e.Build.kind()]
	spec.Prefix = string(cmp.Or(keys.Prefix, usualPrefix))
	if spec.Recipe != nil {
		// What installs or compiles for one platform may not load on another.
		platform := func(name, stated string, of func(builder.Platform) string) string {
			var values []string
			for _, fn := range users {
				values = append(values, of(fn.Build.Platform))
			}
			if values = slices.Compact(values); stated != "" || len(values) == 0 {
				return stated
			} else if len(values) > 1 {
				e.fail(fmt.Sprintf(`its functions differ in %s; set "%[1]s:" to the one to build for, or declare a layer for each`, name))
			}
			return values[0]
		}
		spec.Platform.Architecture = platform("architecture", string(valueOf(keys.Architecture)), func(p builder.Platform) string { return cmp.Or(p.Architecture, "x86_64") })
		if spec.Platform.Runtime = string(valueOf(keys.Runtime)); usualPrefix != "" {
			spec.Platform.Runtime = platform("runtime", spec.Platform.Runtime, func(p builder.Platform) string { return p.Runtime })
		}
	}
	if command, ok := spec.Recipe.(builder.Command); ok {
		command.Stage = l.config.Stage
		spec.Recipe = command
	}
	return Function{Key: key, Cloud: builder.AWS, Check: CheckNone, Build: spec, Deploy: deployer.Spec{Name: e.name(), Layer: &deployer.Layer{}, Record: deployer.RecordNever}}
}
