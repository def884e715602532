package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
)

// fewestErrors is how many errors end a step early. Fewer may be bad luck among the
// first calls, and wait for the step's end.
const fewestErrors = 5

// Gate is what this command's checks and canary have found.
type Gate struct {
	Checks []Answer
	Stages []Stage
}

// FailedCheck reports whether one of the checks has failed.
func (g Gate) FailedCheck() bool {
	return slices.ContainsFunc(g.Checks, func(a Answer) bool { return a.Failure != "" })
}

// Answer is how a version answered a check.
type Answer struct {
	// Name is the check as the config has it. Version is empty for the function itself.
	Name, Version string
	// Failure is how the reply fell short, if it did.
	Failure    string
	Status     int
	Body, Logs string
	Took       time.Duration
}

// Stage is how a version did during one step of a canary.
type Stage struct {
	Version string
	Percent float64
	deployer.Health
	// Failure is why the canary ends here, if it does.
	Failure string
}

// Breach says why a canary must end, if it must. Until the step is over, a few errors
// or too few calls do not count, as more calls may come.
func Breach(c deployer.Canary, h deployer.Health, over bool) string {
	rate := 100 * float64(h.Errors) / float64(max(h.Calls, 1))
	certain := over || h.Errors >= fewestErrors || c.MaxErrorRate == 0
	switch {
	case len(h.Firing) > 0:
		return "the alarm " + h.Firing[0] + " went off"
	case rate > c.MaxErrorRate && certain:
		return fmt.Sprintf("%d of its %d calls failed (%.3g%%), and max_error_rate is %g%%", h.Errors, h.Calls, rate, c.MaxErrorRate)
	case over && h.Calls < c.MinCalls:
		return fmt.Sprintf("it saw %d calls, and min_calls is %d", h.Calls, c.MinCalls)
	}
	return ""
}

// gatekeeper plans a release's checks and its canary.
type gatekeeper struct {
	*decision
	release deployer.Release
}

func (d gatekeeper) applies() bool { return len(d.release.Checks) > 0 || d.release.Canary != nil }

// holdsBack reports whether new code can be kept from callers until it has passed.
func (d gatekeeper) holdsBack() bool {
	if d.Can.Publish {
		return len(d.release.Aliases) > 0
	}
	_, hasTraffic := d.Releases.Alias(deployer.Traffic)
	return hasTraffic
}

// hold pins each alias that would follow a deploy by itself.
func (d gatekeeper) hold() {
	for _, a := range d.Releases.Aliases {
		if version := d.serving(a.Routes[0]); !d.Can.Publish && version != "" && followsLatest(a) {
			_, history := d.Alias(a.Name)
			move := d.Releases.Point(a, history, version)
			move.Alias = d.held(move.Alias)
			d.add(Hold{move})
		}
	}
}

func followsLatest(a deployer.Alias) bool {
	return len(a.Routes) == 1 && a.Routes[0].Version == deployer.Latest
}

// check plans the checks of a version, or fails if it has failed one.
func (d gatekeeper) check(version string) error {
	answered := false
	for _, a := range d.Gate.Checks {
		if a.Version != version && a.Version != "" {
			continue
		}
		answered = true
		if a.Failure != "" {
			return fmt.Errorf("the check %s failed: %s", a.Name, a.Failure)
		}
	}
	if len(d.release.Checks) > 0 && !answered && !Has[Check](d.plan.Steps) {
		d.add(Check{Version: version, Checks: d.release.Checks})
	}
	return nil
}

// checkInService plans the checks of a function that has nothing to hold back. They are
// made on every push, unless the record shows that the deployed code has passed them.
func (d gatekeeper) checkInService(needed deployer.Steps) error {
	awaitsChecks := d.Memory.Unchecked != nil
	if len(d.release.Checks) == 0 || (d.holdsBack() && !awaitsChecks) {
		return nil
	}
	if needed.Deploys() && !needed.Create && !awaitsChecks {
		d.warn("there is no alias or traffic to hold back, so the new code serves while it is checked, and the previous package is put back if it fails")
	}
	entry, _ := d.Record.Names(d.Deployed)
	sealed := d.Can.Record && entry.Kind == Pushed && !d.Record.Sent.Pending
	if sealed && !awaitsChecks && !needed.Deploys() {
		return nil
	}
	return d.check("")
}

