package reconcile

import (
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// Mode says whether a plan is taken, or else how closely it is described. Only
// Apply writes to the cloud or waits for another command.
type Mode int

// The modes.
const (
	Apply  Mode = iota
	DryRun      // the plan alone
	Status      // also the versions, with little patience for a busy function
	Diff        // also the files that differ
	Patch       // also their lines
)

// Outcome is all that was learned of one function, and done to it.
type Outcome struct {
	Function config.Function
	Goal     plan.Goal
	Mode     Mode
	Facts    plan.Facts
	// Plan is what was left to do.
	Plan     plan.Plan
	LastPush store.Push
	Warnings []string
	Err      error

	// Deleted is what a prune removed, and what the cloud would not let go.
	Deleted deployer.Pruning
	// Diff is how the wanted package differs from the deployed one, and Theirs what
	// someone else's deploy changed. Each is nil unless it was looked into.
	Diff   *compare.Diff
	Theirs *builder.Changes
	// Layers are the outcomes of the function's shared layers.
	Layers []Outcome
	// Export is set by [Project.Build].
	Export *Export
	// Tidied is set if a release failed, and left something to undo.
	Tidied *Tidying
	// History and Sandboxes are set by the methods of [Project] that have those names.
	History   *History
	Sandboxes []deployer.Sandbox
}

// Tidying is how the aftermath of a failed release went.
type Tidying struct {
	Goal plan.Goal
	Err  error
	// Wrote is false if there turned out to be nothing to undo.
	Wrote bool
}

// GateProgress names the check that is being made or, if there is none, says how the
// present step of a canary stands.
type GateProgress struct {
	Check string
	Stage plan.Stage
	Left  time.Duration
}

// Wrote reports whether a write to the cloud was begun.
func (o *Outcome) Wrote() bool { return len(o.Facts.Begun) > len(plan.All[plan.Check](o.Facts.Begun)) }

// Reached reports whether nothing is left to do.
func (o *Outcome) Reached() bool { return o.Err == nil && len(o.Plan.Steps) == 0 }

func (o *Outcome) goesBack() bool { return plan.GoesBack(o.Goal, o.Function.Deploy) }

func (o *Outcome) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(o.Warnings, warning) {
			o.Warnings = append(o.Warnings, warning)
		}
	}
}
