package report

import (
	"fmt"
	"strings"

	"github.com/fnwatch/fnwatch/internal/gate"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// Gate sends the check that is being made, or how a canary stands.
func (s *Stream) Gate(function string, g reconcile.GateProgress) {
	p := ui.Progress{Function: function, Stage: "check", Detail: g.Check}
	if g.Check == "" {
		p.Stage, p.Detail = "canary", fmt.Sprintf("%g%% for %v more, %d calls, %d errors", g.Stage.Percent, g.Left, g.Stage.Calls, g.Stage.Errors)
	}
	s.Emit(ui.Event{Progress: &p})
}

// addGate adds what the checks and the canary found.
func addGate(r *ui.Result, found plan.Gate) {
	for _, a := range found.Checks {
		check := ui.ReleaseCheck{Check: a.Name, Version: a.Version, Passed: a.Failure == "", Error: a.Failure, Status: a.Status, Milliseconds: a.Took.Milliseconds()}
		if !check.Passed {
			check.Body, check.Logs = a.Body, a.Logs
		}
		r.Checks = append(r.Checks, check)
	}
	for _, s := range found.Stages {
		r.Canary = append(r.Canary, ui.CanaryStep{Version: s.Version, Percent: s.Percent, Calls: s.Calls, Errors: s.Errors, Alarms: s.Firing, Passed: s.Failure == "", Error: s.Failure})
	}
}

// aftermath says where a release that failed has left things.
func aftermath(o *reconcile.Outcome) string {
	var goal plan.Goal
	if o.Tidied != nil {
		goal = o.Tidied.Goal
	}
	failedCheck := o.Facts.Gate.FailedCheck()
	_, putBack := goal.(plan.PutBack)
	switch {
	case putBack && o.Tidied.Err != nil:
		return fmt.Sprintf("; the new code still serves, as the previous package could not be put back: %v", o.Tidied.Err)
	case putBack:
		return "; the previous package is back"
	case goal != nil && o.Tidied.Err != nil:
		return fmt.Sprintf("; the canary still has its share, as it could not be sent back (%v); run `fnwatch rollback %s`", o.Tidied.Err, o.Function.Key)
	case failedCheck && (o.Facts.Memory.Unchecked != nil || o.Facts.Gate.Checks[0].Version == ""):
		return "; it goes on serving, as there is no other package to put back"
	case goal != nil && o.Tidied.Wrote:
		return "; all traffic is back where it was"
	case failedCheck:
		return "; no alias or traffic has moved"
	}
	return ""
}

// stepsInWords lists what a push would do.
func stepsInWords(o *reconcile.Outcome) (said []string) {
	say := func(format string, args ...any) { said = append(said, fmt.Sprintf(format, args...)) }
	for _, step := range o.Plan.Steps {
		switch s := step.(type) {
		case plan.Hold:
			say("hold %s on %s", s.Alias.Name, s.Alias)
		case plan.Deploy:
			say("%s", deployInWords(s))
		case plan.MakeVersion:
			say("publish a version")
		case plan.Check:
			for _, c := range s.Checks {
				say("check %s", gate.Name(c, o.Function))
			}
		case plan.Watch:
			say("send %g%% of %s to %s, and watch it for %v", s.Percent, strings.Join(s.Aliases, " and "), versionInWords(s.Version), s.Canary.Hold)
		case plan.Move:
			say("move %s to %s", s.Alias.Name, versionInWords(s.Alias.String()))
		case plan.Delete:
			say("prune to %d versions", s.Keep)
		}
	}
	return said
}

func versionInWords(version string) string {
	if version == plan.NewVersion || strings.HasPrefix(version, "$") {
		return version
	}
	return "version " + version
}

func deployInWords(d plan.Deploy) string {
	switch settings := strings.Join(keys(d.Settings), ", "); {
	case d.Create:
		return "create the function"
	case d.Code && settings != "":
		return "upload the code, and change " + settings
	case d.Code:
		return "upload the code"
	case settings != "":
		return "change " + settings
	}
	return "finish the last deploy"
}
