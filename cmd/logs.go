package cmd

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/internal/logs"
)

func (a *app) logs() *cobra.Command {
	var follow bool
	var since string
	command := &cobra.Command{
		Use:   "logs [FN...]",
		Short: "Read the functions' logs",
		Example: `  fnwatch logs api --since 2h
  fnwatch logs -f`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.actionWithoutEnv(func(ctx context.Context, args []string) error {
			start, err := parseSince(since, time.Now())
			if err != nil {
				return err
			}
			return a.withProject(args, a.out().Stream, func(p project) error {
				err := logs.Show(ctx, p.Project, p.out, p.fns, start, follow)
				if ctx.Err() != nil {
					return exitInterrupted
				}
				return err
			})
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new entries")
	command.Flags().StringVar(&since, "since", "10m", "how far back to start: an `age` such as 90s, 2h or 3d, or an RFC 3339 time")
	return command
}

func parseSince(since string, now time.Time) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, since); err == nil {
		return t, nil
	}
	if age, err := time.ParseDuration(since); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, ok := strings.CutSuffix(since, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 14); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	return time.Time{}, usagef("--since %s is neither an age nor a time; give one such as 10m, 3d or 2026-01-31T09:00:00Z", since)
}
