package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// These commands work beside the function api, under the same faults, and must leave it as it was.
const (
	sandboxing verb = "push --sandbox"
	unboxing   verb = "sandbox rm"
	layering   verb = "push of a function with a shared layer"
)

const (
	sandboxName = "carol"
	// jobsConfig is a second config in the checkout.
	jobsConfig = "layers: {shared: {src: shared}}\nfunctions: {jobs: {src: jobs, runtime: nodejs22.x, handler: index.handler, layers: [shared]}}\n"
)

func (v verb) isAside() bool { return v == sandboxing || v == unboxing || v == layering }

// configFor loads the config as the command line would for v.
func (m *model) configFor(v verb) (*config.Config, error) {
	if v == layering {
		return config.Load(m.checkout.path("jobs.yaml"), config.Options{})
	}
	cfg, err := m.loadConfig()
	if err == nil && v == sandboxing {
		spec := &cfg.Functions[0].Deploy
		spec.Sandbox, spec.Release = sandboxName, deployer.Release{}
	}
	return cfg, err
}

// aside runs one of those commands. If it succeeds, the function of that name must serve
// what is wanted, or be gone if that is nothing.
func (m *model) aside(v verb, name string, wanted serving) {
	m.betweenRuns(func() {
		var before sighting
		m.with(func() { before = m.foresee() })
		run := m.begin(v)
		m.with(func() {
			last, succeeded := m.settled[v]
			m.running.idle = succeeded && last == wanted && v != unboxing
			delete(m.settled, v)
		})
		var outcomes []reconcile.Outcome
		var err error
		if v == unboxing {
			outcomes, err = run.RemoveSandbox(run.ctx, run.fns, sandboxName)
		} else {
			outcomes, err = run.Reconcile(run.ctx, run.fns, plan.Push{}, reconcile.Apply)
		}
		m.end(run)
		m.with(func() {
			r := ui.Result{Outcome: ui.Failed, Error: fmt.Sprint(err)}
			for _, outcome := range outcomes {
				if err == nil && outcome.Function.Key != "shared" { // a layer's failure is its function's too
					r = report.Result(outcome)
				}
			}
			m.note("  => %s %s%s", r.Outcome, r.Reason, r.Error)
			after := m.foresee()
			same := before.exists == after.exists && before.serving == after.serving && slices.Equal(before.versions, after.versions)
			switch {
			case !m.running.overtaken && (!same || !maps.Equal(before.aliases, after.aliases)):
				m.broken("%s changed the function from %+v to %+v", v, before, after)
			case r.Outcome == ui.Drifted:
				m.broken("%s met drift, though nobody else deploys there: %s", v, r.Reason)
			case r.Outcome != ui.Failed:
				m.counts.add("succeeded: " + string(v))
				m.settled[v] = wanted
				found := m.foreseeThrough(m.witness.of(name))
				found.serving.owner = "" // a sandbox starts with whatever the function had
				if found.serving != wanted || found.exists == (v == unboxing) {
					m.broken("%s says %s, but %s (exists: %t) holds %v and not %v", v, r.Outcome, name, found.exists, found.serving, wanted)
				}
			case !m.running.troubled && v != unboxing: // there may be no sandbox to remove
				m.broken("%s failed, though the cloud behaved: %s", v, r.Error)
			}
		})
	})
}

// judgeWriteAside stands in for the rest of judgeWrite, which is about the function api.
func (m *model) judgeWriteAside(made call) {
	m.note("    %s %s", made.name, path.Base(made.path))
	if m.running.idle {
		m.broken("needless write: %s, with nothing to do", made.name)
	}
}

func (m *model) useSandbox() {
	const name = "api-sbx-" + sandboxName
	m.aside(sandboxing, name, serving{shipment: m.wanted(), timeout: m.declared.timeout, mode: m.declared.mode})
	if m.choices.IntN(2) == 0 {
		m.with(func() { delete(m.settled, sandboxing) })
		m.aside(unboxing, name, serving{})
	}
}

// shareLayer pushes a few contents of a layer, some of which recur.
func (m *model) shareLayer() {
	if m.platform != onLambda {
		return
	}
	const lambdaTimeout = 3
	code := files{"index.js": handler("jobs")}
	m.checkout.write("jobs.yaml", jobsConfig)
	m.checkout.write("jobs/index.js", code["index.js"])
	for range 3 {
		layer := files{"db.js": pick(m.choices, "0", "1")}
		m.checkout.write("shared/db.js", layer["db.js"])
		m.aside(layering, "jobs", serving{shipment: shipment{treeDigest(code), treeDigest(layer)}, timeout: lambdaTimeout})
	}
	m.with(func() {
		var listed struct {
			LayerVersions []struct{ LayerVersionArn string }
		}
		m.witness.ask(http.MethodGet, "/2018-10-31/layers/shared/versions", nil, &listed)
		if len(listed.LayerVersions) > 2 {
			m.broken("needless write: two contents made the versions %v", listed.LayerVersions)
		}
	})
}
