package cmd

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) prune() *cobra.Command {
	var opts engine.PruneOptions
	command := &cobra.Command{
		Use:   "prune [FN...] --keep N",
		Short: "Delete old versions, and fnwatch's own old archives and layers",
		Long: `Prune spares the newest N, and whatever the function, an alias, a weight, a rollback,
provisioned concurrency or an event source needs. It never deletes a function.`,
		Example: `  fnwatch prune --keep 10 --dry-run
  fnwatch prune api --keep 5 --tags 'build-*'`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			if opts.Keep < 0 {
				return usagef("--keep %d is negative; give the number of versions to keep", opts.Keep)
			}
			if _, err := path.Match(opts.Tags, ""); err != nil {
				return usagef("--tags %s is not a glob; give one such as 'build-*'", opts.Tags)
			}
			return a.change(ctx, args, opts.DryRun, func(p project) ([]ui.Result, error) { return p.Prune(ctx, p.fns, opts) })
		}),
	}
	command.Flags().IntVar(&opts.Keep, "keep", 0, "keep the newest `N`")
	command.Flags().StringVar(&opts.Tags, "tags", "", "also remove the tags that match this `glob`")
	command.Flags().BoolVar(&opts.DryRun, "dry-run", false, "only say what would be deleted")
	must(command.MarkFlagRequired("keep"))
	return command
}
