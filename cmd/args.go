package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// needsFunction is for the commands where "none means all" would be too easy a slip.
func needsFunction(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usagef("%s needs a function's key, or '*' for all of them", command.Name())
	}
	return nil
}

// exactly answers a wrong number of arguments with the right ones.
func exactly(n int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != n {
			return usagef("the arguments are: %s %s", command.Parent().CommandPath(), command.Use)
		}
		return nil
	}
}

// group is the action of a command that only holds others.
func (a *app) group(command *cobra.Command, args []string) error {
	switch {
	case len(args) > 0:
		return usagef("unknown command %q for %q", args[0], command.CommandPath())
	case a.json:
		return usagef("%s needs a command", command.CommandPath())
	}
	return command.Help()
}

// refuseEmptyFlags catches a flag whose variable was unset, as in --stage "$STAGE",
// which would otherwise pass for no flag at all.
func refuseEmptyFlags(command *cobra.Command, _ []string) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = usagef("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}
