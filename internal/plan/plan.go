// Package plan makes every decision about a function in the cloud. It reads no
// file, network or clock: [Decide] turns a goal and the facts into a list of steps,
// which diff and status show and push takes.
package plan

import (
	"fmt"

	"github.com/fnwatch/fnwatch/deployer"
)

// Plan is what is left to do.
type Plan struct {
	// Steps are in order. Only the first is sure, as taking it may bring news.
	Steps    []Step
	Warnings []string
	// Aliases are those that the goal was to move, whether or not they need it.
	Aliases []string
	// Spared are the old versions that a prune leaves.
	Spared []deployer.Spared
	// Later is what is left for when the result has been shown, if anything.
	Later Goal
}

// Decide returns the steps that lead from the facts to the goal. If it needs a fact
// that has not been read, the only step is to read it. An error means that the goal
// cannot be reached until the user changes something.
func Decide(goal Goal, facts Facts) (Plan, error) {
	d := &decision{Facts: facts}
	d.unmark()
	err := goal.decide(d)
	if d.read != nil {
		return Plan{Steps: []Step{d.read}}, nil
	}
	return d.plan, err
}

// decision is a plan in the making.
type decision struct {
	Facts
	marks map[string]marks
	plan  Plan
	// read is the step that must come before anything can be decided, if there is one.
	read Step
}

// lacks reports whether fact is unknown, and if so makes reading it the plan.
func (d *decision) lacks(fact Fact, of ...string) bool {
	if !d.Knows(fact) && d.read == nil {
		d.read = Read{Fact: fact, Of: of}
	}
	return !d.Knows(fact)
}

func (d *decision) add(steps ...Step) { d.plan.Steps = append(d.plan.Steps, steps...) }

func (d *decision) warn(format string, args ...any) {
	d.plan.Warnings = append(d.plan.Warnings, fmt.Sprintf(format, args...))
}

// Find returns the first step of type S.
func Find[S Step](steps []Step) (step S, found bool) {
	if all := All[S](steps); len(all) > 0 {
		return all[0], true
	}
	return step, false
}

// All returns the steps of type S.
func All[S Step](steps []Step) (all []S) {
	for _, step := range steps {
		if s, ok := step.(S); ok {
			all = append(all, s)
		}
	}
	return all
}

// Has reports whether there is a step of type S.
func Has[S Step](steps []Step) bool { return len(All[S](steps)) > 0 }
