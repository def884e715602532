package cmd

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) emulator() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "emulator",
		Short: "Serve the local cloud until stopped",
		Long: `Emulator serves the cloud that --local uses, and prints the environment that points
aws, gcloud and their SDKs at it. The state is the project's or, where there is no
config, this folder's.`,
		Example: `  fnwatch emulator > local.env &
  . ./local.env && aws lambda list-functions`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			// Only the config's place matters, so a broken one does not stand in the way.
			path, err := a.findConfig()
			if err != nil {
				path = "fnwatch.yaml"
			} else if _, err := os.Stat(path); err != nil {
				return usagef("cannot read the config: %w", err)
			}
			dir, err := filepath.Abs(filepath.Dir(path))
			if err != nil {
				return err
			}
			server, err := startLocalCloud(reconcile.StateDir(dir), listen)
			if err != nil {
				return err
			}
			defer server.Close()
			a.out().Env(server.Env())
			a.out().Progress(ui.Event{Notice: &ui.Notice{Level: ui.Info, Message: "serving the local cloud at " + server.URL() + "; Ctrl-C stops it"}})
			<-ctx.Done()
			return exitInterrupted
		}),
	}
	command.Flags().StringVar(&listen, "listen", "", "the loopback `address` to listen on (default: a free port of 127.0.0.1)")
	return command
}
