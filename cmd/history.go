package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/reconcile"
)

func (a *app) history() *cobra.Command {
	return &cobra.Command{
		Use:   "history FN...",
		Short: "List releases and rollbacks, newest first",
		Long: `History lists who released which commit, and when. It reads the function's versions, its
record and its aliases, and adds what this checkout remembers having done.`,
		Example:           `  fnwatch history api --stage prod`,
		Args:              needsFunction,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.show(args, a.out().History, failure, func(p project) ([]reconcile.Outcome, error) {
				return p.History(ctx, p.fns)
			})
		}),
	}
}
