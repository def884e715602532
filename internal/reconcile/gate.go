package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/gate"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// tidyPatience bounds the undoing of a failed release, which goes on after Ctrl-C.
const tidyPatience = 15 * time.Minute

// check makes the checks, as far as the first that fails.
func (r writer) check(ctx context.Context, step plan.Check) error {
	caller, ok := r.cloud.(deployer.Caller)
	if !ok {
		return errors.New("this kind of function cannot be called; remove release.checks")
	}
	var answers []plan.Answer
	for _, c := range step.Checks {
		name := gate.Name(c, r.Function)
		r.project.listener.Gate(r.Function.Key, GateProgress{Check: name})
		answer, err := gate.Check(ctx, caller, r.Function, c, step.Version)
		if err != nil {
			return fmt.Errorf("cannot make the check %s: %w", name, err)
		}
		answers = append(answers, answer)
		if answer.Failure != "" {
			r.Facts.Gate.Checks = answers
			return nil
		}
	}
	r.Facts.Gate.Checks = answers
	r.ledger.Memory.Passed(r.Facts.Package)
	r.Facts.Known &^= plan.Releases // a call of a revision may have tagged it for a moment
	return nil
}

func (r writer) watch(ctx context.Context, step plan.Watch) error {
	monitor, ok := r.cloud.(deployer.Monitor)
	if !ok {
		return errors.New("this kind of function has no metrics; remove release.canary")
	}
	var last GateProgress
	stage, err := gate.Watch(ctx, monitor, step, func(stage plan.Stage, left time.Duration) {
		now := GateProgress{Stage: stage, Left: left.Round(time.Second)}
		if last.Left != now.Left || last.Stage.Percent != stage.Percent {
			r.project.listener.Gate(r.Function.Key, now)
		}
		last = now
	})
	if err != nil {
		stage.Failure = "it was cut off"
	}
	r.Facts.Gate.Stages = append(r.Facts.Gate.Stages, stage)
	r.Facts.Known &^= plan.Releases // someone may have moved an alias meanwhile
	return err
}

// tidyUp undoes what a failed release must not leave in service, even after Ctrl-C.
// The outcome stays that of the release.
func (h *Handle) tidyUp(ctx context.Context) {
	goal := plan.Aftermath(&h.Facts)
	if goal == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	release := h.Outcome
	h.Goal, h.Facts.Package, h.Facts.Gate = goal, deployer.Content{}, plan.Gate{}
	r := &run{Handle: h}
	err := h.rounds(ctx, func() error { return r.follow(ctx) })
	if stop, drifted := plan.Find[plan.Stop](h.Plan.Steps); drifted && err == nil {
		err = errors.New(stop.Reason)
	}
	if err == nil && h.goesBack() {
		h.ledger.Memory.Undone(release.Facts.Package)
		err = h.ledger.Save(ctx)
	}
	release.Facts.Observed, release.Facts.Readings, release.Facts.Memory = h.Facts.Observed, h.Facts.Readings, h.Facts.Memory
	h.Outcome, h.Tidied = release, &Tidying{Goal: goal, Err: err, Wrote: len(h.Facts.Begun) > len(release.Facts.Begun)}
}
