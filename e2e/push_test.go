package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

func TestAnEditShipsOnceAndAnotherCheckoutShipsNothing(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.expect(ui.Created, "push")
	c.wrote("CreateFunction")

	p.answer("B")
	pushed := p.expect(ui.Updated, "push")
	c.wrote("UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("B"))
	equal(t, "changes", pushed.Changes, []ui.Change{ui.ChangeCode})
	equal(t, "id", pushed.ID, "arn:aws:lambda:us-east-1:"+account+":function:api")
	equal(t, "versions", c.versions("api"), nil)
	equal(t, "zip hash", *c.function("api").Configuration.CodeSha256, p.expect(ui.Built, "build").ZipSHA256)

	check(t, os.Chtimes(p.path("api/index.js"), time.Time{}, time.Now().Add(time.Hour)))
	check(t, os.Chmod(p.path("api/index.js"), 0o777))
	p.expect(ui.Unchanged, "push")
	twin := p.clone()
	twin.env["TZ"] = "Pacific/Kiritimati"
	twin.expect(ui.Unchanged, "push")
	equal(t, "downloads", c.count("lambda:DownloadCode"), 0)
	c.wrote()
}

func TestASameSizeEditWithItsTimePutBackShips(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	old := time.Now().Add(-time.Hour)
	for _, answer := range []string{"A", "B"} {
		p.writeInPlace("api/index.js", handler(answer))
		check(t, os.Chtimes(p.path("api/index.js"), old, old))
		p.run(0, "push")
		equal(t, "code", c.code("api"), source(answer))
	}
}

func TestAReadyZipShipsWhenItsFilesChangeAndNotWhenItIsRezipped(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	p := c.project(files{"fnwatch.yaml": "functions: {api: {src: api.zip}}", "api.zip": string(zipOf(t, source("B")))})
	p.expect(ui.Updated, "push")
	c.wrote("UpdateFunctionCode")

	rezipped := source("B")
	rezipped["lib/"] = ""
	p.write("api.zip", string(zipOf(t, rezipped)))
	p.expect(ui.Unchanged, "push")
	p.clone().expect(ui.Unchanged, "push")
	c.wrote()

	p.write("api.zip", string(zipOf(t, source("C"))))
	p.expect(ui.Updated, "push")
	p.expect(ui.Updated, "rollback", "api")
	equal(t, "code after the zip was overwritten", c.code("api"), source("B"))
}

func TestTheSameFilesZippedByAnotherToolAreUnchanged(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	theirs := source("A")
	theirs["lib/util.js"], theirs["lib/.DS_Store"] = "//", "junk"
	c.create("api", theirs)
	p := c.project(api(adopt))
	p.write("api/lib/util.js", "//")
	p.expect(ui.Unchanged, "push")
	p.expect(ui.Unchanged, "push")
	equal(t, "downloads", c.count("lambda:DownloadCode"), 1)
	c.wrote()
}

func TestAOneWordEditUpdatesTheCodeAndNothingElse(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"), func(in *lambda.CreateFunctionInput) {
		in.Tags, in.MemorySize = map[string]string{"owner": "terraform"}, new(int32(512))
		in.Architectures = []types.Architecture{types.ArchitectureArm64}
	})
	_, err := c.lambda.AddPermission(t.Context(), &lambda.AddPermissionInput{FunctionName: new("api"), StatementId: new("s3"), Action: new("lambda:InvokeFunction"), Principal: new("s3.amazonaws.com")})
	check(t, err)
	_, err = c.lambda.CreateEventSourceMapping(t.Context(), &lambda.CreateEventSourceMappingInput{FunctionName: new("api"), EventSourceArn: new("arn:aws:sqs:us-east-1:" + account + ":orders")})
	check(t, err)
	p := c.project(api(adopt))
	p.answer("B")

	diff := p.run(3, "diff", "--patch", "--exit-code")
	contains(t, diff.stdout, "-"+handler("A")+"+"+handler("B"))
	c.wrote()
	contains(t, strings.Join(p.expect(ui.Updated, "push").Warnings, "\n"), "adopting")
	c.wrote("UpdateFunctionCode")
	p.run(0, "diff", "--exit-code")

	after := c.function("api")
	equal(t, "tags", after.Tags, map[string]string{"owner": "terraform"})
	equal(t, "memory", *after.Configuration.MemorySize, 512)
	equal(t, "architecture", after.Configuration.Architectures, []types.Architecture{types.ArchitectureArm64})
	policy, err := c.lambda.GetPolicy(t.Context(), &lambda.GetPolicyInput{FunctionName: new("api")})
	check(t, err)
	contains(t, *policy.Policy, "s3.amazonaws.com")
	mappings, err := c.lambda.ListEventSourceMappings(t.Context(), &lambda.ListEventSourceMappingsInput{FunctionName: new("api")})
	check(t, err)
	equal(t, "event sources", len(mappings.EventSourceMappings), 1)
}

