package cmd

import (
	"cmp"
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The linker sets these in a release build.
var version, commit string

func releaseVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print fnwatch's version",
		Example: `  fnwatch version --json`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			a.out().Version(releaseVersion(), commit)
			return nil
		}),
	}
}
