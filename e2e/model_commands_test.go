package e2e_test

import (
	"context"
	"errors"
	"net/http"
	"os"

	clouds "github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/dev"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// verb is the command that is running.
type verb string

const (
	pushing     verb = "push"
	forcing     verb = "push --force"
	tagging     verb = "push --tag"
	rollingBack verb = "rollback"
	looking     verb = "status"
	developing  verb = "dev"
)

var outsideGit gitAnswers

// incarnation stands for one process of fnwatch.
type incarnation struct {
	*reconcile.Project
	out       *report.Stream
	fns       []config.Function
	ctx       context.Context
	interrupt context.CancelFunc
	hangUp    func() error
	ended     bool // guarded by the model's mu
}

func (m *model) loadConfig() (*config.Config, error) {
	return config.Load(m.checkout.path("fnwatch.yaml"), config.Options{LookupEnv: os.LookupEnv})
}

// begin gives each incarnation a port of its own, so that a call which one has
// abandoned is never taken for the next one's.
func (m *model) begin(v verb) *incarnation {
	run := &incarnation{}
	run.ctx, run.interrupt = context.WithTimeout(m.t.Context(), patience)
	open := inProcess.listen
	if m.sockets {
		open = listen
	}
	var address string
	address, run.hangUp = open(m.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { m.serve(run, w, r) }))
	m.with(func() {
		m.note("  fnwatch %s", v)
		m.began(v)
	})

	cfg, err := m.configFor(v)
	check(m.t, err)
	endpoint, secret := "http://"+address, m.witness.secret
	run.fns, err = cfg.Select(nil)
	check(m.t, err)
	run.out = report.NewStream(ui.Session{}, func(event ui.Event) {
		if event.Result != nil && v == developing {
			m.with(func() { m.judgeResult(*event.Result) })
		}
	})
	run.Project, err = reconcile.New(cfg, &clouds.Table{Local: &clouds.Local{Endpoint: endpoint, Secret: secret}}, run.out)
	check(m.t, err)
	run.Git = outsideGit.in("no repository")
	return run
}

func (m *model) end(run *incarnation) {
	run.interrupt()
	m.with(func() { run.ended = true })
	check(m.t, errors.Join(run.Close(), run.hangUp()))
}

// command runs a one-shot command, and has its result judged.
func (m *model) command(v verb) (result ui.Result) {
	run := m.begin(v)
	goal, mode := plan.Goal(plan.Push{Force: v == forcing}), reconcile.Apply
	switch v {
	case tagging:
		goal = plan.Push{Tag: locked(&m.mu, &m.tag)}
	case rollingBack:
		goal = plan.RollBack{}
	case looking:
		mode = reconcile.Status
	}
	outcomes, err := run.Reconcile(run.ctx, run.fns, goal, mode)
	m.end(run)
	check(m.t, err)
	result = report.Result(outcomes[0])
	m.with(func() { m.judgeResult(result) })
	return result
}

func (m *model) rollBack()  { m.betweenRuns(func() { m.command(rollingBack) }) }
func (m *model) status()    { m.betweenRuns(func() { m.command(looking) }) }
func (m *model) forcePush() { m.betweenRuns(func() { m.command(forcing) }) }

// pushTag draws on few names, so that one is often taken already.
func (m *model) pushTag() {
	if m.publish {
		m.with(func() { m.tag = pick(m.choices, "tag-a", "tag-b") })
		m.betweenRuns(func() { m.command(tagging) })
	}
}

// deliver pushes, or waits for dev to.
func (m *model) deliver() {
	if !m.watching {
		m.command(pushing)
		return
	}
	eventually(m.t, "dev had delivered the last save", func() (done bool) {
		m.with(func() { done = m.delivered() })
		return done || m.t.Failed()
	})
}

// converge checks that one push of a quiet cloud is enough, and that the next does
// nothing, with or without a store.
func (m *model) converge() {
	if m.command(pushing).Outcome == ui.Drifted {
		m.command(forcing)
	}
	if m.choices.IntN(2) == 0 {
		m.with(func() { m.note("store deletion") })
		m.loseStore()
	}
	result := m.command(pushing)
	equal(m.t, "the result of the last push", result.Outcome, ui.Unchanged)
}

// devRun is a running dev.
type devRun struct {
	*incarnation
	stopped chan struct{}
}

func (m *model) startDev() {
	run := &devRun{m.begin(developing), make(chan struct{})}
	d, err := dev.New(run.ctx, run.Project, run.out, dev.Options{Reload: m.loadConfig})
	check(m.t, err)
	m.dev = run
	go func() {
		defer close(run.stopped)
		d.Run(run.ctx)
	}()
}

// stopDev is Ctrl-C, whatever dev is in the middle of.
func (m *model) stopDev() {
	if run := m.dev; run != nil {
		m.dev = nil
		run.interrupt()
		<-run.stopped
		m.end(run.incarnation)
	}
}

// betweenRuns stops dev for as long as do takes, if it is running.
func (m *model) betweenRuns(do func()) {
	running := m.dev != nil
	m.stopDev()
	if do(); running {
		m.startDev()
	}
}