func TestDiffSaysWhenOnlyLineEndingsDiffer(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	p := c.project(api(adopt))
	p.write("api/index.js", strings.ReplaceAll(handler("A"), "\n", "\r\n"))
	equal(t, "files", *p.expect(ui.Pending, "diff").Files, ui.Files{Changed: []string{"index.js"}, LineEndings: []string{"index.js"}})
	contains(t, p.run(0, "diff").stdout, "line endings")
}

func TestAnEmptyPackageIsRefusedBeforeAnyUpload(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{
		"everything ignored":          "    exclude: ['*']\n",
		"a build that writes nothing": "    build: {command: 'true', output: out}\n",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			c.project(api(lambdaConfig+keys)).expect(ui.Failed, "push")
			c.wrote()
		})
	}
}

func TestSomeoneElsesDeployStopsThePush(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.run(0, "push")
	c.upload("api", source("hotfix"))
	c.take()

	p.expect(ui.Drifted, "status") // looking must not make it ours
	p.run(4, "diff", "--exit-code")
	p.answer("B")
	contains(t, p.expect(ui.Drifted, "push").Reason, "someone else", "changing index.js", "--force")
	c.wrote()
	equal(t, "code", c.code("api"), source("hotfix"))

	p.expect(ui.Updated, "push", "--force")
	p.expect(ui.Updated, "restore", "api")
	equal(t, "restored code", c.code("api"), source("hotfix"))
	p.expect(ui.Drifted, "push")

	p.write("fnwatch.yaml", "on_drift: overwrite\n"+lambdaConfig)
	p.expect(ui.Updated, "push")
}

func TestADeployThatSlipsInBeforeTheUploadIsNotOverwritten(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.run(0, "push")
	c.inject(func(made call, _ http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		if made.write {
			c.inject(nil)
			c.upload("api", source("hotfix"))
		}
		return false
	})
	p.answer("B")
	p.expect(ui.Drifted, "push")
	equal(t, "code", c.code("api"), source("hotfix"))
}

func TestAnUpdateThatFailsLateIsSentAgain(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"A", "B", "C"} {
		t.Run("then "+next, func(t *testing.T) {
			c := newCloud(t)
			p := c.project(api(lambdaConfig))
			p.run(0, "push")
			c.failDeploys("no room in the subnet")
			p.answer("B")
			contains(t, p.expect(ui.Failed, "push").Error, "no room in the subnet")

			c.failDeploys("")
			p.answer(next)
			p.expect(ui.Updated, "push")
			equal(t, "code", c.code("api"), source(next))
			equal(t, "status", c.function("api").Configuration.LastUpdateStatus, types.LastUpdateStatusSuccessful)
		})
	}
}

func TestAnUploadByAKilledRunIsNotDrift(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.run(0, "push")
	p.answer("B")

	applied := make(chan struct{})
	c.inject(func(made call, _ http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if made.write {
			next.ServeHTTP(httptest.NewRecorder(), r)
			close(applied)
			<-r.Context().Done()
		}
		return made.write
	})
	push := p.command(t.Context(), "push")
	check(t, push.Start())
	<-applied
	check(t, push.Process.Kill())
	_ = push.Wait()
	c.inject(nil)

	p.answer("C")
	p.expect(ui.Updated, "push")
	equal(t, "code", c.code("api"), source("C"))
}

