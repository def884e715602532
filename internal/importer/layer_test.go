package importer

import (
	"testing"

	"github.com/fnwatch/fnwatch/internal/config"
)

// layersOf returns what each of the first function's layers ships, or its ARN.
func layersOf(t *testing.T, c *config.Config) []string {
	t.Helper()
	if published := config.LayersOf(c.Functions); len(published) > 0 {
		t.Errorf("an imported layer would be published: %v", published)
	}
	var layers []string
	for _, use := range c.Functions[0].Layers {
		if use.Shared != nil {
			use.ARN = shipped(t, &config.Config{Functions: []config.Function{*use.Shared}})
		}
		layers = append(layers, use.ARN)
	}
	return layers
}

const tracer = "arn:aws:lambda:eu-west-1:464622532012:layer:Tracer:7"

func TestImportedLayersAreLaidOutAsTheirToolDoes(t *testing.T) {
	const files = "fn/app.py py/db.py js/db.js plain/bin/tool"
	text, c := imported(t, tree(t, files, nil), "template.yaml", `
Globals: {Function: {Layers: [!Ref Py]}}
Resources:
  Py: {Type: 'AWS::Serverless::LayerVersion', Properties: {ContentUri: py/}, Metadata: {BuildMethod: python3.12}}
  Js: {Type: 'AWS::Serverless::LayerVersion', Properties: {ContentUri: js}, Metadata: {BuildMethod: nodejs22.x}}
  Plain: {Type: 'AWS::Serverless::LayerVersion', Properties: {ContentUri: plain}}
  Made: {Type: 'AWS::Serverless::LayerVersion', Properties: {ContentUri: plain}, Metadata: {BuildMethod: makefile}}
  Api: {Type: 'AWS::Serverless::Function', Properties: {CodeUri: fn, Layers: [{Ref: Js}, !Ref Plain, !Ref Made, '`+tracer+`']}}
`)
	equal(t, []string{"python/db.py", "nodejs/db.js", "bin/tool", tracer}, layersOf(t, c))
	mentions(t, text, "Api: not all of its layers are source")

	_, c = imported(t, tree(t, files, nil), "serverless.yml",
		"service: a\nlayers: {api: {path: js}, my-tools: {path: plain}}\nfunctions: {api: {layers: [!Ref ApiLambdaLayer, {Ref: MyDashtoolsLambdaLayer}]}}")
	equal(t, []string{"db.js", "bin/tool"}, layersOf(t, c))

	_, c = imported(t, tree(t, files, nil), "terraform.tfstate", `{"version": 4, "resources": [
		{"mode": "data", "type": "archive_file", "instances": [{"attributes": {"source_dir": "plain", "output_path": "l.zip"}}]},
		{"mode": "managed", "type": "aws_lambda_layer_version", "instances": [{"attributes": {"arn": "`+tracer+`", "layer_name": "tools", "filename": "l.zip"}}]},
		{"mode": "managed", "type": "aws_lambda_function", "instances": [{"attributes": {"function_name": "a", "filename": "fn", "layers": ["`+tracer+`"]}}]}]}`)
	equal(t, []string{"bin/tool"}, layersOf(t, c))
}
