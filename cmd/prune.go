package cmd

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/plan"
)

func (a *app) prune() *cobra.Command {
	var goal plan.Prune
	var dryRun bool
	command := &cobra.Command{
		Use:   "prune [FN...] --keep N",
		Short: "Delete old versions, and fnwatch's own old archives and layers",
		Long: `Prune spares the newest N, and whatever the function, an alias, a weight, a rollback,
provisioned concurrency or an event source needs. It never deletes a function.`,
		Example: `  fnwatch prune --keep 10 --dry-run
  fnwatch prune api --keep 5 --tags 'build-*'`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			if goal.Keep < 0 {
				return usagef("--keep %d is negative; give the number of versions to keep", goal.Keep)
			}
			if _, err := path.Match(goal.Tags, ""); err != nil {
				return usagef("--tags %s is not a glob; give one such as 'build-*'", goal.Tags)
			}
			return a.changeTo(ctx, args, goal, dryRun, nil)
		}),
	}
	command.Flags().IntVar(&goal.Keep, "keep", 0, "keep the newest `N`")
	command.Flags().StringVar(&goal.Tags, "tags", "", "also remove the tags that match this `glob`")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be deleted")
	must(command.MarkFlagRequired("keep"))
	return command
}