func TestAFirstPushThatWouldBreakTheFunctionStops(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"node_modules/left-pad/index.js", ".env"} {
		t.Run(lost, func(t *testing.T) {
			c := newCloud(t)
			theirs := source("A")
			theirs[lost] = "TOKEN=marker-in-the-file\n"
			c.create("api", theirs)
			p := c.project(api(adopt))
			equal(t, "removed", p.expect(ui.Drifted, "push").Files.Removed, []string{lost})
			c.wrote()
			if lost == ".env" {
				lacks(t, p.run(0, "diff", "--patch").String(), "marker-in-the-file")
			}
			p.expect(ui.Updated, "push", "--force")
		})
	}
}

func TestTheWrongAccountStopsBothCloudsBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api("aws: {account: 210987654321}\ngcp: {project: local, region: us-central1}\n" + lambdaConfig +
		"  other: {provider: gcp, src: api, runtime: nodejs22, handler: handler}\n"))
	for _, command := range []string{"push", "dev"} {
		var doc struct{ Error string }
		check(t, json.Unmarshal([]byte(p.run(2, command, "--json").stdout), &doc))
		contains(t, doc.Error, "210987654321", account)
	}
	c.wrote()
}

func TestAProtectedStageRefusesDevAndAsksBeforeAPush(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api("stages: {prod: {protected: true}}\n" + lambdaConfig))
	p.env["FNWATCH_STAGE"] = "prod"
	contains(t, p.run(2, "dev").stderr, "prod is protected")
	contains(t, p.run(2, "push").stderr, "--yes")
	p.expect(ui.Pending, "diff")
	c.wrote()
	first, _, _ := strings.Cut(p.run(0, "push", "--yes").stderr, "\n")
	contains(t, first, "prod", account)
}

func TestSecretsReachNoOutputAndNoStore(t *testing.T) {
	t.Parallel()
	const deployed, declared, signature = "marker-deployed", `marker-"declared"`, "marker-signature"
	c := newCloud(t)
	c.create("api", source("theirs"), func(in *lambda.CreateFunctionInput) {
		in.Environment = &types.Environment{Variables: map[string]string{"OLD": deployed}}
	})
	p := c.project(api(adopt + "    env: {NEW: '${TOKEN}'}\n"))
	p.env["TOKEN"] = declared
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if made.name == "lambda:DownloadCode" {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	broken := p.run(1, "push", "-v").String()
	lacks(t, broken, "?", c.URL()) // the signed URL

	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.write && refuse(w, 400, "InvalidParameterValueException",
			fmt.Sprintf("bad %s and %q, see https://bucket.example/zip?X-Amz-Signature=%s", deployed, declared, signature))
	})
	all := p.run(0, "diff", "--patch", "-v").String() + p.run(1, "push", "-v").String() + p.run(1, "push", "--json").String()
	contains(t, all, "env.NEW", "bad ****")
	c.inject(nil)
	all += p.run(0, "push", "-v").String() + p.run(0, "status", "-v").String() + p.run(0, "doctor").String()
	lacks(t, all+p.read(".fnwatch/state.db"), "marker-")
	equal(t, "env", c.function("api").Configuration.Environment.Variables, map[string]string{"OLD": deployed, "NEW": declared})
}

func TestOneFailureDoesNotStopTheOthersAndWinsOverDrift(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	p.run(0, "push")
	c.upload("api", source("hotfix"))
	c.create("fine", source("old"))
	p.write("fnwatch.yaml", lambdaConfig+"  fine: {src: api}\n  broken: {src: api}\n")
	results := p.results(1, "push")
	equal(t, "outcomes", []ui.Outcome{results[0].Outcome, results[1].Outcome, results[2].Outcome}, []ui.Outcome{ui.Drifted, ui.Failed, ui.Updated})
	contains(t, results[1].Error, "role", "needed to create broken")
}

