package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) rollback() *cobra.Command {
	var opts engine.RollbackOptions
	command := &cobra.Command{
		Use:   "rollback FN...",
		Short: "Go back to what was served before",
		Long: `Rollback moves an alias back along its own history: the one named, or else those in
release.aliases. With no alias at all, it redeploys the previous package.
A later push of the same code does not undo it.`,
		Example: `  fnwatch rollback api
  fnwatch rollback api --alias live --to 3
  fnwatch rollback 'orders-*' --dry-run`,
		Args:              needsFunction,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.change(ctx, args, opts.DryRun, func(p project) ([]ui.Result, error) { return p.Rollback(ctx, p.fns, opts) })
		}),
	}
	command.Flags().StringVar(&opts.Alias, "alias", "", "the alias to roll back, by `name`")
	command.Flags().StringVar(&opts.To, "to", "", "the `version` to go to or, with no alias, the start of a digest")
	command.Flags().BoolVar(&opts.DryRun, "dry-run", false, "only say where it would go")
	addForceFlag(command, &opts.Force)
	return command
}
