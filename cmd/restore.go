package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/plan"
)

func (a *app) restore() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "restore FN...",
		Short: "Put back the code that fnwatch overwrote and had not deployed itself",
		Long: `Before it replaces code that something else deployed, such as Terraform, fnwatch saves
that code in .fnwatch/. Restore deploys it again, and changes nothing else.`,
		Example:           `  fnwatch restore api`,
		Args:              needsFunction,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.changeTo(ctx, args, plan.Restore{Force: force}, false, nil)
		}),
	}
	addForceFlag(command, &force)
	return command
}
