package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/report"
)

func (a *app) invoke() *cobra.Command {
	var data, alias string
	var raw bool
	command := &cobra.Command{
		Use:   "invoke FN",
		Short: "Call a function once, and print its response",
		Long: `Invoke calls a function with --data, or else its invoke: file, or else {}. It is never
retried. An error that the function raises is printed, and the exit code is 1.`,
		Example: `  fnwatch invoke api --data '{"id": 7}'
  fnwatch invoke api --data @events/order.json --alias live
  jq -n '{id: 7}' | fnwatch invoke api --data -`,
		Args:              exactly(1),
		ValidArgsFunction: a.completeFunction,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			if raw && (a.json || isTerminal(a.stdout)) {
				return usagef("--raw is for a file or a pipe; redirect the output, and leave out --json")
			}
			return a.withProject(args, a.out().Progress, func(p project) error {
				fn, err := p.only(args[0])
				if err != nil {
					return err
				}
				payload, err := a.readEvent(data, fn)
				if err != nil {
					return usage(err)
				}
				reply, err := p.Invoke(ctx, fn, alias, payload)
				if err != nil {
					return fmt.Errorf("%s: %w", fn.Key, err)
				}
				response := report.Response(reply)
				if raw {
					a.out().RawResponse(response)
				} else {
					a.out().Response(response)
				}
				if response.Error != "" {
					return exitFailed
				}
				return nil
			})
		}),
	}
	command.Flags().StringVar(&data, "data", "", "the event: `JSON`, @FILE, or - for stdin")
	command.Flags().StringVar(&alias, "alias", "", "call through this alias, by `name`")
	command.Flags().BoolVar(&raw, "raw", false, "write the response byte for byte, to a file or a pipe")
	return command
}

func (a *app) readEvent(data string, fn config.Function) ([]byte, error) {
	switch path, isFile := strings.CutPrefix(data, "@"); {
	case data == "":
		return event.ReadFile(fn.Invoke)
	case data == "-":
		return event.Read("stdin", a.stdin)
	case isFile && path != "":
		return event.ReadFile(path)
	}
	payload, err := event.Read("--data", strings.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w, or a file as @FILE", err)
	}
	return payload, nil
}
