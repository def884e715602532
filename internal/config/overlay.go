package config

import (
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// overlayStage lays a stage over the file. A section or function that the stage
// leaves blank changes nothing.
func overlayStage(root, stage *yamlfile.Node) *yamlfile.Node {
	if stage.Is(yamlfile.Null) {
		return root
	}
	return yamlfile.Merge(root, stage, func(key string, base, over *yamlfile.Node) *yamlfile.Node {
		switch {
		case over.Is(yamlfile.Null):
			return base
		case key == "defaults":
			return overlayFunction(base, over)
		case key == "functions", key == "layers":
			return yamlfile.Merge(base, over, func(_ string, base, over *yamlfile.Node) *yamlfile.Node {
				return overlayFunction(base, over)
			})
		}
		return yamlfile.MergeDeep(base, over)
	})
}

// overlayFunction lays one set of function keys over another. Maps merge, except
// where the result would be something that neither asked for.
func overlayFunction(base, over *yamlfile.Node) *yamlfile.Node {
	if over.Is(yamlfile.Null) {
		return base
	}
	// A function is named in one way or the other, and the later way wins.
	if over.Get("name") != nil {
		base = base.Without(func(key string) bool { return key == "stack" || key == "logical_id" })
	} else if over.Get("logical_id") != nil {
		base = base.Without(func(key string) bool { return key == "name" })
	}
	return yamlfile.Merge(base, over, func(key string, base, over *yamlfile.Node) *yamlfile.Node {
		switch key {
		case "vpc", "file_system":
			if len(over.Entries()) == 0 {
				return over
			}
		case "trigger":
			if namesTrigger(over) {
				base = base.Without(func(key string) bool { return key != "retry" })
			}
		case "build":
			return overlayRecipe(base, over)
		}
		return yamlfile.MergeDeep(base, over)
	})
}

// overlayRecipe merges the options of one recipe, and replaces another recipe.
func overlayRecipe(base, over *yamlfile.Node) *yamlfile.Node {
	if base.Is(yamlfile.Scalar) {
		key := &yamlfile.Node{Kind: yamlfile.Scalar, Line: base.Line, Text: "type"}
		base = &yamlfile.Node{Kind: yamlfile.Map, Line: base.Line, Pairs: []yamlfile.Pair{{Key: key, Value: base}}}
	}
	if was, is := writtenType(base), writtenType(over); was != "" && is != "" && !strings.EqualFold(was, is) {
		return over
	}
	return yamlfile.MergeDeep(base, over)
}

func writtenType(recipe *yamlfile.Node) string {
	if recipe.Get("command") != nil {
		return string(commandRecipe)
	}
	return recipe.Get("type").String()
}
