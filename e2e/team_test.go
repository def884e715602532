package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/ui"
)

// commits gives each commit a later time than the last, whichever test makes it.
var commits atomic.Int64

func (p *project) git(args ...string) string {
	p.t.Helper()
	command := p.tool(p.t.Context(), "git", args...)
	command.Env = append(command.Env, fmt.Sprint("GIT_COMMITTER_DATE=@", 1_700_000_000+commits.Add(1), " +0000"))
	out := capture(p.t, command)
	if out.code != 0 {
		p.t.Fatalf("git %s: %s", strings.Join(args, " "), out)
	}
	return strings.TrimSpace(out.stdout)
}

func (p *project) is(name string) *project {
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		p.env["GIT_"+role+"_NAME"], p.env["GIT_"+role+"_EMAIL"] = name, strings.ToLower(name)+"@example.com"
	}
	return p
}

// commit edits the handler and commits all, and returns the start of the commit's id.
func (p *project) commit(answer string) string {
	p.t.Helper()
	p.answer(answer)
	p.git("add", "-A")
	p.git("commit", "-q", "--allow-empty", "-m", "Answer "+answer)
	return p.git("rev-parse", "HEAD")[:8]
}

// checkout is name's clone of p.
func (p *project) checkout(name string, args ...string) *project {
	p.t.Helper()
	env := maps.Clone(p.env)
	delete(env, "HOME")
	other := newProject(p.t, env, nil).is(name)
	other.git(append(append([]string{"clone", "-q"}, args...), "file://"+p.dir, ".")...)
	return other
}

// runner is a fresh checkout in CI.
func (p *project) runner(args ...string) *project {
	p.t.Helper()
	ci := p.checkout("Runner", args...)
	ci.env["CI"] = "true"
	return ci
}

// team is the first checkout of a repository, which has pushed its first commit, A.
func team(t *testing.T, config string) (*cloud, *project) {
	t.Helper()
	t.Parallel()
	c := newCloud(t)
	first := c.project(api(config)).is("First")
	first.git("init", "-q", "-b", "main")
	first.commit("A")
	first.expect(ui.Created, "push")
	return c, first
}

func bothClouds(t *testing.T, keys string, test func(t *testing.T, c *cloud, first *project, hotfix func(files))) {
	t.Parallel()
	t.Run("Lambda", func(t *testing.T) {
		c, first := team(t, lambdaConfig+keys)
		test(t, c, first, func(content files) { c.upload("api", content) })
	})
	t.Run("Google", func(t *testing.T) {
		c, first := team(t, googleConfig(2)+keys)
		test(t, c, first, func(content files) { c.googleUpload(2, "api", content) })
	})
}

func TestPullingWhatAColleagueDeployedIsNoDriftAndAnOldJobIs(t *testing.T) {
	bothClouds(t, "", func(t *testing.T, c *cloud, first *project, _ func(files)) {
		second, old := first.checkout("Second"), first.runner()
		second.expect(ui.Unchanged, "push")
		b := first.commit("B")
		first.expect(ui.Updated, "push")

		second.answer("C")
		contains(t, second.expect(ui.Drifted, "push").Reason, "First <first@example.com>", b, "pull")
		contains(t, old.expect(ui.Drifted, "push").Reason, "no older than HEAD")
		old.git("fetch", "-q")
		contains(t, old.expect(ui.Drifted, "push").Reason, b, "newer")
		contains(t, second.run(0, "status").stdout, "deployed by", "First", "commit "+b)

		second.git("checkout", "-q", ".")
		second.git("pull", "-q")
		second.answer("C")
		equal(t, "warnings", second.expect(ui.Updated, "push").Warnings, nil)

		first.commit("D")
		contains(t, first.runner().expect(ui.Drifted, "push").Reason, "Second", "uncommitted")
		first.expect(ui.Updated, "push", "--force")
		first.commit("E")
		shallow := first.runner("--depth=1")
		contains(t, strings.Join(shallow.expect(ui.Updated, "push").Warnings, "\n"), "going by time")
		c.take()
		first.runner().expect(ui.Unchanged, "push")
		for _, made := range c.take() {
			equal(t, made.name+" writes", made.write, false)
		}
	})
}

