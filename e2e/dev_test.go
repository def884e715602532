package e2e_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// watching is a project under dev, whose first pass has created its function.
func watching(t *testing.T, content files, args ...string) (*cloud, *project, *session) {
	t.Helper()
	t.Parallel()
	c := newCloud(t)
	p := c.project(content)
	s := p.dev(args...)
	c.wrote("CreateFunction")
	return c, p, s
}

// slowSaves leaves room, on a loaded machine, for the steps of one save.
var slowSaves = strings.Replace(lambdaConfig, "20ms", "500ms", 1)

func TestASaveShipsAndATouchDoesNot(t *testing.T) {
	for _, mode := range []string{"--plain", "--poll"} {
		t.Run(mode, func(t *testing.T) {
			c, p, s := watching(t, api(slowSaves), mode)
			p.writeInPlace("api/index.js", handler("B"))
			pushed := s.result(ui.Updated)
			c.wrote("UpdateFunctionCode")
			equal(t, "digest", pushed.Digest, p.expect(ui.Unchanged, "status").Digest) // and other commands work meanwhile

			p.writeInPlace("api/index.js", handler("B"))
			s.result(ui.Unchanged)
			c.wrote()
			equal(t, "exit code", s.interrupt(), 130)
		})
	}
}

func TestAnEditorsSaveIsOnePushAndItsGapNeverShips(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	p.writeInPlace("api/index.js.tmp123", handler("B"))
	check(t, os.Rename(p.path("api/index.js.tmp123"), p.path("api/index.js")))
	s.result(ui.Updated)
	c.wrote("UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("B"))

	check(t, os.Rename(p.path("api/index.js"), p.path("index.js.bak")))
	p.writeInPlace("api/index.js", handler("C"))
	s.result(ui.Updated)
	c.wrote("UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("C"))

	check(t, os.Rename(p.path("fnwatch.yaml"), p.path("fnwatch.yaml~")))
	p.writeInPlace("fnwatch.yaml", slowSaves+"    memory: 512\n")
	s.result(ui.Updated)
	c.wrote("UpdateFunctionConfiguration")
	lacks(t, s.output(), `"problem"`)
}

func TestScratchFilesAndBytecodeCauseNoPush(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	for _, name := range []string{"4913", ".index.js.swp", "index.js~", "index.js___jb_tmp___", ".DS_Store", "__pycache__/app.cpython-312.pyc"} {
		p.writeInPlace("api/"+name, "scratch")
	}
	p.answer("B")
	s.result(ui.Updated)
	c.wrote("UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("B"))
	lacks(t, s.output(), "4913", "pycache")
}

func TestFoldersThatAppearAtOnceShipWhole(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	p.write("outside/deep/one.js", "1")
	check(t, os.Rename(p.path("outside"), p.path("api/moved")))
	p.writeInPlace("api/a/b/c/two.js", "2")
	s.result(ui.Updated)
	want := source("A")
	want["moved/deep/one.js"], want["a/b/c/two.js"] = "1", "2"
	equal(t, "code", c.code("api"), want)

	p.writeInPlace("api/moved/deep/one.js", "one")
	s.result(ui.Updated)
	equal(t, "an edit in the moved folder", c.code("api")["moved/deep/one.js"], "one")
}

func TestEditingALinkedLibraryPushes(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	p.write("libs/shared/util.js", "1")
	check(t, os.Symlink("../libs/shared", p.path("api/shared")))
	s.result(ui.Updated)
	p.writeInPlace("libs/shared/util.js", "2")
	s.result(ui.Updated)
	equal(t, "the library", c.code("api")["shared/util.js"], "2")
}

func TestABranchSwitchIsOnePushOfTheFinalTree(t *testing.T) {
	content := api(lambdaConfig)
	content[".git/HEAD"] = "ref: refs/heads/main\n"
	c, p, s := watching(t, content)
	p.write(".git/index.lock", "")
	p.answer("half way")
	contains(t, s.await("the wait", func(e event) bool { return e.Problem != "" }).Problem, "git")
	const changed = 20_000
	for i := range changed {
		p.writeInPlace(fmt.Sprintf("api/d%d/%d.js", i%20, i), "")
	}
	p.answer("B")
	c.wrote()

	check(t, os.Remove(p.path(".git/index.lock")))
	s.result(ui.Updated)
	c.wrote("UpdateFunctionCode")
	code := c.code("api")
	equal(t, "files", len(code), changed+2)
	equal(t, "handler", code["index.js"], handler("B"))
}

func TestSavesDuringADeployCollapseIntoOneMore(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	release := c.hold()
	p.answer("B")
	s.await("the upload", func(e event) bool { return e.Stage == "update" })
	for _, answer := range []string{"C", "D", "E"} {
		p.answer(answer)
	}
	release()
	s.result(ui.Updated)
	s.result(ui.Updated)
	c.wrote("UpdateFunctionCode", "UpdateFunctionCode")
	equal(t, "code", c.code("api"), source("E"))
}

func TestAConflictIsWaitedOutAndTheLastSaveLands(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig))
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.write && refuse(w, 409, "ResourceConflictException", "An update is in progress for resource")
	})
	for i, answer := range []string{"B", "C", "D"} {
		p.answer(answer)
		eventually(t, "the upload is refused", func() bool { return c.count("lambda:UpdateFunctionCode") > i })
	}
	c.inject(nil)
	last := p.expect(ui.Built, "build").Digest
	s.await("the last save", func(e event) bool { return e.Outcome == ui.Updated && e.Digest == last })
	equal(t, "code", c.code("api"), source("D"))
}

