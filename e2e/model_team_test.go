package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/deployer"
	clouds "github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

var teamSchedules = flag.Uint64("teams", 24, "how many schedules TestModelOfATeam runs")

// revision is a commit of the team's repository. Its config comes from outside git.
type revision struct {
	parent       int
	answer, mode string
	timeout      int
}

// The repository has a main line, and a branch from its third commit. The answer
// "bad" fails its checks.
var revisions = []revision{
	{-1, "0", "a", 10}, {0, "1", "a", 10}, {1, "2", "b", 10}, {2, "2", "b", 20}, {3, "bad", "b", 20},
	{4, "1", "c", 30}, {5, "6", "c", 30}, {2, "7", "d", 10}, {7, "8", "d", 40},
}

func buildsOn(commit, base int) bool {
	return commit == base || (commit > 0 && buildsOn(revisions[commit].parent, base))
}

// repository is that history in real git, which every checkout borrows its objects from.
type repository struct {
	*project
	ids, indexes []string
	answers      gitAnswers
}

func newRepository(t *testing.T) *repository {
	r := &repository{project: newProject(t, nil, api("")).is("Author")}
	r.git("init", "-q")
	r.write(".gitignore", "fnwatch.yaml\n")
	for _, commit := range revisions {
		if commit.parent >= 0 {
			r.git("checkout", "-q", "--detach", r.ids[commit.parent])
		}
		r.commit(commit.answer)
		r.ids, r.indexes = append(r.ids, r.git("rev-parse", "HEAD")), append(r.indexes, r.read(".git/index"))
	}
	return r
}

// TestModelOfATeam plays seeded schedules of two people and a runner that is always
// fresh, among hotfixes, an older fnwatch, and pushes that are cut off at any write.
func TestModelOfATeam(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	playSeeds(t, *teamSchedules, func(t *testing.T, seed uint64, counts *tally) { playTeam(t, repo, seed, counts) })
}

// member is a checkout.
type member struct {
	*project
	name   string
	commit int
	// edit is the handler's answer if it differs from the commit's.
	edit string
}

// teamModel is one schedule. What it knows of the cloud comes from its own client.
type teamModel struct {
	*cloud
	repo     *repository
	dice     *rand.Rand
	counts   *tally
	on       platform
	gated    bool
	log      []string
	hotfixes int

	seen sighting
	// origins are those whom the deployed code and settings may be from. There are
	// several after a push that was cut off.
	origins []origin
	// hotfixed lists what someone has changed by hand, and no forced push has since.
	hotfixed map[string]bool
	// unrecorded is set from anyone else's write until a push has recorded itself, and
	// unsealed from a push that was cut off.
	unrecorded, unsealed bool
	// rolledBack is set once any code may have been taken out of service.
	rolledBack bool
	// code holds the digest that each version was made with.
	code map[string]string
}

type origin struct {
	by     string
	commit int
	dirty  bool
}

func playTeam(t *testing.T, repo *repository, seed uint64, counts *tally) {
	m := &teamModel{
		cloud: newCloud(t), repo: repo, dice: rand.New(rand.NewPCG(seed, 3)), counts: counts,
		on: []platform{onLambda, onGen2}[seed%2], hotfixed: map[string]bool{}, code: map[string]string{},
	}
	m.gated = m.dice.IntN(2) == 0
	defer func() {
		if t.Failed() {
			t.Logf("to repeat: go test ./e2e -run TestModelOfATeam -teams 1 -seed %d\n%v, gated: %t\n%s", seed, m.on, m.gated, strings.Join(m.log, "\n"))
		}
	}()
	people := []*member{m.join("first", 0), m.join("second", 0)}
	m.run(people[0], plan.Push{}, false)
	for range 4 + m.dice.IntN(6) {
		who, commit := pick(m.dice, people...), m.dice.IntN(len(revisions))
		// Most moves go forward from what is deployed, as a team's do.
		for base := m.origins[0].commit; m.dice.IntN(4) > 0 && !buildsOn(commit, base); {
			commit = m.dice.IntN(len(revisions))
		}
		cutOff := m.dice.IntN(4) == 0
		switch roll := m.dice.IntN(20); {
		case roll < 6:
			m.run(m.join("runner", commit), plan.Push{}, cutOff)
		case roll < 12:
			m.checkOut(who, commit, pick(m.dice, "", "", "", fmt.Sprint("edit", len(m.log))))
			m.run(who, pick[plan.Goal](m.dice, plan.Push{}, plan.Push{}, plan.Save{}), cutOff)
		case roll < 14:
			m.run(who, plan.Push{Force: true}, false)
		case roll < 15:
			m.run(m.join("runner", commit), plan.RollBack{}, cutOff)
		case roll < 16:
			m.run(m.join("old release", commit), plan.Push{Force: true}, false)
		default:
			m.hotfix(pick(m.dice, "code", "code", "timeout", "mode"))
		}
		if t.Failed() {
			return
		}
	}
}