func TestAZipTooLargeToSendGoesThroughTheBucket(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	noise := make([]byte, 51<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	p.write("api/model.bin", string(noise))
	contains(t, p.expect(ui.Failed, "push").Error, `"bucket:"`)
	c.wrote()

	p.write("fnwatch.yaml", "aws: {bucket: artifacts}\n"+lambdaConfig)
	p.expect(ui.Created, "push")
	c.wrote("s3:PutObject", "CreateFunction")
	equal(t, "zip hash", *c.function("api").Configuration.CodeSha256, p.expect(ui.Built, "build").ZipSHA256)
}

func TestANoOpPushReadsEachFunctionOnce(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	config := "defaults: {src: api, runtime: nodejs22.x, handler: index.handler, role: '" + role + "'}\nfunctions:\n"
	for i := range 20 {
		config += fmt.Sprintf("  f%d: {}\n", i)
	}
	p := c.project(api(config))
	p.run(0, "push")
	c.take()
	p.run(0, "push")
	equal(t, "reads", c.count("lambda:GetFunction"), 20)
	equal(t, "calls, with the account's", len(c.take()), 21)
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.write && c.count(made.name) <= 3 && refuse(w, 429, "TooManyRequestsException", "Rate exceeded")
	})
	c.project(api(lambdaConfig)).expect(ui.Created, "push")
}

func TestTheLocalCloudNeedsNoAccountAndOutlastsTheCommand(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api("aws: {account: 210987654321, profile: missing}\n"+adopt+"    code_only: true\n"))
	p.expect(ui.Created, "push", "--local")
	p.expect(ui.Unchanged, "push", "--local")
	p.answer("B")
	equal(t, "warnings", p.expect(ui.Updated, "push", "--local").Warnings, nil)
}

func TestMissingCredentialsGetTheLoginCommandButBuildNeedsNone(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"AWS_REGION": "eu-west-1"}, api(adopt))
	contains(t, p.expect(ui.Failed, "push").Error, "aws sso login")
	built := p.expect(ui.Built, "build", "--out", "dist", "--list")
	equal(t, "shipped", built.Shipped, []string{"index.js", "package.json"})
	equal(t, "zip", unzip(t, []byte(p.read("dist/api.zip"))), source("A"))
	contains(t, p.expect(ui.Failed, "build", "--out", "api/dist").Error, "inside what it builds")
}

func TestBadUsageExitsWithTwoAndStaysJSON(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api(adopt))
	for want, args := range map[string][]string{
		"unknown flag":    {"push", "--frce"},
		"unknown command": {"psh"},
		"api":             {"push", "apl"},
		"--tag is empty":  {"push", "--tag", ""},
		"needs a command": {"alias"},
		"nosh":            {"completion", "nosh"},
		"invoke FN":       {"invoke"},
		"keep":            {"prune"},
		"percentage":      {"alias", "set", "api", "live", "1", "--weight", "NaN"},
		"not JSON":        {"invoke", "api", "--data", "{id: 1}"},
		"--since":         {"logs", "--since", "yesterday"},
		"'*'":             {"rollback"},
		"other.yaml":      {"status", "-c", "other.yaml"},
	} {
		var doc struct{ Error string }
		check(t, json.Unmarshal([]byte(p.run(2, append(args, "--json")...).stdout), &doc))
		contains(t, doc.Error, want)
	}
}

func TestABootstrapForAnotherArchitectureThanTheFunctionsIsRefused(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", files{"bootstrap": "#!/bin/sh\n"}, func(in *lambda.CreateFunctionInput) {
		in.Runtime, in.Architectures = "provided.al2023", []types.Architecture{types.ArchitectureArm64}
	})
	const amd64Header = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x3e\x00"
	p := c.project(files{"fnwatch.yaml": adopt, "api/bootstrap": amd64Header + strings.Repeat("\x00", 64)})
	contains(t, p.expect(ui.Failed, "push").Error, "x86_64", "arm64")
	c.wrote()
}

func TestWhatACredentialProcessPrintsIsNeverShown(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"AWS_REGION": "eu-west-1"}, api(adopt))
	p.write("../home/.aws/config", "[default]\ncredential_process = echo Welcome SecretAccessKey marker-secret\n")
	out := p.run(1, "push", "-v").String()
	contains(t, out, "credential_process")
	lacks(t, out, "marker-secret")
}

func TestAProtectedStagesCredentialsDoNotReachItWithoutChoosingIt(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api("stages: {prod: {protected: true, aws: {account: '" + account + "'}}}\n" + lambdaConfig))
	contains(t, p.expect(ui.Failed, "push").Error, "protected stage prod")
	contains(t, p.start("dev").result(ui.Failed).Error, "protected stage prod")
	c.wrote()
	p.expect(ui.Created, "push", "--stage", "prod", "--yes")
}
