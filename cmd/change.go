package cmd

import (
	"context"
	"fmt"

	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
)

// changeTo runs a command that takes functions to goal, once check has accepted them.
func (a *app) changeTo(ctx context.Context, patterns []string, goal plan.Goal, dryRun bool, check func(project) error) error {
	return a.change(ctx, patterns, dryRun, func(p project) ([]reconcile.Outcome, error) {
		if check != nil {
			if err := check(p); err != nil {
				return nil, err
			}
		}
		return p.Reconcile(ctx, p.fns, goal, modeOf(dryRun))
	})
}

func modeOf(dryRun bool) reconcile.Mode {
	if dryRun {
		return reconcile.DryRun
	}
	return reconcile.Apply
}

// change runs a command that writes to the cloud, unless it is a dry run.
func (a *app) change(ctx context.Context, patterns []string, dryRun bool, do job) error {
	return a.show(patterns, a.out().Results, verdict, func(p project) ([]reconcile.Outcome, error) {
		if !dryRun {
			if err := a.confirm(ctx, p); err != nil {
				return nil, err
			}
		}
		return do(p)
	})
}

// confirm asks before a write to a protected stage.
func (a *app) confirm(ctx context.Context, p project) error {
	if !p.Config.Protected || a.yes {
		return nil
	}
	stage := p.Config.Subject()
	if !a.interactive() {
		return usagef("%s is protected, and there is no terminal to ask on; add --yes", stage)
	}
	what := p.fns[0].Key
	if len(p.fns) > 1 {
		what = fmt.Sprint(len(p.fns), " functions")
	}
	// A read of the terminal cannot be cancelled, so it is left behind on Ctrl-C.
	answer := make(chan bool, 1)
	go func() {
		answer <- a.out().Confirm(a.stdin, fmt.Sprintf("Change %s in %s, which is protected?", what, stage))
	}()
	select {
	case yes := <-answer:
		if !yes {
			return usagef("%s is protected, and the answer was no; nothing was changed", stage)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
