package deployer

import (
	"context"
	"time"
)

// Invoker is a [Function] that can be called.
type Invoker interface {
	// Invoke calls the function exactly once with a JSON payload, through alias
	// if that is not empty. It follows an Observe that found the function. An
	// error raised by the function is a Response, not an error.
	Invoke(ctx context.Context, alias string, payload []byte) (Response, error)
}

// Response is a function's answer.
type Response struct {
	Body    []byte
	Version string // that ran, if the cloud says
	// Failure names the kind of error that the function raised, if it did.
	Failure string
	// Status is the HTTP status, where the function itself answers over HTTP.
	Status int
	// Logs is the end of what the call logged, if [Call.Logs] asked for it and the
	// cloud has it to hand.
	Logs string
}

// LogReader is a [Provider] that can read logs. It reads for several functions
// at once, since log quotas are far tighter than the number of functions.
type LogReader interface {
	// Logs returns every entry of fns, which this provider opened and observed,
	// stamped at or after since, in any order. A function that has never run has
	// none. Calls wait as long as the quota requires.
	Logs(ctx context.Context, fns []Function, since time.Time) ([]LogEntry, error)
}

// LogEntry is one line of a function's log.
type LogEntry struct {
	Target Target
	// ID is the same each time the entry is read, and unique within Target.
	ID      string
	Time    time.Time
	Version string
	Message string
	// Severity is the cloud's own level, such as "ERROR", if it gave one.
	Severity string
	// Fields is a JSON object of what a structured entry holds besides its message,
	// or is empty.
	Fields string
}
