package cmd

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/dev"
	"github.com/fnwatch/fnwatch/ui"
)

// panelBatch lets the panel take a burst of events at once, and draw it once.
const panelBatch = 1024

func (a *app) dev() *cobra.Command {
	var plain, poll bool
	command := &cobra.Command{
		Use:   "dev [FN...]",
		Short: "Push what differs, then push on every save",
		Long: `Dev pushes what differs, then watches each function's inputs and pushes on every save.
On a terminal it shows a panel, in which ? lists the keys; otherwise it prints lines.
A failed build, a cloud error or a broken config does not end it.`,
		Example: `  fnwatch dev
  fnwatch dev api --local
  fnwatch dev --json | jq 'select(.event == "result")'`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			return a.watch(ctx, dev.Options{Patterns: args, Poll: poll}, plain)
		}),
	}
	command.Flags().BoolVar(&plain, "plain", false, "print lines instead of showing the panel")
	command.Flags().BoolVar(&poll, "poll", false, "poll for changes instead of listening for events")
	return command
}

// watch runs dev or status --watch: in the panel if there is a terminal for it.
func (a *app) watch(ctx context.Context, opts dev.Options, plain bool) error {
	ctx, stop := context.WithCancel(ctx)
	panel := !plain && !a.json && a.interactive() && isScreen(a.stdout)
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
		d, err := dev.New(ctx, p.Project, p.out, opts)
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
