package cmd

import (
	"cmp"
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"
)

// The linker sets these in a release build.
var version, commit string

func releaseVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// releaseCommit is the commit that fnwatch was built from, if that is known.
func releaseCommit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(commit, stampedCommit(info))
	}
	return commit
}

// stampedCommit finds the commit in what the go command records: the revision after
// "go build" in a checkout, and the end of a pseudo-version after "go install ...@COMMIT".
func stampedCommit(info *debug.BuildInfo) string {
	revision, _ := module.PseudoVersionRev(info.Main.Version) // a tag has none
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			revision = setting.Value
		}
	}
	return revision[:min(len(revision), 7)]
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print fnwatch's version",
		Example: `  fnwatch version --json`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			a.out().Version(releaseVersion(), releaseCommit())
			return nil
		}),
	}
}
