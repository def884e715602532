package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) push() *cobra.Command {
	var opts engine.PushOptions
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
			return a.change(ctx, args, false, func(p project) ([]ui.Result, error) {
				if err := p.checkAlias(opts.Tag); err != nil {
					return nil, err
				}
				return p.Push(ctx, p.fns, opts)
			})
		}),
	}
	addPushFlags(command, &opts)
	return command
}

func addPushFlags(command *cobra.Command, opts *engine.PushOptions) {
	addForceFlag(command, &opts.Force)
	command.Flags().StringVar(&opts.Tag, "tag", "", "publish, and give the version an alias with this `name` that never moves")
}

func addForceFlag(command *cobra.Command, force *bool) {
	command.Flags().BoolVar(force, "force", false, "go on over drift")
}
