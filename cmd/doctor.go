package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/doctor"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) doctor() *cobra.Command {
	var policy bool
	command := &cobra.Command{
		Use:   "doctor [FN...]",
		Short: "Check identity, toolchains, handlers, sizes and watch limits",
		Example: `  fnwatch doctor
  fnwatch doctor --policy > fnwatch-policy.json`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if policy {
				return a.printPolicy(args)
			}
			return a.withProject(args, a.out().Progress, func(p project) error {
				checks := doctor.Examine(ctx, p.Project, p.fns)
				a.out().Checks(checks)
				if slices.ContainsFunc(checks, func(c ui.Check) bool { return c.Level == ui.Error }) {
					return exitFailed
				}
				return nil
			})
		}),
	}
	command.Flags().BoolVar(&policy, "policy", false, "print the least IAM rights that this config needs, with no cloud call")
	return command
}

func (a *app) printPolicy(patterns []string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	fns, err := cfg.Select(patterns)
	if err != nil {
		return usage(err)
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
	a.out().Policy(statements, permissions)
	return nil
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
