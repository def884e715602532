package ui

import (
	"context"
	"os/exec"
)

// Actions are what the panel's keys do. Each but Pause may take long. What they
// change arrives as events; an error is one that no event reports.
type Actions interface {
	// Pause stops or resumes pushing on save.
	Pause(paused bool)
	// Push deploys a function as a save would; force goes over drift.
	Push(ctx context.Context, function string, force bool) error
	// Publish deploys a function, publishes a version and moves its aliases.
	Publish(ctx context.Context, function string) error
	// SetAlias sends percent of an alias's traffic to a version; 100 moves it.
	SetAlias(ctx context.Context, function, alias, version string, percent float64) error
	// Rollback rolls alias back or, if it is empty, does as the command does.
	Rollback(ctx context.Context, function, alias string) error
	// PreviewRollback returns what Rollback would do, and changes nothing.
	PreviewRollback(ctx context.Context, function, alias string) (Result, error)
	// Invoke calls a function with its invoke: event, or else with {}.
	Invoke(ctx context.Context, function string) error
	// Diff returns what a push would do, with a patch.
	Diff(ctx context.Context, function string) (Result, error)
	// Logs sends a function's recent and future log entries as events, each
	// once, until ctx ends. A later call starts again with the recent ones.
	Logs(ctx context.Context, function string) error
}

// ExtraActions is what [Actions] may also offer. Without it, the keys that need it
// say so, and the panel follows only the selected function's log.
type ExtraActions interface {
	// FollowLogs is Logs for several functions at once.
	FollowLogs(ctx context.Context, functions []string) error
	// Events lists the project's event files, and the built-in kinds of event that
	// suit a function.
	Events(function string) (files, kinds []string, err error)
	// Call is Invoke with a choice of version and event.
	Call(ctx context.Context, call Call) error
	// Compare returns the files and the patch that lead from a version to the source.
	Compare(ctx context.Context, function, version string) (Result, error)
	// Settings returns a function's settings, From as the cloud has them and To as
	// the config does: those that a push would leave, and those that it would change.
	Settings(ctx context.Context, function string) (same, different []Setting, err error)
	// Editor returns the command that opens the first file that a message names, at its line.
	Editor(function, message string) (*exec.Cmd, error)
}

// LocalActions is what [Actions] also offers when the functions answer at a local address.
type LocalActions interface {
	// Addresses lists a function's URLs, each after its method if it takes only one.
	// It returns at once.
	Addresses(function string) []string
	// Replay sends a [Request] again, to the code that now answers it.
	Replay(ctx context.Context, id string) error
	// ReplayOnSave replays a request after each save of its function, in place of any
	// that was chosen before. An empty id stops that. It returns at once.
	ReplayOnSave(id string)
}

// Call says what to invoke, and with which event.
type Call struct {
	Function string
	// Version is empty for the code that is deployed now.
	Version string
	// File or Kind is one that Events listed. With neither, the event is Invoke's.
	File, Kind string
}
