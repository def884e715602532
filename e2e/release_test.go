package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

const liveConfig = lambdaConfig + "    release: {aliases: [live]}\n"

// released is a project that has pushed each of answers in turn.
func released(t *testing.T, config string, answers ...string) (*cloud, *project) {
	t.Helper()
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(config))
	for _, answer := range answers {
		p.answer(answer)
		p.run(0, "push")
	}
	c.take()
	return c, p
}

// publish makes a version of new code as another tool would.
func (c *cloud) publish(name, answer string) {
	c.t.Helper()
	c.upload(name, source(answer))
	_, err := c.lambda.PublishVersion(c.t.Context(), &lambda.PublishVersionInput{FunctionName: &name})
	check(c.t, err)
}

func (c *cloud) alias(function, name string) *lambda.GetAliasOutput {
	c.t.Helper()
	out, err := c.lambda.GetAlias(c.t.Context(), &lambda.GetAliasInput{FunctionName: &function, Name: &name})
	check(c.t, err)
	return out
}

func TestAnAliasAndATagFollowInOneRun(t *testing.T) {
	c, p := released(t, lambdaConfig+"    release: {aliases: [ACTIVE]}\n")
	p.expect(ui.Created, "push", "--tag", "MASTER-119")
	p.answer("B")
	c.take()
	pushed := p.expect(ui.Updated, "push", "--tag", "MASTER-120")
	c.wrote("UpdateFunctionCode", "PublishVersion", "UpdateAlias", "CreateAlias")
	equal(t, "aliases", c.aliases("api"), map[string]string{"ACTIVE": "2", "MASTER-119": "1", "MASTER-120": "2"})
	equal(t, "ids", []string{pushed.Version, pushed.QualifiedID}, []string{"2", pushed.ID + ":2"})
	equal(t, "the alias's note", *c.alias("api", "ACTIVE").Description, "fnwatch:1 newest=2 prev=1")
	contains(t, *c.function("api:2").Configuration.Description, pushed.Digest)

	p.expect(ui.Unchanged, "push", "--tag", "MASTER-120")
	p.clone().expect(ui.Unchanged, "push", "--tag", "MASTER-120")
	p.answer("C")
	contains(t, p.expect(ui.Failed, "push", "--tag", "MASTER-119").Error, "other content")
	contains(t, p.run(2, "push", "--tag", "1.2.3").stderr, "cannot name an alias")
	contains(t, p.run(2, "alias", "set", "api", "12", "1").stderr, "not digits alone")
	contains(t, p.expect(ui.Failed, "alias", "set", "api", "ACTIVE", "latest", "--weight", "10").Error, "only published versions")
	contains(t, p.expect(ui.Failed, "alias", "set", "api", "MASTER-119", "2").Error, "never moves")
	c.wrote()
}

func TestPushReleasesWhatDevUploaded(t *testing.T) {
	c, p := released(t, liveConfig, "A")
	s := p.dev()
	p.answer("B")
	equal(t, "behind", s.result(ui.Updated).Aliases["live"].Behind, true)
	c.wrote("UpdateFunctionCode")
	equal(t, "changes", p.expect(ui.Updated, "push").Changes, []ui.Change{ui.ChangeVersion, ui.ChangeAliases})
	c.wrote("PublishVersion", "UpdateAlias")
	equal(t, "live", c.code("api:live"), source("B"))
}

func TestOnSaveReleasesEachSave(t *testing.T) {
	c, p := released(t, lambdaConfig+"    release: {aliases: [live], on_save: true, keep: 2}\n")
	s := p.dev()
	for _, answer := range []string{"B", "C", "D"} {
		p.answer(answer)
		s.result(ui.Updated)
	}
	equal(t, "live", c.code("api:live"), source("D"))
	equal(t, "versions", c.versions("api"), []string{"3", "4"})
}

