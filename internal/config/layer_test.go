package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestALayerIsBuiltForItsFunctionsAndPlacedInEachOnesRegion(t *testing.T) {
	c := load(t, `
layers:
  deps: {src: deps, build: python}
  tools: {src: tools, name: shop-tools, prefix: bin}
  unused: {src: unused}
defaults: {src: api, runtime: python3.13, architecture: arm64, region: eu-west-1}
functions:
  api: {layers: [deps, "arn:theirs:1", tools]}
  far: {layers: [deps], region: us-east-1}
  jobs: {layers: [deps]}
  owned: {layers: [tools], region: ap-south-1, code_only: true}
`, "")
	var got []string
	for _, l := range LayersOf(c.Functions) {
		got = append(got, strings.TrimSpace(fmt.Sprintln(l.Deploy.Name, l.Deploy.Region, l.Build.Prefix, l.Build.Platform.Runtime, l.Build.Platform.Architecture)))
	}
	equal(t, []string{"deps eu-west-1 python python3.13 arm64", "deps us-east-1 python python3.13 arm64", "shop-tools eu-west-1 bin"}, got)
	equal(t, "arn:theirs:1", c.Functions[0].Layers[1].ARN)
}

func TestMistakesInLayers(t *testing.T) {
	const functions = "\nfunctions: {api: {src: a, layers: [x], runtime: python3.12}, jobs: {src: a, layers: [x], runtime: python3.13}}"
	for layers, want := range map[string]string{
		"{x: {src: a, build: python}}":        "x: its functions differ in runtime",
		"{x: {}}":                             "x: src is not filled in",
		"{x: {src: a, name: a.b}}":            "x: a layer's name must be",
		"{x: {src: a, prefix: ../a}}":         "prefix must be a place inside the zip",
		"{x: {src: a, handler: a}}":           `unknown key "handler"`,
		"{x: {src: a}, api: {src: a}}":        "api: a function has this key too",
		"{x: {src: a}, y: {src: a, name: x}}": `"y" has the same name as the layer "x"`,
		"{y: {src: a}}":                       "api: one of its layers is neither",
	} {
		if got := refusal(t, "layers: "+layers+functions, ""); !strings.Contains(got, want) {
			t.Errorf("%s: want %q, got %s", layers, want, got)
		}
	}
}