func (m *teamModel) join(name string, commit int) *member {
	who := &member{project: newProject(m.t, nil, files{
		".git/config": fmt.Sprintf("[user]\nname = %s\nemail = team@example.com\n", name), ".git/refs/heads/.keep": "",
		".git/objects/info/alternates": m.repo.path(".git/objects"), ".gitignore": m.repo.read(".gitignore"), "api/package.json": "{}\n",
	}), name: name}
	m.checkOut(who, commit, "")
	return who
}

// checkOut does what git would, without the cost of a process.
func (m *teamModel) checkOut(who *member, commit int, edit string) {
	r := revisions[commit]
	who.commit, who.edit = commit, edit
	who.write(".git/HEAD", m.repo.ids[commit]+"\n")
	who.write(".git/index", m.repo.indexes[commit])
	if who.answer(r.answer); edit != "" {
		who.answer(edit)
	}
	release := "    release: {publish: true}\n"
	if m.gated {
		release = "    release: {aliases: [live], checks: [{http: /}], canary: {hold: 0s}}\n"
	}
	who.write("fnwatch.yaml", m.on.config()+fmt.Sprintf("    timeout: %d\n    env: {MODE: %s}\n", r.timeout, r.mode)+release)
}

func (m *teamModel) hotfix(what string) {
	m.hotfixes++
	m.log = append(m.log, "a hotfix of "+what)
	m.counts.add("hotfixes of " + what)
	value := fmt.Sprint("hotfix", m.hotfixes)
	switch google := m.on != onLambda; {
	case what == "code" && google:
		m.googleUpload(2, "api", source(value))
	case what == "code":
		m.upload("api", source(value))
	case what == "timeout" && google:
		m.fetch(http.MethodPatch, m.googleURL(2, "api")+"?updateMask=service_config.timeout_seconds", fmt.Sprintf(`{"serviceConfig": {"timeoutSeconds": %d}}`, 100+m.hotfixes))
	case what == "timeout":
		m.configure(lambda.UpdateFunctionConfigurationInput{Timeout: new(int32(100 + m.hotfixes))})
	case google:
		m.fetch(http.MethodPatch, m.googleURL(2, "api")+"?updateMask=service_config.environment_variables", fmt.Sprintf(`{"serviceConfig": {"environmentVariables": {"MODE": %q}}}`, value))
	default:
		m.configure(lambda.UpdateFunctionConfigurationInput{Environment: &types.Environment{Variables: map[string]string{"MODE": value}}})
	}
	// A variable is guarded by a stamp, which a push that was cut off has left open.
	m.hotfixed[what], m.unrecorded = what != "mode" || !m.unsealed, true
	m.look()
}

func (m *teamModel) look() {
	m.seen = m.witness(m.on).look()
	for _, version := range m.seen.versions {
		if m.code[version] == "" {
			m.code[version] = m.seen.serving.shipment.code
		}
	}
}

// realCloud leads to the emulator, without the shortcuts that --local takes.
type realCloud struct{ *clouds.Table }

func (realCloud) IsLocal() bool { return false }

// command takes who's function to goal. If it is to be cut off, the cloud carries out
// one of its writes and no later one.
func (m *teamModel) command(who *member, goal plan.Goal, cutOff bool) (result ui.Result, wasCut bool) {
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	last, failing := int64(1+m.dice.IntN(6)), revisions[who.commit].answer == "bad" && who.edit == ""
	var writes atomic.Int64
	var dead atomic.Bool
	m.inject(func(made call, w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		switch {
		case dead.Load():
			http.Error(w, "{}", http.StatusTeapot)
		case who.name == "old release" && made.name == "cloudfunctions.functions.update":
			m.keepNewerLabels(r)
			return false
		case strings.HasSuffix(strings.ToLower(made.name), "invoke") && failing:
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			if m.on != onLambda {
				w.WriteHeader(http.StatusInternalServerError)
			}
		case strings.HasSuffix(strings.ToLower(made.name), "invoke"):
			_, _ = w.Write([]byte("{}"))
		case made.write && cutOff && writes.Add(1) == last:
			next.ServeHTTP(httptest.NewRecorder(), r)
			dead.Store(true)
			cancel()
		default:
			return false
		}
		return true
	})
	cfg, err := config.Load(who.path("fnwatch.yaml"), config.Options{})
	check(m.t, err)
	if who.name == "old release" {
		cfg.Functions[0].Deploy.Record = deployer.RecordNever
		cfg.Functions[0].Deploy.Release = deployer.Release{}
	}
	table := realCloud{&clouds.Table{Local: &clouds.Local{Endpoint: m.URL(), Secret: m.Secret()}}}
	p, err := reconcile.New(cfg, table, report.NewStream(ui.Session{}, func(ui.Event) {}))
	check(m.t, err)
	p.Git = m.repo.answers.in(fmt.Sprint(who.name, who.commit, who.edit != ""))
	outcomes, err := p.Reconcile(ctx, cfg.Functions, goal, reconcile.Apply)
	check(m.t, err)
	if later := outcomes[0].Plan.Later; later != nil && outcomes[0].Err == nil {
		_, err = p.Reconcile(ctx, cfg.Functions, later, reconcile.Apply)
		check(m.t, err)
	}
	check(m.t, p.Close())
	if who.name != "first" && who.name != "second" {
		check(m.t, os.RemoveAll(filepath.Dir(who.dir)))
	}
	return report.Result(outcomes[0]), dead.Load()
}

