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
			mode, judge := reconcile.Diff, failure
			if patch {
				mode = reconcile.Patch
			}
			if exitCode {
				judge = verdictOrPending
			}
			return a.show(args, a.out().Diff, judge, func(p project) ([]reconcile.Outcome, error) {
				return p.Reconcile(ctx, p.fns, plan.Push{}, mode)
			})
		}),
	}
	command.Flags().BoolVar(&patch, "patch", false, "show a unified diff against the deployed package")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if changes are pending, or 4 on drift")
	return command
}

func verdictOrPending(results []ui.Result) error {
	err := verdict(results)
	if err == nil && anyIs(results, ui.Pending) {
		return exitPending
	}
	return err
}