func TestARunnerStopsAtAHotfixAndAtCodeThatWasRolledBack(t *testing.T) {
	bothClouds(t, "    release: {publish: true}\n", func(t *testing.T, _ *cloud, first *project, hotfix func(files)) {
		first.commit("bad")
		first.expect(ui.Updated, "push")
		first.runner().expect(ui.Updated, "rollback", "api")
		// Lambda has the old code again. Google has only sent its traffic back, and keeps it there.
		if again := first.runner().try("push"); again.code == 0 {
			contains(t, again.String(), "unchanged", "serves 0%")
		} else {
			contains(t, again.String(), "drifted", "took out of service")
		}
		first.commit("mended")
		equal(t, "warnings", first.runner().expect(ui.Updated, "push").Warnings, nil)

		var told []string
		for _, d := range first.expect(ui.Unchanged, "history", "api").History {
			told = append(told, d.Subject)
		}
		equal(t, "newest subject", told[0], "Answer mended")
		contains(t, strings.Join(told, ","), "Answer bad,Answer A")

		hotfix(source("hotfix"))
		first.commit("next")
		contains(t, first.runner().expect(ui.Drifted, "push").Reason, "not what fnwatch last deployed", "changing index.js")
	})
}

func TestAColleaguesSaveStopsACheckoutAndOnlyWarnsARunner(t *testing.T) {
	bothClouds(t, "", func(t *testing.T, _ *cloud, first *project, _ func(files)) {
		second := first.checkout("Second")
		s := second.dev()
		second.answer("trying")
		s.result(ui.Updated)
		s.interrupt()
		first.commit("B")
		contains(t, first.expect(ui.Drifted, "push").Reason, "Second", "a save from dev")
		contains(t, strings.Join(first.runner().expect(ui.Updated, "push").Warnings, "\n"), "Second", "a save from dev")
	})
}

func TestASaveIsAnsweredBeforeItIsRecordedAndNeverLooksLikeAHotfix(t *testing.T) {
	c, first := team(t, lambdaConfig)
	s := first.dev()
	first.answer("B")
	s.result(ui.Updated)
	eventually(t, "the save is recorded", func() bool { return c.function("api").Tags["fnwatch-r-next-deploy"] == "" })
	c.inject(func(made call, _ http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if made.name == "lambda:TagResource" {
			go func() { _ = r.Body.Close() }()
			<-t.Context().Done()
		}
		return made.name == "lambda:TagResource"
	})
	first.answer("C")
	s.result(ui.Updated)
	s.interrupt()
	c.inject(nil)

	runner := first.runner()
	runner.expect(ui.Pending, "diff")
	c.upload("api", source("hotfix"))
	runner.expect(ui.Drifted, "push")
}

func TestAPushThatDiesBeforeItsSecondWriteIsNoHotfix(t *testing.T) {
	c, first := team(t, lambdaConfig+"    env: {TABLE: one}\n")
	first.write("fnwatch.yaml", lambdaConfig+"    env: {TABLE: two}\n    memory: 256\n")
	first.commit("B")
	c.take()
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.name == "lambda:TagResource" && c.count("lambda:UpdateFunctionCode") > 0 && refuse(w, 400, "InvalidParameterValueException", "cut off")
	})
	first.expect(ui.Failed, "push")
	c.inject(nil)
	first.write("fnwatch.yaml", lambdaConfig+"    env: {TABLE: three}\n    memory: 512\n")
	first.commit("C")
	first.runner().expect(ui.Updated, "push")
}

func (c *cloud) configure(input lambda.UpdateFunctionConfigurationInput) {
	c.t.Helper()
	input.FunctionName = new("api")
	_, err := c.lambda.UpdateFunctionConfiguration(c.t.Context(), &input)
	check(c.t, err)
}

func TestAHotfixToADeclaredSettingIsDriftUntilTheConfigAgrees(t *testing.T) {
	const secret = "s3cr3t-t0k3n"
	config := func(memory int, token string) string {
		return fmt.Sprintf("%s    memory: %d\n    env: {TOKEN: %s}\n", lambdaConfig, memory, token)
	}
	c, first := team(t, config(128, secret))
	first.write("fnwatch.yaml", config(256, "rotated"))
	first.commit("A")
	first.runner().expect(ui.Updated, "push")
	lacks(t, fmt.Sprint(c.function("api").Tags), secret, "rotated", "TOKEN")

	c.configure(lambda.UpdateFunctionConfigurationInput{MemorySize: new(int32(1024))})
	contains(t, first.runner().expect(ui.Drifted, "push").Reason, "changed memory")
	first.write("fnwatch.yaml", config(1024, "rotated"))
	first.commit("B")
	first.runner().expect(ui.Updated, "push")

	c.configure(lambda.UpdateFunctionConfigurationInput{Environment: &types.Environment{Variables: map[string]string{"TOKEN": "by hand"}}})
	contains(t, first.runner().expect(ui.Drifted, "push").Reason, "env.TOKEN")
}

