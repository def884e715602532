package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/plan"
)

func (a *app) push() *cobra.Command {
	var goal plan.Push
	command := &cobra.Command{
		Use:   "push [FN...]",
		Short: "Build, compare, update and release, once",
		Long: `Push builds each function, compares it with the cloud, and updates in place only what
differs. If the config asks for a release, it then publishes and moves the aliases.
It stops with exit code 4 rather than overwrite someone else's deploy.`,
		Example: `  fnwatch push
  fnwatch push 'orders-*' --stage prod --yes
  fnwatch push api --tag build-120`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.changeTo(ctx, args, goal, false, func(p project) error { return p.checkAlias(goal.Tag) })
		}),
	}
	addPushFlags(command, &goal)
	return command
}

func addPushFlags(command *cobra.Command, goal *plan.Push) {
	addForceFlag(command, &goal.Force)
	command.Flags().StringVar(&goal.Tag, "tag", "", "publish, and give the version an alias with this `name` that never moves")
}

func addForceFlag(command *cobra.Command, force *bool) {
	command.Flags().BoolVar(force, "force", false, "go on over drift")
}