func TestASyntaxErrorShipsNothingAndTheNextGoodSaveDoes(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig+"    build: node\n"))
	p.write("api/index.js", "\nexports.handler = (;\n")
	contains(t, s.result(ui.Failed).Error, "index.js:2")
	c.wrote()
	p.answer("mended")
	s.result(ui.Updated)
	contains(t, c.code("api")["index.js"], "mended")
}

func TestAnImportOutsideTheSourceIsWatched(t *testing.T) {
	c, p, s := watching(t, api(slowSaves+"    build: node\n"))
	p.write("libs/word.js", `exports.word = "one";`)
	p.write("api/index.js", `exports.handler = async () => require("../libs/word.js").word;`)
	s.result(ui.Updated)
	p.writeInPlace("libs/word.js", `exports.word = "two";`)
	s.result(ui.Updated)
	contains(t, c.code("api")["index.js"], `"two"`)
}

func TestABrokenConfigKeepsTheLastGoodOne(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig))
	p.write("fnwatch.yaml", lambdaConfig+"    memroy: 512\n")
	s.await("the error", func(e event) bool { return strings.Contains(e.Problem, "memory") })
	p.answer("B")
	s.result(ui.Updated)
	equal(t, "code", c.code("api"), source("B"))

	c.create("second", source("old"))
	p.write("fnwatch.yaml", lambdaConfig+"  second: {src: api}\n")
	s.await("recovery", func(e event) bool { return e.Event == "session" && e.Problem == "" })
	equal(t, "function", s.result(ui.Updated).Function, "second")
}

func TestAConfigThatBecomesProtectedStopsThePushes(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig))
	p.write("fnwatch.yaml", "protected: true\n"+lambdaConfig)
	s.await("the refusal", func(e event) bool { return strings.Contains(e.Problem, "protected") })
	p.answer("B")
	s.await("the look", func(e event) bool { return e.Outcome == ui.Pending })
	c.wrote()
	p.write("fnwatch.yaml", lambdaConfig)
	s.result(ui.Updated)
}

func TestAPermanentFailureIsRetriedOnlyAfterAnEdit(t *testing.T) {
	c, p, s := watching(t, api(slowSaves))
	c.failDeploys("no room in the subnet")
	p.answer("B")
	s.result(ui.Failed)
	c.failDeploys("")
	p.answer("B")
	s.result(ui.Failed)
	c.wrote("UpdateFunctionCode")
	p.answer("C")
	s.result(ui.Updated)
}

func TestDevRecoversByItselfFromAnOutage(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig))
	c.inject(func(_ call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return refuse(w, 503, "ServiceException", "come back later")
	})
	p.answer("B")
	contains(t, s.result(ui.Failed).Error, "come back later")
	c.inject(nil)
	s.result(ui.Updated)
	equal(t, "code", c.code("api"), source("B"))
}

