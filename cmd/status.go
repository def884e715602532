package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/dev"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
)

func (a *app) status() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:   "status [FN...]",
		Short: "Show sync state, versions, alias targets and weights",
		Example: `  fnwatch status
  fnwatch status --watch --stage prod`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if watch {
				return a.watch(ctx, watchOptions{Options: dev.Options{Patterns: args, LookOnly: true}})
			}
			return a.show(args, a.out().Status, failure, func(p project) ([]reconcile.Outcome, error) {
				return p.Reconcile(ctx, p.fns, plan.Push{}, reconcile.Status)
			})
		}),
	}
	command.Flags().BoolVar(&watch, "watch", false, "open the panel, without deploying on save")
	return command
}