func TestRollbackFollowsTheAliasesOwnHistory(t *testing.T) {
	c, p := released(t, lambdaConfig, "A")
	for i := range 120 {
		c.publish("api", strconv.Itoa(i))
	}
	for _, move := range [][2]string{{"prod", "2"}, {"prod", "3"}, {"dev", "4"}, {"dev", "5"}, {"dev", "6"}, {"prod", "7"}} {
		p.expect(ui.Updated, "alias", "set", "api", move[0], move[1])
	}
	equal(t, "versions listed", len(p.expect(ui.Drifted, "status").Versions), 120)
	c.take()
	contains(t, p.clone().expect(ui.Pending, "rollback", "api", "--alias", "prod", "--dry-run").Reason, "from 7 to 3")
	c.wrote()
	for _, want := range []string{"3", "2"} {
		p.expect(ui.Updated, "rollback", "api", "--alias", "prod")
		equal(t, "aliases", c.aliases("api"), map[string]string{"prod": want, "dev": "6"})
	}
	contains(t, p.expect(ui.Failed, "rollback", "api", "--alias", "prod").Error, "--to")

	_, err := c.lambda.UpdateAlias(t.Context(), &lambda.UpdateAliasInput{FunctionName: new("api"), Name: new("dev"), FunctionVersion: new("99")})
	check(t, err)
	contains(t, p.expect(ui.Failed, "rollback", "api", "--alias", "dev").Error, "--to")
	p.expect(ui.Updated, "rollback", "api", "--alias", "dev", "--to", "prod")
	equal(t, "dev", c.aliases("api")["dev"], "2")
}

func TestNoPushUndoesARollback(t *testing.T) {
	c, p := released(t, liveConfig, "A", "B")
	p.clone().expect(ui.Updated, "rollback", "api")
	c.take()
	for _, checkout := range []*project{p, p.clone()} {
		result := checkout.expect(ui.Unchanged, "push")
		equal(t, "live", result.Aliases["live"], ui.Alias{Targets: []ui.Target{{Version: "1", Percent: 100}}, Behind: true})
	}
	c.wrote()
	p.answer("C")
	p.run(0, "push")
	p.run(0, "rollback", "api")
	equal(t, "live, which never returns to the version that it left", c.aliases("api")["live"], "1")
}

func TestARollbackWhoseReplyIsLostGoesBackOnce(t *testing.T) {
	c, p := released(t, liveConfig, "A", "B", "C")
	c.inject(loseReplyTo(1))
	p.expect(ui.Updated, "rollback", "api")
	equal(t, "live", c.aliases("api")["live"], "2")
	p.expect(ui.Updated, "rollback", "api")
	equal(t, "live", c.aliases("api")["live"], "1")
}

func TestRollbackWithNoAliasRedeploysThePreviousPackage(t *testing.T) {
	c, p := released(t, lambdaConfig, "A", "B", "C")
	for _, want := range []string{"B", "A"} {
		p.expect(ui.Updated, "rollback", "api")
		equal(t, "code", c.code("api"), source(want))
	}
	p.expect(ui.Failed, "rollback", "api")
	p.answer("B")
	contains(t, p.expect(ui.Drifted, "push").Reason, "rollback")
	p.answer("D")
	p.expect(ui.Updated, "push")
}

func TestRollbackWithNoStoreTakesThePackageFromAVersion(t *testing.T) {
	c, p := released(t, lambdaConfig+"    release: {publish: true}\n", "A", "B", "C")
	twin := p.clone()
	twin.expect(ui.Updated, "rollback", "api")
	equal(t, "code", c.code("api"), source("B"))
	twin.expect(ui.Updated, "rollback", "api", "--to", "1")
	equal(t, "code", c.code("api"), source("A"))
}

func TestACanaryStopsAPushBeforeAnyWrite(t *testing.T) {
	c, p := released(t, liveConfig, "A", "B")
	p.run(0, "alias", "set", "api", "live", "1")
	p.expect(ui.Updated, "alias", "set", "api", "live", "2", "--weight", "7")
	equal(t, "live", p.expect(ui.Unchanged, "status").Aliases["live"], ui.Alias{Targets: []ui.Target{{Version: "1", Percent: 93}, {Version: "2", Percent: 7}}})
	c.take()
	p.answer("C")
	contains(t, p.expect(ui.Drifted, "push").Reason, "canary")
	c.wrote()

	p.expect(ui.Updated, "rollback", "api")
	live := c.alias("api", "live")
	equal(t, "the canary has ended", live.RoutingConfig == nil && *live.FunctionVersion == "1", true)
	p.expect(ui.Updated, "alias", "rm", "api", "live")
	p.expect(ui.Unchanged, "alias", "rm", "api", "live")
}