// keepNewerLabels undoes what a patch does to the labels that the first release did not know.
// With that, `record: never` makes the same writes as that release.
func (m *teamModel) keepNewerLabels(r *http.Request) {
	var present, patch cloudfunctions.Function
	check(m.t, errors.Join(json.Unmarshal(m.fetch(http.MethodGet, m.googleURL(2, "api"), ""), &present), json.NewDecoder(r.Body).Decode(&patch)))
	for _, name := range []string{"fnwatch-recorded", "fnwatch-by"} {
		if value, ok := present.Labels[name]; ok {
			patch.Labels[name] = value
		}
	}
	body, err := json.Marshal(patch)
	check(m.t, err)
	r.Body = io.NopCloser(bytes.NewReader(body))
}

// run has a command judged.
func (m *teamModel) run(who *member, goal plan.Goal, cutOff bool) {
	before := m.seen
	r, wasCut := m.command(who, goal, cutOff)
	m.look()
	m.counts.add("result: " + string(r.Outcome))
	m.log = append(m.log, fmt.Sprintf("%s at %d%s: %T%+v (cut off: %t) => %s %s%s; leaves %v, %v", who.name, who.commit, who.edit, goal, goal, wasCut, r.Outcome, r.Reason, r.Error, m.seen.serving, m.seen.aliases))
	push, _ := goal.(plan.Push)
	_, back := goal.(plan.RollBack)
	changed := map[string]bool{
		"code":    before.serving.shipment != m.seen.serving.shipment,
		"timeout": before.serving.timeout != m.seen.serving.timeout,
		"mode":    before.serving.mode != m.seen.serving.mode,
	}
	for what := range changed {
		if changed[what] && m.hotfixed[what] && !push.Force {
			m.t.Errorf("a hotfix of %s was lost", what)
		}
		m.hotfixed[what] = m.hotfixed[what] && !changed[what]
	}
	if !back && !push.Force {
		m.judgePush(who, r, changed["code"])
	}
	if r.Outcome == ui.Failed && !wasCut && !back && !strings.Contains(r.Error, "the check GET / failed") {
		m.t.Errorf("failed, though the cloud behaved: %s", r.Error)
	}
	if m.gated && m.code[m.seen.aliases["live"]] == treeDigest(source("bad")) {
		m.t.Errorf("live is on a version that fails its checks")
	}

	mine := origin{who.name, who.commit, who.edit != ""}
	_, saved := goal.(plan.Save)
	switch wrote := changed["code"] || changed["timeout"] || changed["mode"]; {
	case back:
		m.rolledBack, m.unsealed = true, m.unsealed || wasCut
	case who.name == "old release":
		m.unrecorded = m.unrecorded || r.Outcome != ui.Unchanged
		// On Lambda, its zip passes for one more save if it follows one.
		afterSave := m.on == onLambda && slices.ContainsFunc(m.origins, func(o origin) bool { return o.dirty })
		m.unsealed = m.unsealed || afterSave
	case wasCut:
		m.origins, m.unsealed = append(m.origins, mine), true
	case wrote:
		m.origins, m.unrecorded, m.unsealed = []origin{mine}, false, false
	}
	if saved && r.Outcome != ui.Drifted {
		m.origins = append(m.origins, origin{who.name, who.commit, true}) // a save may always be replaced, or stop a push
	}
}

// judgePush holds a push that was not forced to the table in docs/team.md.
func (m *teamModel) judgePush(who *member, r ui.Result, replacedCode bool) {
	if m.unrecorded || m.rolledBack || len(m.origins) == 0 {
		return
	}
	includes := func(o origin) bool { return !o.dirty && buildsOn(who.commit, o.commit) }
	if r.Outcome == ui.Drifted && !slices.ContainsFunc(m.origins, func(o origin) bool { return !includes(o) }) {
		m.t.Errorf("drift, though the checkout includes what is deployed: %s", r.Reason)
	}
	if only := m.origins[0]; replacedCode && who.name == "runner" && len(m.origins) == 1 && !includes(only) {
		m.t.Errorf("a runner replaced code that it does not include, from %+v", only)
	}
}
