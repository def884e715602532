package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
)

func (a *app) rollback() *cobra.Command {
	var goal plan.RollBack
	var dryRun bool
	command := &cobra.Command{
		Use:   "rollback FN...",
		Short: "Go back to what was served before",
		Long: `Rollback moves an alias back along its own history: the one named, or else those in
release.aliases. With no alias at all, it redeploys the previous package.
A later push of the same code does not undo it.

Given a layer's key, it returns every function that uses the layer to its previous content.`,
		Example: `  fnwatch rollback api
  fnwatch rollback api --alias live --to 3
  fnwatch rollback 'orders-*' --dry-run`,
		Args:              needsFunction,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.change(ctx, args, dryRun, func(p project) ([]reconcile.Outcome, error) {
				layer := slices.IndexFunc(args, func(key string) bool {
					return slices.ContainsFunc(p.fns, func(fn config.Function) bool { return fn.Lists(key) })
				})
				switch {
				case layer < 0:
					return p.Reconcile(ctx, p.fns, goal, modeOf(dryRun))
				case len(args) > 1:
					return nil, usagef("%s is a layer, which is rolled back by itself; name nothing else", args[layer])
				}
				return p.RollBackLayer(ctx, args[0], p.fns, goal, modeOf(dryRun))
			})
		}),
	}
	command.Flags().StringVar(&goal.Alias, "alias", "", "the alias to roll back, by `name`")
	command.Flags().StringVar(&goal.To, "to", "", "the `version` to go to or, with no alias, the start of a digest")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say where it would go")
	addForceFlag(command, &goal.Force)
	return a.withWake(command)
}

// withWake gives a command that moves an alias the flag --wake.
func (a *app) withWake(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.wake, "wake", false, "if Lambda has made the version Inactive, call it once and wait until it is Active")
	return command
}
