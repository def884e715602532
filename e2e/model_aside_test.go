package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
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

// aside runs one of those commands. If it succeeds, it calls judge while it holds mu.
func (m *model) aside(v verb, judge func(ui.Result)) {
	m.betweenRuns(func() {
		var before sighting
		m.with(func() { before = m.foresee() })
		run := m.begin(v)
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
				judge(r)
			case !m.running.troubled && v != unboxing: // there may be no sandbox to remove
				m.broken("%s failed, though the cloud behaved: %s", v, r.Error)
			}
		})
	})
}

func (m *model) useSandbox() {
	m.aside(sandboxing, func(r ui.Result) {
		if r.Digest != m.wanted().digest() || r.Name != "api-sbx-"+sandboxName {
			m.broken("the sandbox is %s with %.7s, and the tree is %v", r.Name, r.Digest, m.wanted())
		}
	})
	if m.choices.IntN(2) == 0 {
		m.aside(unboxing, func(ui.Result) {})
	}
}

// shareLayer pushes a few contents of a layer, some of which recur.
func (m *model) shareLayer() {
	if m.platform != onLambda {
		return
	}
	m.checkout.write("jobs.yaml", jobsConfig)
	m.checkout.write("jobs/index.js", handler("jobs"))
	for range 3 {
		content := pick(m.choices, "0", "1")
		m.replace("shared/db.js", content)
		m.aside(layering, func(r ui.Result) {
			var jobs struct{ Configuration lambdaVersion }
			var listed struct {
				LayerVersions []struct{ LayerVersionArn string }
			}
			m.witness.ask(http.MethodGet, "/2015-03-31/functions/jobs", nil, &jobs)
			m.witness.ask(http.MethodGet, "/2018-10-31/layers/shared/versions", nil, &listed)
			layers := jobs.Configuration.Layers
			if len(layers) != 1 || m.witness.layerDigest(layers[0].Arn) != treeDigest(files{"db.js": content}) {
				m.broken("%s, but the layers %v do not hold %q", r.Outcome, layers, content)
			}
			if len(listed.LayerVersions) > 2 {
				m.broken("needless write: two contents made the versions %v", listed.LayerVersions)
			}
		})
	}
}
