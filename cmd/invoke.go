package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/calls"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

type invokeOptions struct {
	eventFlags
	alias      string
	raw, print bool
}

func (a *app) invoke() *cobra.Command {
	opts := invokeOptions{eventFlags: eventFlags{stdin: a.stdin}}
	command := &cobra.Command{
		Use:   "invoke FN",
		Short: "Call a function once, and print its response",
		Long: `Invoke calls a function with --data, or else its invoke: file, or else {}. With --event or
--http, the data is wrapped in an event as the cloud would send it. The call is never
retried. An error that the function raises is printed, and the exit code is 1.`,
		Example: `  fnwatch invoke api --data '{"id": 7}'
  fnwatch invoke api --data @events/order.json --alias live
  fnwatch invoke api --http "POST /orders?x=1" --data '{"id": 7}'
  fnwatch invoke worker --event sqs --data '{"id": 7}' --print
  jq -n '{id: 7}' | fnwatch invoke api --data -`,
		Args:              exactly(1),
		ValidArgsFunction: a.completeFunction,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			if opts.raw && (a.json || isTerminal(a.stdout)) {
				return usagef("--raw is for a file or a pipe; redirect the output, and leave out --json")
			}
			return a.withProject(args, a.out().Progress, func(p project) error {
				fn, err := p.only(args[0])
				if err != nil {
					return err
				}
				call, err := opts.call(fn)
				if err != nil {
					return usage(err)
				}
				if opts.print {
					a.out().Response(ui.Response{Function: fn.Key, Body: string(call.Payload)})
					return nil
				}
				return a.send(ctx, p, fn, call, opts)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&opts.data, "data", "", "the event, or what --event or --http wraps: `JSON`, @FILE, or - for stdin")
	flags.StringVar(&opts.kind, "event", "", "wrap the data in an event of this `kind`: "+strings.Join(event.Kinds(), ", "))
	flags.StringVar(&opts.request, "http", "", "send an HTTP `request`, such as \"POST /orders?x=1\", with the data as its body")
	flags.BoolVar(&opts.print, "print", false, "print the event, and call nothing")
	flags.StringVar(&opts.alias, "alias", "", "call through this alias, by `name`")
	flags.BoolVar(&opts.raw, "raw", false, "write the response byte for byte, to a file or a pipe")
	_ = command.RegisterFlagCompletionFunc("event", cobra.FixedCompletions(event.Kinds(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

// send makes the call, and prints the response.
func (a *app) send(ctx context.Context, p project, fn config.Function, call deployer.Call, opts invokeOptions) error {
	call.Alias = opts.alias
	reply, err := p.Call(ctx, fn, call)
	if err != nil {
		return fmt.Errorf("%s: %w", fn.Key, err)
	}
	if opts.isHTTP() {
		reply.Response = calls.HTTPResponse(fn, reply.Response)
	}
	if a.local && opts.alias == "" && p.Outdated(ctx, fn) {
		p.out.Notify(fn.Key, ui.Warning, "the source is newer than the code that ran; run `fnwatch push %s --local` first, or keep `fnwatch dev --local` running", fn.Key)
	}
	if response := report.Response(reply); opts.raw {
		a.out().RawResponse(response)
	} else {
		a.out().Response(response)
	}
	if reply.Failure != "" {
		return exitFailed
	}
	return nil
}
