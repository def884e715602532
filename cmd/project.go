package cmd

import (
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// project is a loaded config, ready for work.
type project struct {
	*reconcile.Project
	out *report.Stream
	// local is nil without --local.
	local *local.Cloud
	// fns are the functions that the arguments select.
	fns []config.Function
}

// withProject loads the config, starts the local cloud if it is wanted, and calls
// use. Events go to emit.
func (a *app) withProject(patterns []string, emit func(ui.Event), use func(project) error) (err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	p := project{out: report.NewStream(ui.Session{Stage: cfg.Stage, Local: a.local}, emit)}
	if p.fns, err = cfg.Select(patterns); err != nil {
		return usage(err)
	}
	if err := a.checkStage(p, cfg); err != nil {
		return err
	}
	if a.local {
		if p.local, err = a.startLocalCloud(cfg.Dir, "", p.out); err != nil {
			return err
		}
		defer p.local.Close()
		p.local.Configure(cfg)
	}
	if p.Project, err = reconcile.New(cfg, clouds(p.local), p.out); err != nil {
		return err
	}
	p.Load, p.Protected = local.CheckLoad, protectedStages(cfg)
	defer func() {
		if err := p.Close(); err != nil {
			a.out().Progress(ui.Event{Notice: &ui.Notice{Level: ui.Warning, Message: "the build cache was not saved: " + err.Error()}})
		}
	}()
	return use(p)
}

// job is what a command does with the selected functions.
type job func(project) ([]reconcile.Outcome, error)

// show does a command's job, prints the results, and returns what judge makes of them.
func (a *app) show(patterns []string, display func([]ui.Result), judge func([]ui.Result) error, do job) error {
	return a.withProject(patterns, a.out().Progress, func(p project) error {
		outcomes, err := do(p)
		if err != nil {
			return err
		}
		results := report.Results(outcomes)
		display(results)
		return judge(results)
	})
}

// only returns the one function that an argument must select.
func (p project) only(pattern string) (config.Function, error) {
	if len(p.fns) != 1 {
		return config.Function{}, usagef("%q matches %d functions, and this command takes one; give its key", pattern, len(p.fns))
	}
	return p.fns[0], nil
}

// checkAlias refuses a name, if one is given, that a selected function's cloud would.
func (p project) checkAlias(name string) error {
	for _, fn := range p.fns {
		if err := fn.CheckAlias(name); err != nil && name != "" {
			return usage(err)
		}
	}
	return nil
}
