package cmd

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/dev"
	"github.com/fnwatch/fnwatch/ui"
)

// panelBatch lets the panel take a burst of events at once, and draw it once.
const panelBatch = 1024

func (a *app) dev() *cobra.Command {
	var opts watchOptions
	var inspect []string
	command := &cobra.Command{
		Use:   "dev [FN...]",
		Short: "Push what differs, then push on every save",
		Long: `Dev pushes what differs, then watches each function's inputs and pushes on every save.
On a terminal it shows a panel, in which ? lists the keys; otherwise it prints lines.
With --local it also serves the functions over HTTP, by default at http://127.0.0.1:3000/FN/.
A failed build, a cloud error or a broken config does not end it.`,
		Example: `  fnwatch dev
  fnwatch dev api --local
  fnwatch dev --local --inspect api --replay
  fnwatch dev --json | jq 'select(.event == "result")'`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if wantsAddress := opts.listen != "" || opts.Replay || len(inspect) > 0; wantsAddress && !a.local {
				return usagef("--listen, --inspect and --replay are for functions that run on this machine; add --local")
			}
			if a.inspected, err = parseInspect(inspect); err != nil {
				return err
			}
			opts.Patterns, a.serves = args, a.local
			return a.watch(ctx, opts)
		}),
	}
	command.Flags().BoolVar(&opts.plain, "plain", false, "print lines instead of showing the panel")
	command.Flags().BoolVar(&opts.Poll, "poll", false, "poll for changes instead of listening for events")
	command.Flags().StringVar(&opts.listen, "listen", "", "with --local: the `address` to serve the functions at (default: local.listen, or 127.0.0.1:3000)")
	command.Flags().StringArrayVar(&inspect, "inspect", nil, "with --local: let a debugger attach to `FN[:PORT]`, and lift its timeout (default port: 9229)")
	command.Flags().BoolVar(&opts.Replay, "replay", false, "with --local: send a function's last request again after each save")
	return command
}

type watchOptions struct {
	dev.Options
	plain  bool
	listen string
}

// watch runs dev or status --watch: in the panel if there is a terminal for it.
func (a *app) watch(ctx context.Context, opts watchOptions) error {
	ctx, stop := context.WithCancel(ctx)
	panel := !opts.plain && !a.json && a.interactive() && isScreen(a.stdout)
	opts.Detail, opts.Outputs = panel, regularFiles(a.stdout, a.stderr)

	show, events := a.out().Stream, make(chan ui.Event, panelBatch)
	if panel {
		show = func(event ui.Event) {
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	}
	waiting := newBacklog()
	flush := waiting.deliver(show)
	defer func() {
		stop()
		flush()
	}()
	return a.withProject(opts.Patterns, waiting.add, func(p project) error {
		// Not a new search upward: if this file goes, that could find another project's.
		opts.Reload = func() (*config.Config, error) { return a.load(p.Config.Path, config.Options{Stage: p.Config.Stage}) }
		if a.serves {
			if err := a.serveSaves(p, &opts); err != nil {
				return err
			}
			defer opts.Address.Close()
		}
		d, err := dev.New(ctx, p.Project, p.out, opts.Options)
		if err != nil {
			return err
		}
		if !panel {
			d.Run(ctx)
			return exitInterrupted
		}
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			d.Run(ctx)
		}()
		err = ui.Panel(ctx, a.stdin, a.stdout, events, d.Actions())
		if ctx.Err() != nil || errors.Is(err, ui.ErrInterrupted) {
			err = exitInterrupted
		}
		stop()
		<-stopped
		return err
	})
}

// serveSaves opens the local address for dev, and says where it and the debuggers are.
func (a *app) serveSaves(p project, opts *watchOptions) (err error) {
	for _, key := range slices.Sorted(maps.Keys(a.inspected)) {
		if !slices.ContainsFunc(p.fns, func(fn config.Function) bool { return fn.Key == key }) {
			return usagef("--inspect names %q, which is not a function that this dev runs; give a function's key", key)
		}
		p.out.Notify(key, ui.Info, "a debugger can attach at 127.0.0.1:%d", a.inspected[key])
	}
	if opts.Address, err = listen(opts.listen, p.Config, p.local, p.out); err != nil {
		return err
	}
	opts.Local = p.local
	p.out.Announce(func(s *ui.Session) { s.URL = opts.Address.URL() })
	return nil
}

func regularFiles(streams ...io.Writer) (files []fs.FileInfo) {
	for _, stream := range streams {
		if file, ok := stream.(*os.File); ok {
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				files = append(files, info)
			}
		}
	}
	return files
}
