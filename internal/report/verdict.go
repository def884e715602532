package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

// addVerdict says what was done, or is left to do, and why.
func addVerdict(r *ui.Result, o *reconcile.Outcome) {
	stop, drifted := plan.Find[plan.Stop](o.Plan.Steps)
	steps := o.Plan.Steps
	if o.Mode == reconcile.Apply && !drifted {
		steps = o.Facts.Begun
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool { return !changesAnything(step, o) })
	if len(steps) > 0 || o.Mode != reconcile.Apply {
		r.Changes = changes(steps)
	}
	deploy, _ := plan.Find[plan.Deploy](steps)
	r.Reason = reason(o, steps)
	switch {
	case drifted:
		r.Outcome, r.Reason = ui.Drifted, stop.Reason+theirDeploy(o, stop)+"; `fnwatch diff --patch` shows what would change, and --force goes on"
	case len(steps) == 0 && o.Facts.Observed.Busy != "":
		r.Outcome, r.Reason = ui.Pending, o.Facts.Observed.Busy
	case len(steps) == 0:
		r.Outcome = ui.Unchanged
	case o.Mode != reconcile.Apply:
		r.Outcome = ui.Pending
	case deploy.Create:
		r.Outcome = ui.Created
	default:
		r.Outcome = ui.Updated
	}
}

func changesAnything(step plan.Step, o *reconcile.Outcome) bool {
	switch step := step.(type) {
	case plan.Stop, plan.Retry, plan.Announce, plan.Seal, plan.Hold, plan.Watch:
		return false
	case plan.Check:
		return o.Mode != reconcile.Apply && o.Facts.Memory.Unchecked != nil
	case plan.Delete:
		// The cloud may have refused to let go of every version.
		return len(step.Tags)+len(step.Versions)+len(step.Archives) > len(o.Deleted.Spared)
	}
	return true
}

func changes(steps []plan.Step) []ui.Change {
	made := map[ui.Change]bool{}
	note := func(change ui.Change, is bool) { made[change] = made[change] || is }
	for _, step := range steps {
		switch step := step.(type) {
		case plan.Deploy:
			note(ui.ChangeCode, step.Code)
			note(ui.ChangeSettings, len(step.Settings) > 0)
			note(ui.ChangeVersion, step.Publishes)
		case plan.Attach:
			note(ui.ChangeSettings, true)
		case plan.MakeVersion:
			note(ui.ChangeVersion, true)
		case plan.Move, plan.Remove, plan.Shift:
			note(ui.ChangeAliases, true)
		case plan.Delete:
			note(ui.ChangeAliases, len(step.Tags) > 0)
		}
	}
	inOrder := []ui.Change{ui.ChangeCode, ui.ChangeSettings, ui.ChangeVersion, ui.ChangeAliases}
	return slices.DeleteFunc(inOrder, func(c ui.Change) bool { return !made[c] })
}

// reason says, in a sentence, why the steps are needed, or why there are none.
func reason(o *reconcile.Outcome, steps []plan.Step) string {
	switch goal := o.Goal.(type) {
	case plan.RemoveAlias:
		if step, ok := plan.Find[plan.Remove](steps); ok {
			return fmt.Sprintf("removed %s, which was on %s", goal.Name, step.Alias)
		}
		return "there is no alias " + goal.Name
	case plan.Prune:
		if !o.Facts.Observed.Exists {
			return "the function does not exist"
		} else if len(steps) == 0 {
			return "there is nothing to delete"
		}
		return ""
	}
	switch {
	case len(o.Plan.Aliases) > 0:
		return moves(o, plan.All[plan.Move](steps))
	case len(steps) == 0:
		return "the cloud holds the same content"
	case o.Facts.Fetched != "":
		return "back to " + o.Facts.Fetched
	}
	switch first := steps[0].(type) {
	case plan.Deploy:
		if o.Function.IsLayer() {
			return "no version of the layer holds this content"
		}
		return deployReason(first)
	case plan.Attach:
		return "its layers become " + first.Layers.To
	case plan.MakeVersion:
		return "no version holds the deployed code and settings"
	case plan.Delete:
		return "there are more versions than release.keep"
	}
	var behind []string
	for _, move := range plan.All[plan.Move](steps) {
		if !move.History.Tag && !slices.Contains(behind, move.Alias.Name) {
			behind = append(behind, move.Alias.Name)
		}
	}
	if len(behind) == 0 && !plan.Has[plan.Move](steps) {
		return "the deployed code has not passed its checks"
	} else if len(behind) == 0 {
		return "the tag is new"
	}
	return "not on the newest version: " + strings.Join(behind, ", ")
}

func deployReason(d plan.Deploy) string {
	switch {
	case d.Create:
		return "the function is new"
	case d.Code && d.Failure != "":
		return "the last deploy failed: " + d.Failure
	case d.NewCode:
		return "the code has changed"
	case len(d.Settings) > 0:
		return "settings differ: " + strings.Join(keys(d.Settings), ", ")
	}
	return d.Unfinished
}

func keys(settings []deployer.Difference) (list []string) {
	for _, d := range settings {
		list = append(list, d.Key)
	}
	return list
}

// moves says what becomes of each alias that the goal was about.
func moves(o *reconcile.Outcome, moves []plan.Move) string {
	var told []string
	names := slices.Clone(o.Plan.Aliases)
	for _, move := range moves {
		if !slices.Contains(names, move.Alias.Name) {
			names = append(names, move.Alias.Name)
		}
	}
	for _, name := range names {
		alias, _ := o.Facts.Releases.Alias(name)
		text := fmt.Sprintf("%s is already on %s", name, alias)
		for _, move := range moves {
			if move.Alias.Name == name && len(move.From.Routes) == 0 {
				text = fmt.Sprintf("%s starts on %s", name, move.Alias)
			} else if move.Alias.Name == name {
				text = fmt.Sprintf("%s goes from %s to %s", name, move.From, move.Alias)
			}
		}
		told = append(told, text)
	}
	return strings.Join(told, "; ")
}

// theirDeploy says, in brackets, when someone else deployed and what they changed.
func theirDeploy(o *reconcile.Outcome, stop plan.Stop) string {
	var facts []string
	unexplained := stop.Foreign && o.Facts.Memory.Baseline.Known()
	if modified := o.Facts.Observed.Modified; (stop.Hotfix || unexplained) && !modified.IsZero() {
		facts = append(facts, "last modified "+modified.Local().Format(time.DateTime))
	}
	if c := o.Theirs; c != nil {
		facts = slices.Concat(facts, some("changing", c.Changed), some("adding", c.Added), some("removing", c.Removed))
	}
	if len(facts) == 0 {
		return ""
	}
	return " (" + strings.Join(facts, ", ") + ")"
}

func some(verb string, paths []string) []string {
	switch len(paths) {
	case 0:
		return nil
	case 1:
		return []string{verb + " " + paths[0]}
	}
	return []string{fmt.Sprintf("%s %s and %d more", verb, paths[0], len(paths)-1)}
}

// inCloudsWords replaces Lambda's name for the newest code in a result about Google.
func inCloudsWords(r ui.Result) ui.Result {
	if r.Provider == string(builder.GCP) {
		reword := strings.NewReplacer(deployer.Latest, "latest").Replace
		r.Reason, r.Error = reword(r.Reason), reword(r.Error)
		for _, list := range [][]string{r.Warnings, r.Steps} {
			for i := range list {
				list[i] = reword(list[i])
			}
		}
	}
	return r
}
