package deployer

import (
	"context"
	"net/http"
	"time"
)

// Caller is a [Function] of which any one version can be called, also one that
// no alias leads to yet.
type Caller interface {
	// Call calls the function exactly once. It follows an Observe that found the
	// function, and leaves every alias and all traffic as they were. An error that
	// the function raises is a Response, not an error.
	Call(ctx context.Context, call Call) (Response, error)
}

// Call is one call of a function.
type Call struct {
	// Version or Alias says what to call. With neither, it is the function itself.
	Version, Alias string
	// Payload is the JSON event, or the body of an HTTP request.
	Payload []byte
	// Method, if it is set, makes the call an HTTP request, which only a cloud that
	// hands functions the request itself can send. Path includes the query.
	Method, Path string
	Header       http.Header
	// Logs asks for [Response.Logs].
	Logs bool
}

// Monitor is a [Function] whose versions' calls and errors the cloud counts.
type Monitor interface {
	// Health reads all of q's span anew, since the counts of a past minute can
	// still grow. An alarm that does not exist is an error.
	Health(ctx context.Context, q HealthQuery) (Health, error)
}

// HealthQuery asks how one version has done behind one alias.
type HealthQuery struct {
	Alias, Version string
	Since          time.Time
	Alarms         []string
}

// Health is what the cloud has counted so far. No calls is not proof of health,
// as the counts may be late.
type Health struct {
	Calls, Errors int64
	// Firing lists the alarms that have gone off.
	Firing []string
	// Delay is how long after a call begins it is sure to have been counted. It is
	// zero in the local cloud.
	Delay time.Duration
}

// Check is a call that a new version must answer well before an alias moves to it.
type Check struct {
	// Event is the absolute path of an event file. If it is empty, Method and Path
	// make an HTTP request.
	Event        string
	Method, Path string

	// Status is the reply's expected status. Zero accepts any below 400.
	Status int
	// Contains is text that the reply's body must hold.
	Contains string
	// JSON, if not empty, is a JSON value that must be a subset of the reply.
	JSON string
}

// Canary moves an alias to a new version in steps, and watches its health at each.
type Canary struct {
	// Steps are rising percentages below 100.
	Steps []float64
	// Hold is how long each step lasts, not counting the wait for late metrics.
	Hold time.Duration
	// MaxErrorRate is the percentage of the new version's calls that may fail.
	MaxErrorRate float64
	// MinCalls is how many calls each step must see.
	MinCalls int64
	Alarms   []string
}