func TestSomeoneElsesAliasKeepsItsDescriptionAndIsOnlyWarnedOf(t *testing.T) {
	c, p := released(t, lambdaConfig+"    release: {publish: true}\n", "A", "B")
	_, err := c.lambda.CreateAlias(t.Context(), &lambda.CreateAliasInput{FunctionName: new("api"), Name: new("live"), FunctionVersion: new("1"), Description: new("ours, hands off")})
	check(t, err)
	p.write("fnwatch.yaml", liveConfig)
	contains(t, strings.Join(p.expect(ui.Unchanged, "push").Warnings, ""), "live is behind")

	// Cut off between the version and the alias, which holds no note of ours.
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.name == "lambda:UpdateAlias" && refuse(w, 403, "AccessDeniedException", "no")
	})
	p.answer("C")
	p.expect(ui.Failed, "push")
	c.inject(nil)
	p.expect(ui.Updated, "push")
	live := c.alias("api", "live")
	equal(t, "live", []string{*live.FunctionVersion, *live.Description}, []string{"3", "ours, hands off"})
	p.run(0, "rollback", "api")
	equal(t, "live", c.aliases("api")["live"], "1")
}

// releases tells the writes of a release from those of its record, without which it goes on.
func (c call) releases() bool { return c.write && c.name != "lambda:TagResource" }

// refuseWrite turns down the nth write call.
func refuseWrite(n int64) fault {
	var writes atomic.Int64
	return func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.releases() && writes.Add(1) == n && refuse(w, 403, "AccessDeniedException", "not this one")
	}
}

