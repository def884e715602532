package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/reconcile"
)

func (a *app) promote() *cobra.Command {
	var goal plan.Push
	var from string
	command := &cobra.Command{
		Use:   "promote [FN...] --from STAGE",
		Short: "Push the package that another stage runs, with no build",
		Long: `Promote is a push whose package is the one deployed in another stage, which may be in
another account. Settings and the release are this stage's.`,
		Example:           `  fnwatch promote --from staging --stage prod`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if from == "" {
				return usagef("promote needs --from STAGE, the stage whose package to ship")
			}
			source, err := a.loadStage(config.Options{Stage: from, WithoutEnv: true})
			if err != nil {
				return err
			}
			return a.change(ctx, args, false, func(p project) ([]reconcile.Outcome, error) {
				if from == p.Config.Stage {
					return nil, usagef("--from names the stage being pushed to; choose that one with --stage")
				}
				if err := p.checkAlias(goal.Tag); err != nil {
					return nil, err
				}
				return p.Promote(ctx, p.fns, source, goal)
			})
		}),
	}
	addPushFlags(command, &goal)
	command.Flags().StringVar(&from, "from", "", "the `stage` to take the package from")
	must(command.RegisterFlagCompletionFunc("from", a.completeStages))
	return command
}
