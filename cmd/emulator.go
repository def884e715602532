package cmd

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) emulator() *cobra.Command {
	var addr string
	command := &cobra.Command{
		Use:   "emulator",
		Short: "Serve the local cloud until stopped",
		Long: `Emulator serves the cloud that --local uses, and prints the environment that points
aws, gcloud and their SDKs at it. The state is the project's or, where there is no
config, this folder's. The config's functions are also served over HTTP, at local.listen.`,
		Example: `  fnwatch emulator > local.env &
  . ./local.env && aws lambda list-functions`,
		Args: cobra.NoArgs,
		RunE: a.actionWithoutEnv(func(ctx context.Context, _ []string) error {
			if a.latency < 0 {
				return usagef("--latency cannot be negative; give a duration such as 5s")
			}
			// The cloud needs only the config's place, so a broken one does not stand in its way.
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
			out := report.NewStream(ui.Session{Local: true}, a.out().Progress)
			a.local, a.serves = true, true
			server, err := a.startLocalCloud(dir, addr, out)
			if err != nil {
				return err
			}
			defer server.Close()
			serving := "the local cloud at " + server.URL()
			if _, err := os.Stat(path); err == nil {
				if address, err := a.serveReleases(ctx, server, out); err != nil {
					out.Notify("", ui.Warning, "the functions get no address and no local keys: %v", err)
				} else {
					defer address.Close()
					serving += ", and its functions at " + address.URL()
				}
			}
			a.out().Env(server.Env())
			out.Notify("", ui.Info, "serving %s; Ctrl-C stops it", serving)
			<-ctx.Done()
			return exitInterrupted
		}),
	}
	command.Flags().StringVar(&addr, "listen", "", "the loopback `address` of the cloud's API (default: a free port of 127.0.0.1)")
	command.Flags().DurationVar(&a.latency, "latency", 0, "how long each creation or update stays in progress, as a `duration` such as 5s")
	return command
}

// serveReleases serves what has been released of the config's functions at the local address.
func (a *app) serveReleases(ctx context.Context, here *local.Cloud, out *report.Stream) (*serve.Server, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	here.Configure(cfg)
	address, err := listen("", cfg, here, out)
	if err != nil {
		return nil, err
	}
	var functions []serve.Function
	providers := clouds(here)
	for _, fn := range cfg.Functions {
		functions = append(functions, local.Served(ctx, providers.Provider(cfg, fn.Cloud), fn, nil))
	}
	address.Route(functions, cfg.Local.CORS)
	return address, nil
}
