package cmd

import (
	"context"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// project is a loaded config, ready for work.
type project struct {
	*reconcile.Project
	out *report.Stream
	// fns are the functions that the arguments select.
	fns []config.Function
}

// withProject loads the config, starts the local cloud if it is wanted, and calls
// work. Events go to emit.
func (a *app) withProject(patterns []string, emit func(ui.Event), work func(project) error) (err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	p := project{out: report.NewStream(ui.Session{Stage: cfg.Stage, Local: a.local}, emit)}
	if p.fns, err = cfg.Select(patterns); err != nil {
		return usage(err)
	}
	var local *emulator.Server
	if a.local {
		if local, err = startLocalCloud(reconcile.StateDir(cfg.Dir), ""); err != nil {
			return err
		}
		defer local.Close()
	}
	if p.Project, err = reconcile.New(cfg, clouds(local), p.out); err != nil {
		return err
	}
	p.Protected = protectedStages(cfg)
	defer func() {
		if err := p.Close(); err != nil {
			a.out().Progress(ui.Event{Notice: &ui.Notice{Level: ui.Warning, Message: "the build cache was not saved: " + err.Error()}})
		}
	}()
	return work(p)
}

// reach brings the selected functions to goal, as far as mode says.
func (p project) reach(ctx context.Context, goal plan.Goal, mode reconcile.Mode) ([]ui.Result, error) {
	outcomes, err := p.Reconcile(ctx, p.fns, goal, mode)
	return report.Results(outcomes), err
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