// loseReplyTo applies the nth write call, and drops the connection.
func loseReplyTo(n int64) fault {
	var writes atomic.Int64
	return func(made call, _ http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if made.releases() && writes.Add(1) == n {
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return false
	}
}

func TestAReleaseThatFailsAtAnyWriteIsFinishedByTheNextPush(t *testing.T) {
	const config = lambdaConfig + "    dependency_layer: true\n    release: {aliases: [live, beta], keep: 2}\n"
	writes := []string{"PublishLayerVersion", "UpdateFunctionConfiguration", "UpdateFunctionCode", "PublishVersion", "UpdateAlias", "UpdateAlias", "CreateAlias", "DeleteFunction"}
	for kind, failure := range map[string]func(int64) fault{"refused": refuseWrite, "reply lost": loseReplyTo} {
		for n := range len(writes) + 1 {
			t.Run(fmt.Sprint(kind, " at ", n+1), func(t *testing.T) {
				c, p := released(t, config, "A", "B")
				p.answer("C")
				p.write("api/node_modules/left-pad/index.js", "//")
				p.write("fnwatch.yaml", config+"    memory: 512\n")
				c.inject(failure(int64(n + 1)))
				first := p.try("push", "--tag", "v3")
				if n == len(writes) {
					c.wrote(writes...) // so the cases before this one cover them all
				} else if kind == "refused" {
					equal(t, "exit code", first.code, 1)
				}
				if n%2 == 0 {
					check(t, os.RemoveAll(p.path(".fnwatch"))) // as in CI
				}
				p.run(0, "push", "--tag", "v3")

				equal(t, "versions", c.versions("api"), []string{"2", "3"})
				equal(t, "aliases", c.aliases("api"), map[string]string{"live": "3", "beta": "3", "v3": "3"})
				equal(t, "code", c.code("api:live"), source("C"))
				live := c.function("api:live").Configuration
				equal(t, "memory", *live.MemorySize, 512)
				contains(t, *live.Layers[0].Arn, "dependencies:1")
				c.take()
				p.expect(ui.Unchanged, "push", "--tag", "v3")
				c.wrote()
			})
		}
	}
}

func TestPruneSparesWhatIsNeeded(t *testing.T) {
	c, p := released(t, lambdaConfig, "A")
	p.run(0, "push", "--tag", "build-1")
	for i := range 9 {
		c.publish("api", strconv.Itoa(i))
	}
	p.run(0, "alias", "set", "api", "live", "2")
	p.run(0, "alias", "set", "api", "live", "3")
	p.run(0, "alias", "set", "api", "live", "4", "--weight", "10")
	_, err := c.lambda.PutProvisionedConcurrencyConfig(t.Context(), &lambda.PutProvisionedConcurrencyConfigInput{FunctionName: new("api"), Qualifier: new("5"), ProvisionedConcurrentExecutions: new(int32(1))})
	check(t, err)
	_, err = c.lambda.CreateEventSourceMapping(t.Context(), &lambda.CreateEventSourceMappingInput{FunctionName: new("api:6"), EventSourceArn: new("arn:aws:sqs:us-east-1:" + account + ":orders")})
	check(t, err)
	c.take()

	planned := p.expect(ui.Pending, "prune", "--keep", "2", "--dry-run").Pruned
	c.wrote()
	equal(t, "pruned", p.expect(ui.Updated, "prune", "--keep", "2").Pruned, planned)
	equal(t, "versions", c.versions("api"), []string{"1", "2", "3", "4", "5", "6", "9", "10"})
	contains(t, planned.Spared[0].Reason, "only tags", "build-1")

	equal(t, "tags", p.expect(ui.Updated, "prune", "--keep", "0", "--tags", "*").Pruned.Tags, []string{"build-1"})
	equal(t, "versions", c.versions("api"), []string{"2", "3", "4", "5", "6", "10"})
	p.expect(ui.Unchanged, "prune", "--keep", "0")
}

func TestAFunctionThatTerraformOwnsGetsCodeOnlyAndRestoreUndoesIt(t *testing.T) {
	c, p := released(t, adopt+"    code_only: true\n    memory: 512\n")
	contains(t, p.expect(ui.Failed, "push").Error, "code_only")
	c.create("api", source("A"))
	theirs := *c.function("api").Configuration.CodeSha256
	contains(t, strings.Join(p.expect(ui.Unchanged, "push").Warnings, ""), "memory differs")
	for _, answer := range []string{"B", "C"} {
		p.answer(answer)
		p.expect(ui.Updated, "push")
	}
	p.expect(ui.Updated, "restore", "api")
	p.expect(ui.Unchanged, "restore", "api")
	c.wrote("UpdateFunctionCode", "UpdateFunctionCode", "UpdateFunctionCode")
	equal(t, "their very zip", *c.function("api").Configuration.CodeSha256, theirs)

	p.write("fnwatch.yaml", adopt+"    code_only: true\n    architecture: arm64\n")
	contains(t, p.expect(ui.Failed, "push").Error, "architecture")
}

func TestPromoteShipsWhatWasTestedAcrossAccounts(t *testing.T) {
	c, p := released(t, lambdaConfig)
	prod := newCloud(t)
	p.write("../home/.aws/config", fmt.Sprintf(
		"[profile test]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = x\n[profile prod]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = x\n",
		c.URL(), c.Secret(), prod.URL(), prod.Secret()))
	for name := range p.env {
		if strings.HasPrefix(name, "AWS_") && name != "AWS_REGION" && name != "AWS_EC2_METADATA_DISABLED" {
			delete(p.env, name)
		}
	}
	p.write("fnwatch.yaml", "stages:\n  test: {aws: {profile: test}}\n  prod: {aws: {profile: prod}, functions: {api: {memory: 1024}}}\n"+liveConfig)
	p.run(0, "push", "--stage", "test")
	c.take()

	check(t, os.RemoveAll(p.path("api"))) // nothing is built
	p.expect(ui.Created, "promote", "--from", "test", "--stage", "prod")
	p.expect(ui.Unchanged, "promote", "--from", "test", "--stage", "prod")
	c.wrote()
	live := prod.function("api:live").Configuration
	equal(t, "zip", *live.CodeSha256, *c.function("api").Configuration.CodeSha256)
	equal(t, "memory", *live.MemorySize, 1024)
}

func TestAnImageFunctionIsRefusedWithTheReason(t *testing.T) {
	c, p := released(t, adopt)
	c.create("api", nil, func(in *lambda.CreateFunctionInput) {
		in.PackageType, in.Runtime, in.Handler = types.PackageTypeImage, "", nil
		in.Code = &types.FunctionCode{ImageUri: new(account + ".dkr.ecr.us-east-1.amazonaws.com/api:latest")}
	})
	contains(t, p.expect(ui.Failed, "push").Error, "container-image")
	c.wrote()
}

func TestAnAliasNeverMovesToAFailedSnapshotAndSavesPublishNone(t *testing.T) {
	c, p := released(t, adopt+"    check: none\n    release: {aliases: [live], on_save: true}\n")
	c.create("api", source("A"), func(in *lambda.CreateFunctionInput) {
		in.Runtime, in.SnapStart = "python3.12", &types.SnapStart{ApplyOn: types.SnapStartApplyOnPublishedVersions}
	})
	p.run(0, "push")
	s := p.dev()
	p.answer("B")
	contains(t, strings.Join(s.result(ui.Updated).Warnings, ""), "SnapStart")
	s.interrupt()

	c.failDeploys("init crashed")
	contains(t, p.expect(ui.Failed, "push").Error, "init crashed")
	contains(t, p.expect(ui.Failed, "push").Error, "version 2")
	equal(t, "live", c.aliases("api")["live"], "1")
}

func TestManagedInstancesServeWhatWasPushed(t *testing.T) {
	c, p := released(t, adopt+"    release: {aliases: [live]}\n")
	c.create("api", source("old"), func(in *lambda.CreateFunctionInput) {
		in.MemorySize = new(int32(2048))
		in.CapacityProviderConfig = &types.CapacityProviderConfig{LambdaManagedInstancesCapacityProviderConfig: &types.LambdaManagedInstancesCapacityProviderConfig{
			CapacityProviderArn: new("arn:aws:lambda:us-east-1:" + account + ":capacity-provider:pool"),
		}}
	})
	c.inject(refuseWrite(2))
	p.expect(ui.Failed, "push")
	p.expect(ui.Updated, "push")
	equal(t, "served", c.code("api:$LATEST.PUBLISHED"), source("A"))
	equal(t, "live", c.code("api:live"), source("A"))
	p.expect(ui.Unchanged, "push")
}

func TestLambdasOwnWeightIsWaitedOutRatherThanCalledACanary(t *testing.T) {
	c, p := released(t, liveConfig, "A")
	_, err := c.lambda.PutProvisionedConcurrencyConfig(t.Context(), &lambda.PutProvisionedConcurrencyConfigInput{FunctionName: new("api"), Qualifier: new("live"), ProvisionedConcurrentExecutions: new(int32(1))})
	check(t, err)
	c.publish("api", "B")
	release := c.hold()
	_, err = c.lambda.UpdateAlias(t.Context(), &lambda.UpdateAliasInput{FunctionName: new("api"), Name: new("live"), FunctionVersion: new("2")})
	check(t, err)
	equal(t, "Lambda's weight", c.alias("api", "live").RoutingConfig != nil, true)
	c.take()
	c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if c.count("lambda:ListAliases") == 3 {
			release()
		}
		return false
	})
	p.answer("C")
	p.clone().expect(ui.Updated, "push")
	equal(t, "live", c.aliases("api")["live"], "3")
}