// useCredentialsFile moves a project from the environment's keys to a file's.
func useCredentialsFile(p *project, key, token string) {
	p.write("../home/.aws/credentials", "[default]\naws_access_key_id = "+key+"\naws_secret_access_key = x\naws_session_token = "+token+"\n")
	delete(p.env, "AWS_ACCESS_KEY_ID")
	delete(p.env, "AWS_SECRET_ACCESS_KEY")
	delete(p.env, "AWS_SHARED_CREDENTIALS_FILE")
}

func TestExpiredCredentialsAreHintedOnceAndPickedUpWhenRenewed(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	useCredentialsFile(p, c.Secret(), "old")
	s := p.dev()
	c.inject(func(_ call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if r.Header.Get("X-Amz-Security-Token") != "old" {
			return false
		} else if r.URL.Path != "/" {
			return refuse(w, 403, "ExpiredTokenException", "The security token is expired")
		}
		http.Error(w, "<ErrorResponse><Error><Code>ExpiredToken</Code><Message>expired</Message></Error></ErrorResponse>", http.StatusForbidden)
		return true
	})
	for _, answer := range []string{"B", "C"} {
		p.answer(answer)
		s.result(ui.Failed)
	}
	useCredentialsFile(p, c.Secret(), "renewed")
	s.result(ui.Updated)
	equal(t, "code", c.code("api"), source("C"))
	equal(t, "hints", strings.Count(s.output(), "aws sso login"), 1)
}

func TestCredentialsOfAnotherAccountAreRefusedMidWatch(t *testing.T) {
	for name, pin := range map[string]string{"pinned": "aws: {account: '" + account + "'}\n", "not pinned": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			p := c.project(api(pin + lambdaConfig))
			useCredentialsFile(p, c.Secret(), "t")
			s := p.dev()
			c.take()
			c.inject(func(made call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
				if made.name != "sts:GetCallerIdentity" || !strings.Contains(r.Header.Get("Authorization"), "PRODUCTION") {
					return false
				}
				fmt.Fprint(w, "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>210987654321</Account></GetCallerIdentityResult></GetCallerIdentityResponse>")
				return true
			})
			useCredentialsFile(p, "PRODUCTION", "t")
			p.answer("B")
			contains(t, s.result(ui.Failed).Error, "210987654321")
			c.wrote()
			useCredentialsFile(p, c.Secret(), "t")
			s.result(ui.Updated)
		})
	}
}

func TestASaveCallsTheCloudForThatFunctionAlone(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("other", source("A"))
	p := c.project(api(lambdaConfig + "  other: {src: other}\n"))
	p.write("other/index.js", handler("other"))
	s := p.dev()
	c.take()
	p.answer("B")
	s.result(ui.Updated)
	for _, made := range c.take() {
		// The record is written after the result, to a path that holds the ARN.
		contains(t, strings.Replace(made.path, ":function:", "/functions/", 1), "/functions/api")
	}
}

func TestABuildThatRewritesItsLockfileUnchangedSettles(t *testing.T) {
	content := api(slowSaves + "    build: {command: 'echo pinned > deps.lock; mkdir -p out; cp index.js out/; echo >> ../runs', output: out}\n")
	content["api/deps.lock"] = "pinned\n"
	_, p, s := watching(t, content)
	s.result(ui.Unchanged) // it runs once more, in case that write was an edit undone
	s.result(ui.Unchanged)
	equal(t, "runs", len(p.read("runs")), 2)
}

// The command is slow enough for its own write to overtake it.
func TestABuildThatStampsItsOwnSourceIsPaused(t *testing.T) {
	_, p, s := watching(t, api(lambdaConfig+"    build: {command: 'echo x >> stamp.txt; sleep 0.2; mkdir -p out; cp index.js stamp.txt out/', output: out}\n"))
	contains(t, s.result(ui.Failed).Error, "paused", "api/stamp.txt")
	p.answer("B")
	s.result(ui.Failed)
	if runs := strings.Count(p.read("api/stamp.txt"), "x"); runs > 10 {
		t.Fatalf("the build ran %d times", runs)
	}
}

func TestANewerSaveCancelsASlowBuild(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig+
		"    build: {command: 'if grep -q slow index.js; then : > ../started; sleep 600; fi; mkdir -p out; cp index.js out/', output: out}\n"))
	p.answer("slow")
	eventually(t, "the build has started", func() bool { _, err := os.Stat(p.path("started")); return err == nil })
	p.answer("quick")
	s.result(ui.Updated)
	equal(t, "code", c.code("api"), files{"index.js": handler("quick")})
}

