package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/dev"
	"github.com/fnwatch/fnwatch/ui"
)

// exitCode ends a command that has already said all that it has to.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitPending     exitCode = 3
	exitDrift       exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// usageError is a fault in the command line or the config.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// usage marks err, which may be nil, as a usageError.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// verdict is the exit of a command that drift stops. A failure wins over drift.
func verdict(results []ui.Result) error {
	if failure(results) == nil && anyIs(results, ui.Drifted) {
		return exitDrift
	}
	return failure(results)
}

// failure is the exit of a command that only reports drift.
func failure(results []ui.Result) error {
	if anyIs(results, ui.Failed) {
		return exitFailed
	}
	return nil
}

func anyIs(results []ui.Result, outcome ui.Outcome) bool {
	return slices.ContainsFunc(results, func(r ui.Result) bool { return r.Outcome == outcome })
}

// exit prints err if it has not been, and returns the process's exit code.
func (a *app) exit(ctx context.Context, err error) int {
	code, said := errors.AsType[exitCode](err)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		code, err = exitInterrupted, errors.New("interrupted")
	case said:
	case isUsage || errors.Is(err, dev.ErrProtected) || errors.Is(err, deployer.ErrAccount):
		code = exitUsage
	default:
		code = exitFailed
	}
	if err != nil && !said {
		a.out().Fail(err)
	}
	if err := a.out().Close(); err != nil && code == 0 {
		fmt.Fprintln(a.stderr, "fnwatch: cannot write the output:", err)
		code = exitFailed
	}
	return int(code)
}
