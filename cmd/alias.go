package cmd

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/plan"
)

func (a *app) alias() *cobra.Command {
	command := &cobra.Command{
		Use:   "alias",
		Short: "Create, move, split or remove an alias",
		Example: `  fnwatch alias set api live 8
  fnwatch alias rm api preview`,
		RunE: a.group,
	}
	command.AddCommand(a.aliasSet(), a.aliasRemove())
	return command
}

func (a *app) aliasSet() *cobra.Command {
	var weight string
	command := &cobra.Command{
		Use:   "set FN NAME VERSION",
		Short: "Create or move an alias, or start a canary",
		Long: `Set points an alias at VERSION, which may also be another alias's name, for its target,
or "latest". With --weight, VERSION gets that share and the present target keeps the rest.
On Google generation 2, the alias "traffic" is the main URL's split.`,
		Example: `  fnwatch alias set api live 8 --weight 10
  fnwatch alias set api live 8
  fnwatch alias set api live preview
  fnwatch alias set thumbs traffic latest`,
		Args:              exactly(3),
		ValidArgsFunction: a.completeFunction,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			percent, err := strconv.ParseFloat(strings.TrimSuffix(weight, "%"), 64)
			if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
				return usagef("--weight %s is not a percentage; give a number from 0 to 100, such as 10", weight)
			}
			return a.changeTo(ctx, args[:1], plan.SetAlias{Name: args[1], Version: args[2], Percent: percent}, false, func(p project) error {
				if _, err := p.only(args[0]); err != nil {
					return err
				}
				return p.checkAlias(args[1])
			})
		}),
	}
	command.Flags().StringVar(&weight, "weight", "100", "the `percent` of traffic that VERSION gets")
	return a.withWake(command)
}

func (a *app) aliasRemove() *cobra.Command {
	return &cobra.Command{
		Use:               "rm FN NAME",
		Short:             "Remove an alias or a tag, and none of its versions",
		Example:           `  fnwatch alias rm api preview`,
		Args:              exactly(2),
		ValidArgsFunction: a.completeFunction,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			return a.changeTo(ctx, args[:1], plan.RemoveAlias{Name: args[1]}, false, func(p project) error {
				_, err := p.only(args[0])
				return err
			})
		}),
	}
}
