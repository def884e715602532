package e2e_test

import (
	"net/http"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

// These schedules are too rare for TestModel to be relied on to draw them.

func TestARevisionThatFailedToStartDoesNotUndoARollback(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(googleConfig(2) + releaseToLive))
	first := p.expect(ui.Created, "push").Version
	p.answer("B")
	p.expect(ui.Updated, "push")
	p.expect(ui.Updated, "rollback", "api")

	c.failDeploys(healthCheck + doomed)
	p.answer("C")
	p.expect(ui.Failed, "push")
	c.failDeploys("")
	p.answer("B")
	p.expect(ui.Unchanged, "push")
	equal(t, "live", c.witness(onGen2).look().aliases["live"], first)
}

func TestAReleaseThatWasCutOffIsFinishedAfterAFailedDeploy(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(googleConfig(2) + releaseToLive))
	p.expect(ui.Created, "push")
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return made.name == "run.services.update" && refuse(w, http.StatusForbidden, "", "not now")
	})
	p.answer("B")
	p.expect(ui.Failed, "push")
	c.inject(nil)

	c.failDeploys(doomed)
	p.answer("C")
	p.expect(ui.Failed, "push")
	c.failDeploys("")
	p.answer("B")
	p.expect(ui.Updated, "push")
	seen := c.witness(onGen2).look()
	equal(t, "live", seen.aliases["live"], seen.current)
}

func TestARollbackPassesOverTheArchiveOfAPushThatFailed(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	config := onGen1.config() + "    bucket: sources\n"
	p := c.project(api(config))
	first := p.expect(ui.Created, "push").Digest
	c.failDeploys(doomed)
	p.answer("B")
	p.expect(ui.Failed, "push")
	c.failDeploys("")
	p.answer("C")
	p.expect(ui.Updated, "push")

	equal(t, "the package that a fresh checkout goes back to", c.project(api(config)).expect(ui.Updated, "rollback", "api").Digest, first)
}

// TestSchedulesThatOnceFailed plays the seeds by which the soak has found faults.
func TestSchedulesThatOnceFailed(t *testing.T) {
	t.Parallel()
	for fault, seed := range map[string]uint64{
		"generation 1 reads again between its last look and a write":      3313,
		"a failed change of settings hides a colleague's source":          5719,
		"a colleague's revision inherits the labels of a failed one":      7858,
		"an interrupted rollback forgets that the settings were in order": 13493,
		"a failed revision hides the source of a colleague's":             14231,
		"a deploy begins between the reads of a function with no service": 20858,
		"a deploy begins while revisions are read":                        28950,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			newModel(t, seed, &tally{}).play()
		})
	}
	t.Run("a rollback that is cut off excuses an earlier hotfix", func(t *testing.T) { playTeam(t, newRepository(t), 3360, &tally{}) })
}