// canary plans the steps that are left, for those of the aliases named that can be
// split, or fails if the version has failed one.
func (d gatekeeper) canary(names []string, version string) error {
	c := d.release.Canary
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !d.splits(name, version) })
	if c == nil || len(names) == 0 {
		return nil
	}
	// A canary that was cut off resumes at the step that it had reached.
	reached := 100.0
	for _, name := range names {
		m := d.marks[name]
		if m.canary != version && slices.ContainsFunc(All[Watch](d.Begun), func(w Watch) bool { return w.Version == version }) {
			return fmt.Errorf("someone moved %s during the canary, so it stays as they left it", name)
		} else if m.canary != version {
			m.percent = 0
		}
		reached = min(reached, m.percent)
	}
	for _, percent := range c.Steps {
		if i := slices.IndexFunc(d.Gate.Stages, func(s Stage) bool { return s.Version == version && s.Percent == percent }); i >= 0 {
			if stage := d.Gate.Stages[i]; stage.Failure != "" {
				return fmt.Errorf("version %s failed its canary at %g%%: %s", version, percent, stage.Failure)
			} else if stage.Calls == 0 {
				d.warn("the canary saw no calls at %g%%, which says nothing of the new version's health; min_calls demands some", percent)
			}
		} else if percent >= reached {
			for _, name := range names {
				d.shift(name, version, percent)
			}
			d.add(Watch{Aliases: names, Version: version, Percent: percent, Canary: *c})
		}
	}
	return nil
}

// splits reports whether an alias can share its traffic between its target and version.
func (d gatekeeper) splits(name, version string) bool {
	alias, exists := d.Releases.Alias(name)
	switch {
	case !exists || alias.Routes[0].Version == version:
		return false
	case d.Can.Publish:
		return alias.Routes[0].Version != deployer.Latest
	}
	return d.isMainURL(name)
}

// shift sends percent of an alias's traffic to version. It leaves the alias's history
// alone, so a push that follows a canary which was sent back tries it again.
func (d *decision) shift(name, version string, percent float64) {
	alias, _ := d.Releases.Alias(name)
	m := d.marks[name]
	if m.canary == version && m.percent == percent {
		return
	}
	m.canary, m.percent = version, percent
	if percent == 0 {
		m.canary = ""
	}
	d.add(Shift{Alias: m.on(split(d.noted(alias, false), version, percent)), Version: version})
}

// Aftermath returns the goal that tidies up after a failure, or nil if there is none.
func Aftermath(f *Facts) Goal {
	failed := f.Gate.FailedCheck()
	if previous := f.Memory.Unchecked; failed && previous != nil && previous.Known() && *previous != f.Package {
		return PutBack{*previous}
	}
	for _, step := range slices.Backward(f.Begun) {
		switch step := step.(type) {
		case Shift:
			return SendBack{step.Version}
		case Watch:
			return SendBack{step.Version}
		case Check:
			// The canary of an earlier command, which was cut off, may still be running.
			if failed && f.Spec.Release.Canary != nil {
				return SendBack{step.Version}
			}
		}
	}
	return nil
}

func (g SendBack) decide(d *decision) error {
	if d.Observed.Exists && !d.lacks(Releases, d.Spec.Release.Aliases...) {
		failed, _ := d.Releases.Version(g.Version)
		for _, a := range d.Releases.Aliases {
			// An earlier version's canary was cut off. A later one's is another command's.
			if v, listed := d.Releases.Version(d.marks[a.Name].canary); listed && v.Number <= failed.Number {
				d.shift(a.Name, g.Version, 0)
			}
		}
	}
	return nil
}

func (g PutBack) decide(d *decision) error {
	return d.goBack(shipment{back: true, undo: true}, func() (Fetch, error) {
		return Fetch{
			Sources: []Source{{Saved: g.Package}}, Origin: "the previous package",
			IfGone: errors.New("this checkout has no copy of it; `fnwatch rollback` may find one"),
		}, nil
	})
}
