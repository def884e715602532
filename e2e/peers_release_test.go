//go:build peers

package e2e_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

func TestOnMotoAliasesAndTagsFollowInOneRunAndPruneFreesTheRest(t *testing.T) {
	m := newMoto(t)
	p := m.project(api(m.config() + "    release: {aliases: [ACTIVE]}\n"))
	p.expect(ui.Created, "push", "--tag", "MASTER-119")
	first := p.expect(ui.Built, "build").ZipSHA256
	m.takeWrites()

	p.answer("B")
	pushed := p.expect(ui.Updated, "push", "--tag", "MASTER-120")
	p.clone().expect(ui.Unchanged, "push", "--tag", "MASTER-120")
	m.wrote("UpdateFunctionCode", "PublishVersion", "UpdateAlias", "CreateAlias")
	equal(t, "qualified id", pushed.QualifiedID, "arn:aws:lambda:us-east-1:"+m.account+":function:api:2")
	equal(t, "aliases", m.aliases("api"), map[string]string{"ACTIVE": "2", "MASTER-119": "1", "MASTER-120": "2"})
	equal(t, "versions", m.published("api"), map[string]string{"1": first, "2": p.expect(ui.Built, "build").ZipSHA256})

	for _, answer := range []string{"C", "D", "E"} {
		p.answer(answer)
		p.expect(ui.Updated, "push")
	}
	p.expect(ui.Updated, "prune", "--keep", "1")
	equal(t, "the tags' versions, the rollback's and the newest", m.versions("api"), []string{"1", "2", "4", "5"})
	p.expect(ui.Updated, "prune", "--keep", "1", "--tags", "MASTER-*")
	equal(t, "versions", m.versions("api"), []string{"4", "5"})
	equal(t, "aliases", m.aliases("api"), map[string]string{"ACTIVE": "5"})
}

func TestOnMotoPushReleasesWhatDevUploadedAndACanaryHoldsIt(t *testing.T) {
	m := newMoto(t)
	p := m.project(api(m.config() + "    release: {aliases: [live]}\n"))
	p.expect(ui.Created, "push")
	s := p.dev()
	p.answer("B")
	s.result(ui.Updated)
	s.interrupt()
	m.takeWrites()
	p.expect(ui.Updated, "push")
	m.wrote("PublishVersion", "UpdateAlias")
	equal(t, "aliases", m.aliases("api"), map[string]string{"live": "2"})

	p.expect(ui.Updated, "alias", "set", "api", "live", "1")
	p.expect(ui.Updated, "alias", "set", "api", "live", "2", "--weight", "10")
	equal(t, "weights", m.weights("api", "live"), map[string]float64{"2": 0.1})
	equal(t, "status", p.clone().expect(ui.Unchanged, "status").Aliases["live"].Targets, []ui.Target{{Version: "1", Percent: 90}, {Version: "2", Percent: 10}})
	m.takeWrites()
	p.answer("C")
	contains(t, p.expect(ui.Drifted, "push").Reason, "canary")
	m.wrote()

	p.expect(ui.Updated, "alias", "set", "api", "live", "2")
	equal(t, "weights", m.weights("api", "live"), nil)
	p.expect(ui.Updated, "push")
	equal(t, "aliases", m.aliases("api"), map[string]string{"live": "3"})
}

func TestOnMotoRollbackFollowsTheAliasAndNotTheVersionOrder(t *testing.T) {
	m := newMoto(t)
	p := m.project(api(m.config() + "    release: {publish: true}\n"))
	for i, alias := range []string{"dev", "dev", "prod", "dev", "dev", "dev", "prod"} {
		version := strconv.Itoa(i + 1)
		p.answer(version)
		p.run(0, "push")
		p.expect(ui.Updated, "alias", "set", "api", alias, version)
	}
	p.clone().expect(ui.Updated, "rollback", "api", "--alias", "prod")
	equal(t, "aliases", m.aliases("api"), map[string]string{"prod": "3", "dev": "6"})
}

func TestOnMotoPromoteShipsTheTestedZipWithNoBuild(t *testing.T) {
	m := newMoto(t)
	m.serveDownloads()
	p := m.project(api("stages: {test: {}, prod: {defaults: {memory: 1024}}}\n" + m.config() + "    name: api-${STAGE}\n    release: {aliases: [live]}\n"))
	p.expect(ui.Created, "push", "--stage", "test")

	pipeline := p.clone()
	check(t, os.RemoveAll(pipeline.path("api")))
	pipeline.expect(ui.Created, "promote", "--from", "test", "--stage", "prod")
	m.takeWrites()
	pipeline.expect(ui.Unchanged, "promote", "--from", "test", "--stage", "prod")
	m.wrote()
	prod := m.function("api-prod")
	equal(t, "CodeSha256", prod.CodeSha256, m.function("api-test").CodeSha256)
	equal(t, "memory", prod.MemorySize, 1024)
	equal(t, "aliases", m.aliases("api-prod"), map[string]string{"live": "1"})
}