func TestStatusWatchShowsSavesAndNeverPushes(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("A"))
	p := c.project(api("protected: true\n" + lambdaConfig))
	s := p.start("status", "--watch")
	s.await("in sync", func(e event) bool { return e.Outcome == ui.Unchanged })
	p.answer("B")
	s.await("pending", func(e event) bool { return e.Outcome == ui.Pending })
	c.wrote()
}

func TestDevNeverMovesOnToTheConfigOfAFolderAbove(t *testing.T) {
	content := api(lambdaConfig)
	content["../fnwatch.yaml"] = strings.Replace(lambdaConfig, "api:\n    src: api", "parent:\n    src: project/api", 1)
	c, p, s := watching(t, content)
	check(t, os.Remove(p.path("fnwatch.yaml")))
	s.await("the error", func(e event) bool { return strings.Contains(e.Problem, "fnwatch.yaml") })
	c.wrote()
}

func TestAPushThatHadToWaitShipsTheNewestSave(t *testing.T) {
	c, p, s := watching(t, api(lambdaConfig))
	release := c.hold()
	p.answer("B")
	s.await("the upload", func(e event) bool { return e.Stage == "update" })
	push, said := p.command(t.Context(), "push"), &session{}
	push.Stderr = said
	check(t, push.Start())
	eventually(t, "the push has built, and waits", func() bool { return strings.Contains(said.output(), "waiting for another") })
	p.answer("C")
	release()
	check(t, push.Wait())
	equal(t, "code", c.code("api"), source("C"))
}

func TestTwoCommandsInOneFolderDoNotSetEachOtherOff(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	config := "defaults: {src: api, runtime: nodejs22.x, handler: index.handler, role: '" + role + "'}\nfunctions:\n"
	for _, name := range []string{"a", "b"} {
		config += fmt.Sprintf("  %s: {build: {command: 'mkdir -p dist/%[1]s; cp index.js dist/%[1]s; echo >> ../runs', output: dist/%[1]s}}\n", name)
	}
	content := api(config)
	content["api/dist/.gitkeep"] = ""
	p := c.project(content)
	s := p.dev()
	p.answer("B")
	s.result(ui.Updated)
	s.result(ui.Updated)
	equal(t, "runs", len(p.read("runs")), 4)
	lacks(t, s.output(), "api/dist")
}

func TestDevsOwnLogInTheSourceIsLeftOut(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(lambdaConfig))
	log, err := os.Create(p.path("api/dev.log"))
	check(t, err)
	defer log.Close()
	dev := p.command(t.Context(), "dev")
	dev.Stdout, dev.Stderr = log, log
	check(t, dev.Start())
	t.Cleanup(func() { _ = dev.Wait() })
	eventually(t, "dev has noticed", func() bool {
		said := p.read("api/dev.log")
		return strings.Contains(said, "leaving out") && strings.Contains(said, "ready")
	})
	p.answer("B")
	eventually(t, "the save ships without it", func() bool { return maps.Equal(c.code("api"), source("B")) })
}

func TestDevSaysOnceWhatADependencyLayerWouldSave(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 3<<19)
	rand.Read(noise)
	content := api(lambdaConfig)
	content["api/node_modules/big/data.bin"] = string(noise)
	p := newCloud(t).project(content)
	s := p.dev()
	for i, times := range []int{0, 1, 1, 1} {
		p.answer(fmt.Sprint("save ", i))
		s.result(ui.Updated)
		equal(t, "times said", strings.Count(s.output(), "instead of 1.5 MiB"), times)
	}
}

func TestAFailingBuildThatRewritesItsLockfileSettlesToo(t *testing.T) {
	t.Parallel()
	content := api(slowSaves + "    build: {command: 'echo pinned > deps.lock; echo >> ../runs; exit 1', output: out}\n")
	content["api/deps.lock"] = "pinned\n"
	p := newCloud(t).project(content)
	s := p.start("dev")
	for range 3 {
		s.result(ui.Failed)
	}
	equal(t, "runs", len(p.read("runs")), 2)
}