func TestEveryRolledBackPackageStaysOutOfService(t *testing.T) {
	_, p := released(t, lambdaConfig, "A", "B", "C")
	p.run(0, "rollback", "api")
	p.run(0, "rollback", "api")
	p.expect(ui.Drifted, "push")
}

func TestPromoteStopsAtAnotherArchitecture(t *testing.T) {
	c, p := released(t, "stages: {dev: {functions: {api: {name: dev, architecture: arm64}}}, prod: {}}\n"+lambdaConfig)
	p.run(0, "push", "--stage", "dev")
	c.take()
	contains(t, p.expect(ui.Failed, "promote", "--from", "dev", "--stage", "prod").Error, "arm64", "x86_64")
	c.wrote()
}

func TestAChangeOfSettingsDoesNotBringBackCodeThatWasRolledBack(t *testing.T) {
	const release = "    release: {aliases: [live]}\n"
	c, p := released(t, lambdaConfig+release)
	p.expect(ui.Created, "push")
	p.answer("bad")
	p.expect(ui.Updated, "push")
	p.expect(ui.Updated, "rollback", "api")
	c.take()
	p.write("fnwatch.yaml", lambdaConfig+release+"    memory: 256\n")
	for _, checkout := range []*project{p, p.clone()} {
		contains(t, checkout.expect(ui.Drifted, "push").Reason, "live was moved back to version 1", "code of version 2")
	}
	c.wrote()
	p.expect(ui.Updated, "push", "--force")
	equal(t, "aliases", c.aliases("api"), map[string]string{"live": "3"})

	// Where only a setting was at fault, mending it is no way back.
	p.write("fnwatch.yaml", lambdaConfig+release+"    memory: 128\n")
	p.expect(ui.Updated, "push")
	p.expect(ui.Updated, "rollback", "api")
	p.write("fnwatch.yaml", lambdaConfig+release+"    memory: 512\n")
	p.expect(ui.Updated, "push")
}

func TestARollbackNeedsNoneOfTheFunctionsSecrets(t *testing.T) {
	c, p := released(t, lambdaConfig+"    env: {TOKEN: '${TOKEN}'}\n")
	p.env["TOKEN"] = "secret"
	p.expect(ui.Created, "push")
	p.answer("B")
	p.expect(ui.Updated, "push")
	delete(p.env, "TOKEN")
	contains(t, p.run(2, "push").stderr, "TOKEN")
	p.expect(ui.Updated, "rollback", "api")
	equal(t, "code", c.code("api"), source("A"))
	equal(t, "environment", c.function("api").Configuration.Environment.Variables, map[string]string{"TOKEN": "secret"})
}
