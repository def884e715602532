package cmd

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

const (
	// maxPolicy is how many characters IAM allows in one managed policy, not counting white space.
	maxPolicy = 6144
	// maxParts is how many managed policies IAM attaches to a role by default.
	maxParts = 10
)

// printPolicy prints the rights that the functions need. If part is not zero, it
// prints that one of the several policies that IAM needs to hold them.
func (a *app) printPolicy(patterns []string, part int) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	fns, err := cfg.Select(patterns)
	if err != nil {
		return usage(err)
	}
	warn := func(format string, args ...any) {
		a.out().Progress(ui.Event{Notice: &ui.Notice{Level: ui.Warning, Message: fmt.Sprintf(format, args...)}})
	}
	var lambdas []aws.Need
	var googles []deployer.Spec
	for _, fn := range fns {
		if fn.Cloud == builder.GCP {
			googles = append(googles, fn.Deploy)
		} else {
			lambdas = append(lambdas, lambdaNeeds(fn)...)
		}
	}
	if slices.ContainsFunc(lambdas, func(n aws.Need) bool { return n.Spec.Stack != "" }) {
		warn("for a function given by stack, the policy covers every name that starts with the stack's, even in a stack with a longer name; if the template chooses another name, add it")
	}
	var statements []ui.PolicyStatement
	var permissions []string
	if len(lambdas) > 0 {
		for _, statement := range aws.Policy(cfg.AWS.Account, lambdas) {
			statements = append(statements, ui.PolicyStatement(statement))
		}
	}
	if len(googles) > 0 {
		permissions = gcp.Permissions(googles)
	}
	switch parts := splitPolicy(statements); {
	case part < 0 || part > len(parts):
		return usagef("there is no part %d, as the AWS policy has %d", part, len(parts))
	case part > 0:
		statements, permissions = parts[part-1], nil
	case len(parts) > maxParts:
		warn("this policy would take %d parts, and a role holds %d unless you raise that quota; name fewer functions, as in `fnwatch doctor --policy 'shop-*'`, "+
			"and give each group a role, or replace the functions' names with a prefix that they share and *", len(parts), maxParts)
	case len(parts) > 1:
		warn("this policy is longer than the %d characters that IAM allows; print it as %d policies, with --part 1 to --part %[2]d, and attach them all", maxPolicy, len(parts))
	}
	a.out().Policy(statements, permissions)
	return nil
}

// splitPolicy shares the statements' resources out among policies that each fit IAM's limit.
func splitPolicy(statements []ui.PolicyStatement) [][]ui.PolicyStatement {
	const envelope, effect = len(`{"Version":"2012-10-17","Statement":[]}`), len(`"Effect":"Allow",,`)
	var parts [][]ui.PolicyStatement
	var room int
	for _, s := range statements {
		empty := ui.PolicyStatement{Actions: s.Actions, Resources: []string{}, Condition: s.Condition}
		text, _ := json.Marshal(empty) // strings always marshal
		var open *ui.PolicyStatement   // s, in the last part
		for _, resource := range s.Resources {
			size, heading := len(resource)+len(`"",`), len(text)+effect
			if size > room || (open == nil && heading+size > room) {
				parts, room, open = append(parts, nil), maxPolicy-envelope, nil
			}
			if last := &parts[len(parts)-1]; open == nil {
				*last, room = append(*last, empty), room-heading
				open = &(*last)[len(*last)-1]
			}
			open.Resources, room = append(open.Resources, resource), room-size
		}
	}
	return parts
}

// lambdaNeeds describes a function and its shared layers, as far as rights depend on them.
func lambdaNeeds(fn config.Function) (needs []aws.Need) {
	for _, layer := range fn.SharedLayers() {
		needs = append(needs, aws.Need{Spec: layer.Deploy})
	}
	if len(needs) > 0 {
		var published []string
		for _, use := range fn.Layers {
			if use.Shared == nil {
				published = append(published, use.ARN)
			}
		}
		fn.Deploy.Settings.AWS.Layers = &published
	}
	return append(needs, aws.Need{Spec: fn.Deploy, DependencyLayer: fn.Build.DependencyLayer})
}