func TestAnAdoptedFunctionGetsNoTagsUnasked(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.create("api", source("theirs"))
	p := c.project(api(adopt + "    memory: 256\n"))
	p.env["CI"] = "true"
	contains(t, strings.Join(p.expect(ui.Updated, "push").Warnings, "\n"), "nothing protects a hotfix")
	equal(t, "tags", len(c.function("api").Tags), 0)
	c.configure(lambda.UpdateFunctionConfigurationInput{MemorySize: new(int32(1024))})
	contains(t, p.expect(ui.Drifted, "push").Reason, "changed memory")

	p.write("fnwatch.yaml", adopt+"    record: always\n")
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.name == "lambda:TagResource" && refuse(w, 403, "AccessDeniedException", "not authorized to perform: lambda:TagResource")
	})
	p.answer("B")
	equal(t, "warnings", len(p.expect(ui.Updated, "push").Warnings), 1)
	c.inject(nil)
	p.answer("C")
	equal(t, "kind", p.expect(ui.Updated, "push").Record.Kind, "push")
}

func TestARollbackFromAFreshCheckoutLeavesNothingOfOursOnTheBadVersion(t *testing.T) {
	bothClouds(t, "    release: {aliases: [live]}\n", func(t *testing.T, _ *cloud, first *project, _ func(files)) {
		good := first.expect(ui.Unchanged, "status").Version
		first.commit("bad")
		bad := first.expect(ui.Updated, "push").Version
		first.run(0, "alias", "set", "api", "preview", bad)

		back := first.runner().expect(ui.Updated, "rollback", "api")
		for name, alias := range back.Aliases {
			equal(t, name+" is back", alias.Targets[0].Version == good, name != "preview")
		}
		contains(t, strings.Join(back.Warnings, "\n"), "preview still reaches")
		first.runner().expect(ui.Unchanged, "push")
		equal(t, "newest in the history", first.runner().expect(ui.Unchanged, "history", "api").History[0].Kind, "rollback")

		first.commit("mended")
		mended := first.runner().expect(ui.Updated, "push")
		for name, alias := range mended.Aliases {
			equal(t, name+" has moved on", alias.Targets[0].Version == mended.Version, name != "preview")
		}
	})
}

func TestASandboxIsACopyOfOnesOwn(t *testing.T) {
	bothClouds(t, "    release: {aliases: [live]}\n", func(t *testing.T, _ *cloud, first *project, _ func(files)) {
		first.answer("mine")
		made := first.expect(ui.Created, "push", "--sandbox", "carol")
		equal(t, "name and aliases", []any{made.Name, len(made.Aliases)}, []any{"api-sbx-carol", 0})
		first.expect(ui.Unchanged, "diff", "--sandbox", "carol")
		first.expect(ui.Pending, "diff")
		contains(t, first.run(0, "sandbox", "list").stdout, "carol", "api-sbx-carol", "First")
		first.expect(ui.Updated, "sandbox", "rm", "carol")
		first.expect(ui.Unchanged, "sandbox", "rm", "carol")
		first.expect(ui.Pending, "status")

		contains(t, first.run(0, "diff", "--stage", "carol").stderr, "--sandbox carol")
		contains(t, first.run(2, "push", "--sandbox", "Carol!").stderr, "cannot name a sandbox")
		config, err := os.ReadFile(first.path("fnwatch.yaml"))
		check(t, err)
		first.write("fnwatch.yaml", "protected: true\n"+string(config))
		contains(t, first.run(2, "push", "--sandbox", "carol", "--yes").stderr, "protected")
	})
}

// The first release read a Lambda function twice, and one of generation 2 once or, with no store, five times.
func TestAPushWithNothingToDoCostsAtMostOneReadMoreThanWithoutARecord(t *testing.T) {
	t.Parallel()
	for on, most := range map[platform][2]int{onLambda: {2, 2}, onGen2: {2, 6}} {
		t.Run(on.String(), func(t *testing.T) {
			c, first := team(t, on.config())
			for i, p := range []*project{first, first.runner()} {
				c.take()
				p.expect(ui.Unchanged, "push")
				if calls := c.take(); len(calls) > most[i] || slices.ContainsFunc(calls, func(made call) bool { return made.write }) {
					t.Errorf("want at most %d reads, got %v", most[i], calls)
				}
			}
		})
	}
}
