// Package instance is Lambda's execution environment: it starts a function's runtime, hands it one
// event through the runtime API, and ends it.
package instance

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/runner"
)

// initTime is what a runtime gets for starting up, on top of the function's timeout.
const initTime = 10 * time.Second

// Invocation is one event for one function.
type Invocation struct {
	Runtime, Handler string
	Timeout          time.Duration
	Env              map[string]string

	// These folders stand in for /var/task, /opt and /tmp.
	Task, Layers, Scratch string

	ID, FunctionARN, ClientContext string
	Event                          []byte

	// Log receives each line that the function prints.
	Log func(line string)
}

// Result is a function's answer.
type Result struct {
	Payload  []byte
	Failed   bool // the payload describes an error
	Duration time.Duration
}

// Failure returns the result of a function that could not answer for itself.
func Failure(errorType, message string) Result {
	payload, _ := json.Marshal(map[string]string{"errorType": errorType, "errorMessage": message}) // strings always encode
	return Result{Payload: payload, Failed: true}
}

// Run returns once the function has answered and all of its processes have ended. Whatever is wrong
// with the function, or keeps this machine from running it, is a failed result and not an error.
func Run(ctx context.Context, in Invocation) (Result, error) {
	api, err := serveRuntimeAPI(in)
	if err != nil {
		return Result{}, err
	}
	defer api.close()
	process, err := in.start(ctx, api.addr)
	if err != nil {
		return in.fail("Runtime.InvalidEntrypoint", err.Error()), ctx.Err()
	}
	defer process.Stop()

	began := time.Now()
	timeout := time.NewTimer(initTime + in.Timeout)
	defer timeout.Stop()
	for {
		var result Result
		select {
		case began = <-api.began:
			timeout.Reset(in.Timeout)
			continue
		case result = <-api.result:
		case <-process.Done():
			result = in.afterExit(api, process)
		case <-timeout.C:
			process.Stop()
			result = in.fail("Sandbox.Timedout", fmt.Sprintf("Task timed out after %.2f seconds", in.Timeout.Seconds()))
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
		result.Duration = time.Since(began)
		return result, nil
	}
}

// afterExit allows for a runtime that answered and then exited at once.
func (in Invocation) afterExit(api *runtimeAPI, process *runner.Process) Result {
	select {
	case result := <-api.result:
		return result
	default:
	}
	if process.State().Success() {
		return in.fail("Runtime.ExitError", "Runtime exited without providing a reason")
	}
	return in.fail("Runtime.ExitError", "Runtime exited with error: "+process.State().String())
}

func (in Invocation) fail(errorType, cause string) Result {
	message := fmt.Sprintf("RequestId: %s Error: %s", in.ID, cause)
	in.Log(message)
	return Failure(errorType, message)
}
