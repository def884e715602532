// Package gate finds out whether a new version works: it makes a release's checks, and
// watches a canary. What it finds is a fact for package plan.
package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/calls"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// Name returns a check as the config has it, with an event's file from the project's folder.
func Name(c deployer.Check, fn config.Function) string {
	if c.Event == "" {
		return c.Method + " " + c.Path
	}
	if rel, err := filepath.Rel(fn.Build.Project, c.Event); err == nil {
		return filepath.ToSlash(rel)
	}
	return c.Event
}

// Validate fails if one of fn's checks cannot be made, as when its event is missing.
func Validate(fn config.Function) error {
	for _, c := range fn.Deploy.Release.Checks {
		if _, err := callFor(fn, c); err != nil {
			return fmt.Errorf("release.checks: %w", err)
		}
	}
	return nil
}

// Check calls a version of fn once, and judges the reply. An error means that the
// call could not be made, which says nothing of the version.
func Check(ctx context.Context, caller deployer.Caller, fn config.Function, c deployer.Check, version string) (plan.Answer, error) {
	call, err := callFor(fn, c)
	if err != nil {
		return plan.Answer{}, err
	}
	call.Version, call.Logs = version, true
	start := time.Now()
	response, err := caller.Call(ctx, call)
	if err != nil {
		return plan.Answer{}, err
	}
	answer := judge(c, response, fn)
	answer.Name, answer.Version, answer.Took = Name(c, fn), version, time.Since(start)
	mask := fn.Deploy.Settings.Env.Mask
	answer.Body, answer.Logs = mask(answer.Body), mask(response.Logs)
	return answer, nil
}

func callFor(fn config.Function, c deployer.Check) (deployer.Call, error) {
	if c.Event != "" {
		payload, err := event.ReadFile(c.Event)
		return deployer.Call{Payload: payload}, err
	}
	return calls.HTTP(fn, c.Method+" "+c.Path, nil)
}

// judge compares a response with what c expects. A Lambda function's reply to an event
// is looked at both as it is and, if it is a gateway's, as the body that it holds.
func judge(c deployer.Check, r deployer.Response, fn config.Function) plan.Answer {
	a := plan.Answer{Status: r.Status, Body: string(r.Body)}
	bodies := [][]byte{r.Body}
	if r.Status == 0 && r.Failure != "" {
		a.Failure = "the function raised " + r.Failure
		return a
	}
	if r.Status == 0 {
		switch reply, err := event.ReadReply(calls.Format(fn), r.Body); {
		case c.Event == "" && err != nil:
			a.Status, a.Failure = reply.Status, err.Error()
			return a
		case c.Event == "":
			a.Status, a.Body, bodies = reply.Status, string(reply.Body), [][]byte{reply.Body}
		case err == nil:
			a.Status, bodies = reply.Status, append(bodies, reply.Body)
		default:
			var loose struct{ StatusCode int }
			_ = json.Unmarshal(r.Body, &loose)
			if loose.StatusCode == 0 {
				loose.StatusCode = http.StatusOK
			}
			a.Status = loose.StatusCode
		}
	}
	switch {
	case c.Status != 0 && a.Status != c.Status:
		a.Failure = fmt.Sprintf("the status is %d, not %d", a.Status, c.Status)
	case c.Status == 0 && a.Status >= http.StatusBadRequest:
		a.Failure = fmt.Sprintf("the status is %d", a.Status)
	case !slices.ContainsFunc(bodies, func(body []byte) bool { return bytes.Contains(body, []byte(c.Contains)) }):
		a.Failure = fmt.Sprintf("the reply does not contain %q", c.Contains)
	case c.JSON != "" && !slices.ContainsFunc(bodies, func(body []byte) bool { return includes(body, []byte(c.JSON)) }):
		a.Failure = "the reply does not include " + c.JSON
	}
	return a
}

// includes reports whether the JSON value have holds all that want does: each of an
// object's keys, and each of an array's items in any place.
func includes(have, want json.RawMessage) bool {
	var haveFields, wantFields map[string]json.RawMessage
	if json.Unmarshal(want, &wantFields) == nil && wantFields != nil {
		matches := json.Unmarshal(have, &haveFields) == nil && haveFields != nil
		for key, value := range wantFields {
			matches = matches && includes(haveFields[key], value)
		}
		return matches
	}
	var haveItems, wantItems []json.RawMessage
	if json.Unmarshal(want, &wantItems) == nil && wantItems != nil {
		matches := json.Unmarshal(have, &haveItems) == nil && haveItems != nil
		for _, item := range wantItems {
			matches = matches && slices.ContainsFunc(haveItems, func(other json.RawMessage) bool { return includes(other, item) })
		}
		return matches
	}
	// Decoding makes 1.0 equal to 1, and an escaped letter to the letter.
	var haveScalar, wantScalar any
	return json.Unmarshal(have, &haveScalar) == nil && json.Unmarshal(want, &wantScalar) == nil && haveScalar == wantScalar
}
