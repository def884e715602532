package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

const updateFunction = "cloudfunctions.functions.update"

func bothGenerations(t *testing.T, test func(t *testing.T, generation int)) {
	t.Parallel()
	for _, generation := range []int{1, 2} {
		t.Run(fmt.Sprint("generation ", generation), func(t *testing.T) { test(t, generation) })
	}
}

// googleUpload replaces a function's source and leaves its labels, as gcloud does.
func (c *cloud) googleUpload(generation int, name string, content files) {
	c.t.Helper()
	c.fetch(http.MethodPost, c.URL()+"/upload/storage/v1/b/theirs/o?uploadType=media&name=source.zip", string(zipOf(c.t, content)))
	patch := `?updateMask=sourceArchiveUrl`
	body := `{"sourceArchiveUrl": "gs://theirs/source.zip"}`
	if generation == 2 {
		patch = `?updateMask=build_config.source`
		body = `{"buildConfig": {"source": {"storageSource": {"bucket": "theirs", "object": "source.zip"}}}}`
	}
	c.fetch(http.MethodPatch, c.googleURL(generation, name)+patch, body)
}

func TestNewSourceShipsInPlaceHoweverItIsUploaded(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		for way, keys := range map[string]string{
			"signed URL":           "",
			"content-named object": "    bucket: sources\n",
			"fixed object":         "    bucket: sources\n    object: api.zip\n",
		} {
			t.Run(way, func(t *testing.T) {
				c, p := released(t, googleConfig(generation)+keys+"    memory: 512\n    env: {TABLE: orders}\n")
				created := p.expect(ui.Created, "push")
				for _, answer := range []string{"B", "C", "D"} {
					p.answer(answer)
					updated := p.expect(ui.Updated, "push")
					equal(t, "name and URL", []string{updated.ID, updated.URL}, []string{created.ID, created.URL})
				}
				equal(t, "patches", c.count(updateFunction), 3)
				equal(t, "code", c.googleCode(generation, "api"), source("D"))
				c.take()

				p.expect(ui.Unchanged, "push")
				equal(t, "calls of a no-op", len(c.take()), generation) // generation 2 has a service to read too
				twin := p.clone()
				check(t, os.Chmod(twin.path("api/index.js"), 0o600))
				twin.expect(ui.Unchanged, "push")
				c.wrote()

				if keys != "" {
					equal(t, "archives pruned", len(p.expect(ui.Updated, "prune", "--keep", "2").Pruned.Archives), 2)
					p = p.clone() // the bucket stands in for the store
				}
				p.expect(ui.Updated, "rollback", "api")
				equal(t, "code", c.googleCode(generation, "api"), source("C"))
				p.expect(ui.Drifted, "push")
			})
		}
	})
}

func TestALabelLeftByAForeignDeployIsNotTrusted(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		c, p := released(t, googleConfig(generation), "A")
		c.googleUpload(generation, "api", source("hotfix"))
		p.expect(ui.Drifted, "push")
		p.clone().expect(ui.Pending, "status")
		c.wrote()
		p.expect(ui.Updated, "push", "--force")
		p.expect(ui.Updated, "restore", "api")
		equal(t, "code", c.googleCode(generation, "api"), source("hotfix"))
	})
}

func TestAFailedCloudBuildIsNeverTakenForADeploy(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		for _, reason := range []string{"npm is unhappy", "npm is unhappy [stored]"} {
			t.Run(reason, func(t *testing.T) {
				c, p := released(t, googleConfig(generation), "A")
				c.failDeploys(reason)
				p.answer("B")
				contains(t, p.expect(ui.Failed, "push").Error, "npm is unhappy", "cloud-build/builds")
				c.failDeploys("")
				p.clone().expect(ui.Pending, "status")
				p.expect(ui.Updated, "push")
				equal(t, "code", c.googleCode(generation, "api"), source("B"))
				p.expect(ui.Unchanged, "push")
			})
		}
	})
}

