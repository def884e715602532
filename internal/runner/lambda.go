package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Invocation is one event for a Lambda function.
type Invocation struct {
	ID, FunctionARN, ClientContext string
	Event                          []byte
	// Log receives what the function prints, also after it has answered, until its next call.
	Log func(Line)
	// Stream, if it is set, receives a streamed answer as it is written, in place of [Result.Payload].
	Stream func(contentType string, body io.Reader)
	// Answered, if it is set, is given the result of a function that ran to its end, without
	// waiting for its last lines to reach Log.
	Answered func(Result)
}

// Result is a Lambda function's answer.
type Result struct {
	Payload []byte
	// Failed means that the payload describes an error.
	Failed   bool
	Duration time.Duration
}

// Problem returns the type and message of a failed result's error.
func (r Result) Problem() string {
	var report struct{ ErrorType, ErrorMessage string }
	if json.Unmarshal(r.Payload, &report) != nil || report.ErrorType == "" {
		return string(r.Payload)
	}
	return report.ErrorType + ": " + report.ErrorMessage
}

func failure(errorType, message string) Result {
	payload, _ := json.Marshal(map[string]string{"errorType": errorType, "errorMessage": message}) // Strings always encode.
	return Result{Payload: payload, Failed: true}
}

// Invoke calls a Lambda function, and kills its instance if ctx ends first. Whatever is wrong with
// the function, or keeps this machine from running it, is a failed result and not an error.
func (r *Runner) Invoke(ctx context.Context, spec Spec, call Invocation) (result Result, err error) {
	err = r.call(ctx, spec, call.Log, func(ctx context.Context, in *instance) (err error) {
		began := time.Now()
		result, err = in.invoke(ctx, call)
		if result.Duration = time.Since(began); err == nil && call.Answered != nil {
			call.Answered(result)
		}
		return err
	})
	loadErr, atLoad := errors.AsType[*LoadError](err)
	switch {
	case err == nil, errors.Is(err, ErrReplaced):
		return result, err
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case r.closing.Err() != nil:
		return Result{}, errClosed
	case errors.Is(err, ErrTimeout):
		timedOut := call.fail("Sandbox.Timedout", fmt.Sprintf("Task timed out after %.2f seconds", spec.Timeout.Seconds()))
		timedOut.Duration = result.Duration
		return timedOut, nil
	case atLoad:
		return Result{Payload: loadErr.payload, Failed: true}, nil
	}
	return call.fail("Runtime.InvalidEntrypoint", err.Error()), nil
}

func (in *instance) invoke(ctx context.Context, call Invocation) (Result, error) {
	defer context.AfterFunc(ctx, in.kill)()
	deadline, _ := ctx.Deadline()
	var result Result
	select {
	case in.api.events <- pendingEvent{call, deadline}:
		result = in.awaitAnswer(call)
	case <-in.exited:
		if in.called && ctx.Err() == nil {
			return Result{}, errNotTaken
		}
	}
	switch {
	case ctx.Err() != nil:
		in.stop()
		return Result{}, context.Cause(ctx)
	case result.Payload != nil:
		return result, nil
	}
	in.stop()
	return call.fail("Runtime.ExitError", in.exitReason()), nil
}

// awaitAnswer returns a result without a payload if the runtime ends before it has answered.
func (in *instance) awaitAnswer(call Invocation) Result {
	for {
		select {
		case a := <-in.api.answers:
			if a.id == call.ID {
				return a.read(call.Stream)
			}
			close(a.done) // It is a second answer to an earlier call.
		case <-in.exited:
			return Result{}
		}
	}
}

func (p *process) exitReason() string {
	if p.state.Success() {
		return "Runtime exited without providing a reason"
	}
	return "Runtime exited with error: " + p.state.String()
}

func (call Invocation) fail(errorType, cause string) Result {
	message := fmt.Sprintf("RequestId: %s Error: %s", call.ID, cause)
	call.Log(Line{Text: message})
	return failure(errorType, message)
}
