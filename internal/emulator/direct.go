package emulator

import (
	"context"
	"net/http"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/lambda"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// The methods in this file call a function from this process, with no API in between. The calls
// are logged and counted like any other. They suit only a server without [Options.Latency].

// Target is a function to call.
type Target struct {
	runner.ID
	Project string // on Google
	Alias   string // on Lambda, the one that releases move
	// Released calls what was last released. Otherwise a call goes to the newest code, except
	// that it follows a canary of that code, so that the canary has calls to judge.
	Released bool
}

// Outcome is how a request to a Google function ended.
type Outcome = google.Outcome

// Invoke calls a Lambda function, and also returns the version that ran.
func (s *Server) Invoke(ctx context.Context, t Target, invocation runner.Invocation) (string, runner.Result, error) {
	return s.amazon.Lambda().Invoke(ctx, t.onLambda(), invocation)
}

// Forward passes a request to a Google function. An error means that nothing was written to w.
func (s *Server) Forward(t Target, w http.ResponseWriter, request runner.Request) (Outcome, error) {
	return s.google.Forward(t.onGoogle(), w, request)
}

// Load starts an instance of a function, and does not call it.
func (s *Server) Load(ctx context.Context, t Target) error {
	if t.Cloud == runner.Google {
		return s.google.Load(ctx, t.onGoogle())
	}
	return s.amazon.Lambda().Load(ctx, t.onLambda())
}

func (t Target) onLambda() lambda.Target {
	return lambda.Target{ID: t.ID, Alias: t.Alias, Released: t.Released}
}

func (t Target) onGoogle() google.Target {
	return google.Target{ID: t.ID, Project: t.Project, Released: t.Released}
}