func TestCtrlCLeavesTheOperationForTheNextRun(t *testing.T) {
	bothGenerations(t, func(t *testing.T, generation int) {
		c, p := released(t, googleConfig(generation), "A")
		release := c.hold()
		p.answer("B")
		s := p.start("dev")
		eventually(t, "the operation is polled", func() bool { return c.count("cloudfunctions.operations.get") > 0 })
		equal(t, "exit code", s.interrupt(), 130)
		c.take()

		next := p.start("dev")
		eventually(t, "the next run is waiting", func() bool { return c.count("cloudfunctions.functions.get") > 2 })
		release()
		next.result(ui.Unchanged)
		c.wrote()
		equal(t, "code", c.googleCode(generation, "api"), source("B"))
	})
}

func TestAPinnedSplitIsReportedAndTrafficMovesOnRequest(t *testing.T) {
	_, p := released(t, googleConfig(2), "A", "B")
	p.expect(ui.Updated, "rollback", "api", "--alias", "traffic")
	p.expect(ui.Updated, "alias", "set", "api", "traffic", "2", "--weight", "10")
	p.answer("C")
	contains(t, strings.Join(p.expect(ui.Updated, "push").Warnings, ""), "0%", "fnwatch alias set api traffic latest")

	status := p.expect(ui.Unchanged, "status")
	equal(t, "traffic", status.Aliases["traffic"].Targets, []ui.Target{{Version: status.Versions[2].Version, Percent: 90}, {Version: status.Versions[1].Version, Percent: 10}})
	p.expect(ui.Updated, "alias", "set", "api", "traffic", "latest")
	status = p.expect(ui.Unchanged, "status")
	equal(t, "traffic", status.Aliases["traffic"].Targets, []ui.Target{{Version: status.Versions[0].Version, Percent: 100}})
	equal(t, "warnings", status.Warnings, nil)
}

func TestRevisionsAndTagsReleaseAsVersionsAndAliasesDo(t *testing.T) {
	c, p := released(t, googleConfig(2)+"    release: {aliases: [live, traffic]}\n")
	first := p.expect(ui.Created, "push", "--tag", "build-1")
	p.answer("B")
	second := p.expect(ui.Updated, "push")
	p.answer("C")
	third := p.expect(ui.Updated, "push")
	target := func(r ui.Result, alias string) string { return r.Aliases[alias].Targets[0].Version }
	equal(t, "aliases", []string{target(third, "build-1"), target(third, "live"), target(third, "traffic")}, []string{first.Version, third.Version, third.Version})

	back := p.expect(ui.Updated, "rollback", "api")
	equal(t, "aliases", []string{target(back, "live"), target(back, "traffic")}, []string{second.Version, second.Version})
	c.take()
	p.expect(ui.Unchanged, "push")
	p.clone().expect(ui.Unchanged, "push")
	c.wrote()

	p.answer("D")
	fourth := p.expect(ui.Updated, "push")
	equal(t, "traffic", target(fourth, "traffic"), fourth.Version)
	equal(t, "warnings", fourth.Warnings, nil)
	equal(t, "pruned", p.expect(ui.Updated, "prune", "--keep", "1", "--tags", "build-*").Pruned.Versions, []string{first.Version, third.Version})
}

func TestGenerationOneHasNoAliases(t *testing.T) {
	c, p := released(t, googleConfig(1), "A")
	p.answer("B")
	contains(t, p.expect(ui.Failed, "push", "--tag", "build-1").Error, "generation 1")
	c.wrote()
}

func TestPromoteMovesSourceBetweenGoogleStages(t *testing.T) {
	c, p := released(t, "stages: {dev: {}, prod: {functions: {api: {name: prod, generation: 1}}}}\n"+googleConfig(2), "A")
	p.answer("untested")
	p.expect(ui.Created, "promote", "--from", "dev", "--stage", "prod")
	equal(t, "code", c.googleCode(1, "prod"), source("A"))
}

