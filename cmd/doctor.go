package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/doctor"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) doctor() *cobra.Command {
	var policy bool
	var part int
	command := &cobra.Command{
		Use:   "doctor [FN...]",
		Short: "Check identity, toolchains, handlers, sizes and watch limits",
		Example: `  fnwatch doctor
  fnwatch doctor --policy > fnwatch-policy.json`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if policy || part != 0 {
				return a.printPolicy(args, part)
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
	command.Flags().IntVar(&part, "part", 0, "print only part `N` of an AWS policy that is too long for IAM")
	return command
}
