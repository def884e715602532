package e2e_test

import (
	"net/http"
	"sync/atomic"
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

func TestPruningAFailedRevisionCostsTheNextOneNothing(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	p := c.project(api(googleConfig(2) + "    bucket: sources\n" + releaseToLive))
	c.failDeploys(healthCheck + doomed)
	p.expect(ui.Failed, "push")
	c.failDeploys("")
	p.expect(ui.Updated, "push")
	p.answer("B")
	p.expect(ui.Updated, "push")

	equal(t, "versions pruned", len(p.expect(ui.Updated, "prune", "--keep", "1").Pruned.Versions), 1)
	p.clone().expect(ui.Unchanged, "prune", "--keep", "1") // the version before still has its archive
}

func TestAPushThatNeverLandsLeavesARollbackInForce(t *testing.T) {
	t.Parallel()
	for _, on := range platforms {
		t.Run(on.String(), func(t *testing.T) {
			t.Parallel()
			c := newCloud(t)
			p := c.project(api(on.config()))
			p.expect(ui.Created, "push")
			p.answer("B")
			p.expect(ui.Updated, "push")
			rejected := p.clone()
			p.expect(ui.Updated, "rollback", "api")

			// Either way the record of the push is written, and its code is not.
			c.failDeploys(doomed + storedMark)
			c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
				return made.name == "lambda:UpdateFunctionCode" && refuse(w, http.StatusForbidden, "AccessDeniedException", "not now")
			})
			p.answer("C")
			p.expect(ui.Failed, "push")
			c.failDeploys("")
			c.inject(nil)
			contains(t, rejected.expect(ui.Drifted, "push").Reason, "took out of service")

			p.expect(ui.Updated, "push")
			rejected.expect(ui.Updated, "push")
		})
	}
}

func TestARollbackRemembersTheSettingsOfAPushThatWasCutOff(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	config := lambdaConfig + "    timeout: 10\n"
	p := c.project(api(config))
	p.expect(ui.Created, "push")
	p.answer("B")
	p.expect(ui.Updated, "push")

	var sent atomic.Bool
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		sent.CompareAndSwap(false, made.name == "lambda:UpdateFunctionConfiguration")
		return sent.Load() && made.name == "lambda:TagResource" && refuse(w, http.StatusBadRequest, "InvalidParameterValueException", "not now")
	})
	p.write("fnwatch.yaml", lambdaConfig+"    timeout: 20\n")
	p.expect(ui.Failed, "push")
	c.inject(nil)
	p.write("fnwatch.yaml", config)
	p.expect(ui.Updated, "rollback", "api")

	p.answer("C")
	p.clone().expect(ui.Updated, "push") // it has only the record to go by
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
		"a rollback starts again between the layer and the code":          66292,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			newModel(t, seed, &tally{}).play()
		})
	}
	t.Run("a rollback that is cut off excuses an earlier hotfix", func(t *testing.T) { playTeam(t, newRepository(t), 3360, &tally{}) })
}
