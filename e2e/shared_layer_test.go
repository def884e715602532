package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

const (
	sharedLayerConfig = `
stages: {dev: {}, prod: {layers: {shared: {name: prod-shared}}, functions: {api: {name: prod-api}, jobs: {name: prod-jobs}}}}
layers:
  shared: {src: shared, prefix: nodejs}
defaults: {src: api, runtime: nodejs22.x, handler: index.handler, role: "` + role + `", layers: [shared]}
functions:
  api: {release: {aliases: [live]}}
  jobs: {}
`
	sharedFile = "shared/db.js"
)

func withSharedLayer(t *testing.T) (*cloud, *project) {
	t.Parallel()
	c := newCloud(t)
	return c, c.project(files{"fnwatch.yaml": sharedLayerConfig, "api/index.js": handler("A"), sharedFile: "1"})
}

// outcomes runs a command, and returns how each layer and function came out of it.
func (p *project) outcomes(code int, args ...string) (all []string) {
	p.t.Helper()
	for _, r := range p.results(code, args...) {
		all = append(all, r.Function+" "+string(r.Outcome))
	}
	return all
}

func (c *cloud) bothUse(layer string) {
	c.t.Helper()
	equal(c.t, "layers", append(c.layers("api"), c.layers("jobs")...), []string{layer, layer})
}

func TestASharedLayerIsPublishedOnlyWhenItChangesAndItsFunctionsFollow(t *testing.T) {
	c, p := withSharedLayer(t)
	equal(t, "diff", p.outcomes(0, "diff"), []string{"api pending", "jobs pending", "shared pending"})
	equal(t, "push", p.outcomes(0, "push"), []string{"api created", "jobs created", "shared created"})
	c.take()
	equal(t, "push", p.clone().outcomes(0, "push"), []string{"api unchanged", "jobs unchanged", "shared unchanged"})
	c.wrote()

	p.write(sharedFile, "2")
	diff := p.results(0, "diff", "jobs")
	equal(t, "files", diff[1].Files.Changed, []string{"nodejs/db.js"})
	contains(t, diff[0].Settings[0].To, ":layer:shared:NEW")
	equal(t, "push", p.outcomes(0, "push", "shared"), []string{"api updated", "jobs updated", "shared updated"})
	c.bothUse("shared:2")
	equal(t, "live", c.layers("api:live"), []string{"shared:2"})

	p.write(sharedFile, "1")
	equal(t, "push", p.outcomes(0, "push"), []string{"api updated", "jobs updated", "shared unchanged"})
	c.bothUse("shared:1")

	p.run(0, "build", "--out", "dist")
	contains(t, p.read(filepath.Join("dist", "shared.zip")), "nodejs/db.js")

	c.take()
	p.write("fnwatch.yaml", sharedLayerConfig+"  other: {src: api, layers: [shraed]}\n")
	contains(t, p.run(2, "push").stderr, "other: one of its layers is neither")
	c.wrote()
}

func TestASaveToASharedLayerReachesEveryFunction(t *testing.T) {
	c, p := withSharedLayer(t)
	s := p.dev()
	p.write(sharedFile, "2")
	s.result(ui.Updated)
	s.result(ui.Updated)
	c.bothUse("shared:2")
	contains(t, s.output(), "published version 2 of the layer shared")
}

func TestASharedLayerIsRolledBackAndStaysBack(t *testing.T) {
	c, p := withSharedLayer(t)
	for _, content := range []string{"1", "2", "1", "bad"} {
		p.write(sharedFile, content)
		p.run(0, "push")
	}
	c.take()
	contains(t, p.run(0, "rollback", "shared", "--dry-run").String(), "shared:1")
	c.wrote()
	contains(t, p.run(0, "rollback", "shared").String(), "live keeps the layers")
	c.wrote("UpdateFunctionConfiguration", "UpdateFunctionConfiguration")
	c.bothUse("shared:1") // what ran before, and not the version before
	p.run(0, "rollback", "api")
	equal(t, "live", c.layers("api:live"), []string{"shared:1"})

	equal(t, "push", p.outcomes(4, "push"), []string{"api drifted", "jobs drifted", "shared drifted"})
	c.bothUse("shared:1")

	p.clone().run(0, "rollback", "shared", "--to", "2")
	c.bothUse("shared:2")
}

func TestPromoteTakesTheLayerThatEachFunctionRuns(t *testing.T) {
	c, p := withSharedLayer(t)
	p.run(0, "push")
	p.write(sharedFile, "2")
	p.run(0, "push", "api")

	p.write(sharedFile, "never pushed")
	p.run(0, "promote", "--from", "dev", "--stage", "prod")
	for function, content := range map[string]string{"jobs": "1", "api": "2"} {
		p.write(sharedFile, content)
		equal(t, "push", p.outcomes(0, "push", function, "--stage", "prod"), []string{function + " unchanged", "shared unchanged"})
		contains(t, c.layers("prod-" + function)[0], "prod-shared:")
	}
}

func TestPruneSparesTheLayerVersionsInUse(t *testing.T) {
	c, p := withSharedLayer(t)
	c.publishLayer("shared") // not fnwatch's
	p.run(0, "push")
	for _, content := range []string{"2", "3", "4"} {
		p.write(sharedFile, content)
		p.run(0, "push", "jobs")
	}
	pruned := p.results(0, "prune", "--keep", "1")[2].Pruned
	equal(t, "deleted", pruned.Versions, []string{"3", "4"})
	equal(t, "spared", pruned.Spared, []ui.Spared{{Version: "2", Reason: "api:1 uses it"}})
}

func TestNoLayerIsPublishedForAFunctionThatAnotherToolOwns(t *testing.T) {
	c, p := withSharedLayer(t)
	c.create("owned", source("old"))
	p.write("fnwatch.yaml", sharedLayerConfig+"  owned: {code_only: true, role: null, runtime: null}\n")
	p.expect(ui.Updated, "push", "owned")
	c.wrote("UpdateFunctionCode")
	equal(t, "local", p.outcomes(0, "push", "owned", "--local"), []string{"owned created", "shared created"})
}

func TestATeamIsProtectedFromAnOldOrRolledBackLayer(t *testing.T) {
	c, first := team(t, lambdaConfig)
	first.write("fnwatch.yaml", "layers: {shared: {src: shared}}\n"+lambdaConfig+"    layers: [shared]\n")
	save := func(content string) {
		first.write(sharedFile, content)
		first.commit("A")
	}
	save("1")
	first.run(0, "push")
	oldJob := first.runner()
	save("2")
	first.runner().run(0, "push")
	oldJob.run(4, "push")
	first.run(0, "push")
	equal(t, "layers", c.layers("api"), []string{"shared:2"})

	first.run(0, "rollback", "shared")
	first.runner().run(4, "push")
	equal(t, "layers", c.layers("api"), []string{"shared:1"})
	save("fixed")
	first.run(0, "push")
	equal(t, "layers", c.layers("api"), []string{"shared:3"})

	first.write(sharedFile, "an experiment")
	first.run(0, "push", "--sandbox", "ada")
	equal(t, "layers", append(c.layers("api"), c.layers("api-sbx-ada")...), []string{"shared:3", "shared:4"})
}
