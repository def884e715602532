package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) diff() *cobra.Command {
	var patch, exitCode bool
	command := &cobra.Command{
		Use:   "diff [FN...]",
		Short: "Show what push would do, down to files and settings",
		Long:  "Diff shows what push would do. It makes no write call, and masks environment values.",
		Example: `  fnwatch diff api --patch
  fnwatch diff --exit-code --stage prod`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.withProject(args, a.out().Progress, func(p project) error {
				mode := reconcile.Diff
				if patch {
					mode = reconcile.Patch
				}
				results, err := p.reach(ctx, plan.Push{}, mode)
				if err != nil {
					return err
				}
				a.out().Diff(results)
				switch {
				case !exitCode:
					return failure(results)
				case verdict(results) == nil && anyIs(results, ui.Pending):
					return exitPending
				}
				return verdict(results)
			})
		}),
	}
	command.Flags().BoolVar(&patch, "patch", false, "show a unified diff against the deployed package")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if changes are pending, or 4 on drift")
	return command
}
