package cmd

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
)

func (a *app) keys() (functions, stages []string) {
	path, err := a.findConfig()
	if err != nil {
		return nil, nil
	}
	return config.Keys(path)
}

// completeFunctions offers the keys that are not on the command line yet.
func (a *app) completeFunctions(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	functions, _ := a.keys()
	return slices.DeleteFunc(functions, func(key string) bool { return slices.Contains(args, key) }), cobra.ShellCompDirectiveNoFileComp
}

// completeFunction offers keys for the first argument alone.
func (a *app) completeFunction(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeFunctions(command, args, typed)
}

func (a *app) completeStages(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	_, stages := a.keys()
	return stages, cobra.ShellCompDirectiveNoFileComp
}