func TestOneSaveShipsToBothClouds(t *testing.T) {
	c, p := released(t, "aws: {region: us-east-1}\ngcp: {project: local, region: us-central1}\n"+slowSaves+"  thumbs: {provider: gcp, src: api, runtime: nodejs22, handler: handler}\n")
	s := p.dev()
	p.answer("B")
	s.result(ui.Updated)
	s.result(ui.Updated)
	equal(t, "Lambda", c.code("api"), source("B"))
	equal(t, "Google", c.googleCode(2, "thumbs"), source("B"))
	p.run(0, "diff", "--exit-code")

	var doc struct{ Functions []map[string]json.RawMessage }
	check(t, json.Unmarshal([]byte(p.run(0, "status", "--json").stdout), &doc))
	for _, fn := range doc.Functions {
		for field := range strings.FieldsSeq("function provider name result digest deployed_digest id qualified_id version aliases versions") {
			if fn[field] == nil {
				t.Errorf("%s has no %s", fn["function"], field)
			}
		}
	}
}

func TestAPushNeverUndoesATeammatesRollbackThoughTagsCarryNoNote(t *testing.T) {
	c, p := released(t, googleConfig(2)+"    release: {aliases: [live]}\n", "A")
	teammate := p.clone()
	teammate.answer("bad")
	teammate.run(0, "push")
	teammate.run(0, "rollback", "api")
	c.take()
	p.answer("bad")
	equal(t, "behind", p.expect(ui.Unchanged, "push").Aliases["live"].Behind, true)
	c.wrote()

	s := p.dev()
	p.answer("mended")
	s.result(ui.Updated)
	equal(t, "behind, once push has released what dev deployed", p.expect(ui.Updated, "push").Aliases["live"].Behind, false)
}

func TestMoreMemoryKeepsACPUThatSomebodyChose(t *testing.T) {
	c, p := released(t, googleConfig(2)+"    memory: 512\n    cpu: 2\n", "A")
	p.write("fnwatch.yaml", googleConfig(2)+"    memory: 1024\n")
	p.expect(ui.Updated, "push")
	var function struct{ ServiceConfig struct{ AvailableCPU string } }
	check(t, json.Unmarshal(c.fetch(http.MethodGet, c.googleURL(2, "api"), ""), &function))
	equal(t, "cpu", function.ServiceConfig.AvailableCPU, "2")
}

func TestARevisionThatInheritedOurLabelIsNotTakenForOurCode(t *testing.T) {
	c, p := released(t, googleConfig(2))
	ours := p.expect(ui.Created, "push")
	c.googleUpload(2, "api", source("hotfix"))
	p.answer("B")
	next := p.expect(ui.Updated, "push", "--force")
	var digests []string
	for _, v := range p.expect(ui.Unchanged, "status").Versions {
		digests = append(digests, v.Digest)
	}
	equal(t, "digests", digests, []string{next.Digest, "", ours.Digest})

	contains(t, p.expect(ui.Failed, "rollback", "api", "--to", "2").Error, "no longer")
	p.expect(ui.Updated, "alias", "set", "api", "hot", "2")
	p.answer("A")
	contains(t, p.expect(ui.Failed, "push", "--tag", "hot").Error, "other content")
}

func TestDiffForeseesTheChangesThatPushReports(t *testing.T) {
	_, p := released(t, googleConfig(2)+"    release: {aliases: [live]}\n")
	p.expect(ui.Created, "push")
	p.answer("B")
	equal(t, "changes", p.expect(ui.Pending, "diff").Changes, p.expect(ui.Updated, "push").Changes)
}

func TestAProtectedStagesProjectIsNotReachedThroughTheEnvironment(t *testing.T) {
	config := strings.Replace(googleConfig(2), "project: local, ", "", 1)
	c, p := released(t, "stages: {prod: {protected: true, gcp: {project: local}}}\n"+config)
	p.env["GOOGLE_CLOUD_PROJECT"] = "local"
	contains(t, p.expect(ui.Failed, "push").Error, "protected stage prod")
	c.wrote()
}
