package e2e_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

const (
	layerKey   = "    dependency_layer: true\n"
	dependency = "api/node_modules/left-pad/index.js"
	ownLayer   = "fnwatch-api-dependencies"
)

// layers lists a function's layers as name:version.
func (c *cloud) layers(function string) []string {
	var names []string
	for _, layer := range c.function(function).Configuration.Layers {
		_, name, _ := strings.Cut(*layer.Arn, ":layer:")
		names = append(names, name)
	}
	return names
}

func (c *cloud) publishLayer(name string) string {
	out, err := c.lambda.PublishLayerVersion(c.t.Context(), &lambda.PublishLayerVersionInput{LayerName: &name, Content: &types.LayerVersionContentInput{ZipFile: zipOf(c.t, files{name: name})}})
	check(c.t, err)
	return *out.LayerVersionArn
}

func TestDependenciesShipAsALayerOnlyWhenTheyChange(t *testing.T) {
	c, p := released(t, lambdaConfig)
	others := "    layers: ['" + c.publishLayer("zebra") + "', '" + c.publishLayer("ant") + "']\n"
	p.write("fnwatch.yaml", lambdaConfig+others+layerKey)
	p.write(dependency, "1")
	p.expect(ui.Created, "push")
	c.wrote("PublishLayerVersion", "CreateFunction")

	p.answer("B")
	p.expect(ui.Updated, "push")
	p.clone().expect(ui.Unchanged, "push")
	c.wrote("UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("B"))

	p.write(dependency, "2")
	equal(t, "changed", p.expect(ui.Pending, "diff").Files.Changed, []string{"/opt/nodejs/node_modules/left-pad/index.js"})
	p.expect(ui.Updated, "push")
	c.wrote("PublishLayerVersion", "UpdateFunctionConfiguration")
	equal(t, "layers", c.layers("api"), []string{"zebra:1", "ant:1", ownLayer + ":2"})

	p.write(dependency, "1")
	p.clone().expect(ui.Updated, "push") // found again, with no store
	c.wrote("UpdateFunctionConfiguration")
	p.expect(ui.Unchanged, "push")

	p.write(dependency, "3")
	p.run(0, "push")
	p.write(dependency, "4")
	p.run(0, "push")
	archives := strings.Join(p.expect(ui.Updated, "prune", "--keep", "1").Pruned.Archives, " ")
	contains(t, archives, ownLayer+":2")
	lacks(t, archives, ownLayer+":1", ownLayer+":3", ownLayer+":4", "zebra") // restore needs 1, and a rollback 3

	c.take()
	p.write("fnwatch.yaml", lambdaConfig+others)
	p.expect(ui.Updated, "push")
	c.wrote("UpdateFunctionCode", "UpdateFunctionConfiguration") // detached after the code
	equal(t, "layers", c.layers("api"), []string{"zebra:1", "ant:1"})
}

func TestRestoreAndPromoteKnowOfTheLayer(t *testing.T) {
	c, p := released(t, "stages: {dev: {}, prod: {functions: {api: {name: prod}}}}\n"+lambdaConfig+layerKey)
	theirs := source("theirs")
	theirs["node_modules/left-pad/index.js"] = "1"
	c.create("api", theirs)
	p.write(dependency, "1")
	p.expect(ui.Updated, "push")
	c.wrote("PublishLayerVersion", "UpdateFunctionConfiguration", "UpdateFunctionCode") // attached before the code

	promoted := p.clone().expect(ui.Created, "promote", "--from", "dev", "--stage", "prod")
	equal(t, "layers", c.layers("prod"), []string{"fnwatch-prod-dependencies:1"})
	equal(t, "digest", promoted.Digest, p.expect(ui.Unchanged, "push", "--stage", "prod").Digest)

	p.expect(ui.Updated, "restore", "api")
	equal(t, "code", c.code("api"), theirs)
	equal(t, "layers", c.layers("api"), nil)
}

func TestARollbackThatStartsAgainTakesOutOnlyWhatItFound(t *testing.T) {
	c, p := released(t, lambdaConfig+layerKey)
	build := func(code, dependencies string) {
		p.answer(code)
		p.write(dependency, dependencies)
	}
	build("A", "1")
	p.expect(ui.Created, "push")
	build("B", "2")
	p.expect(ui.Updated, "push")

	var refused atomic.Bool
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.name == "lambda:UpdateFunctionCode" && !refused.Swap(true) &&
			refuse(w, http.StatusPreconditionFailed, "PreconditionFailedException", "The Revision Id does not match")
	})
	p.expect(ui.Updated, "rollback", "api")

	p.expect(ui.Drifted, "push")
	build("B", "1") // what the function held between the rollback's two writes
	p.clone().expect(ui.Pending, "status")
	p.expect(ui.Updated, "push")
}
