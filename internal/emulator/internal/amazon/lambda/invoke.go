package lambda

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

const (
	maxPayload      = 6 << 20
	maxAsyncPayload = 1 << 20

	// maxRunning keeps a runaway caller from filling this machine with processes.
	maxRunning = 64
)

func (c *call) invoke() error {
	kind := cmp.Or(c.r.Header.Get("X-Amz-Invocation-Type"), "RequestResponse")
	if err := checkText("invocationType", kind, oneOf("RequestResponse", "Event", "DryRun")); err != nil {
		return err
	}
	e := &execution{Service: c.Service, region: c.region}
	e.ID = c.w.Header().Get("X-Amzn-RequestId")
	if err := c.readEvent(e, kind); err != nil {
		return err
	}
	if err := c.chooser(e)(); err != nil {
		return err
	}
	if kind == "DryRun" {
		c.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	if err := c.admit(); err != nil {
		return err
	}
	if kind == "Event" {
		go func() {
			defer e.leave()
			_, _, _ = e.run(e.open, c.chooser(e)) // nobody waits for the answer, and failures are in the log
		}()
		c.w.WriteHeader(http.StatusAccepted)
		return nil
	}
	defer c.leave()
	return c.answer(e)
}

// answer runs the function for as long as its caller waits.
func (c *call) answer(e *execution) error {
	ctx, cancel := context.WithCancel(c.open)
	defer cancel()
	defer context.AfterFunc(c.r.Context(), cancel)()
	result, tail, err := e.run(ctx, c.chooser(e))
	if err := cmp.Or(err, c.State.FlushLogs()); err != nil {
		return err
	}
	header := c.w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Amz-Executed-Version", e.version.Version)
	if result.Failed {
		header.Set("X-Amz-Function-Error", "Unhandled")
	}
	if c.r.Header.Get("X-Amz-Log-Type") == "Tail" {
		header.Set("X-Amz-Log-Result", base64.StdEncoding.EncodeToString(tail))
	}
	_, _ = c.w.Write(result.Payload) // fails only if the caller has gone
	return nil
}

func (c *call) readEvent(e *execution, kind string) error {
	limit := int64(maxPayload)
	if kind == "Event" {
		limit = maxAsyncPayload
	}
	payload, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge("Request must be smaller than %d bytes for the InvokeFunction operation", limit)
	} else if err != nil {
		return err
	}
	if len(payload) == 0 {
		payload = []byte("{}")
	}
	clientContext, err := base64.StdEncoding.DecodeString(c.r.Header.Get("X-Amz-Client-Context"))
	if err := cmp.Or(err, json.Unmarshal(payload, new(json.RawMessage))); err != nil {
		return unparsable(err)
	}
	e.Event, e.ClientContext = payload, string(clientContext)
	return nil
}

func (c *call) chooser(e *execution) func() error {
	return func() error {
		e.chosen = time.Now()
		return c.transact(func() error { return c.choose(e) })
	}
}

// choose finds the version to run.
func (c *call) choose(e *execution) error {
	name, qualifier, err := c.named()
	if err != nil {
		return err
	}
	f, err := c.load(name, cmp.Or(qualifier, latest))
	if err != nil {
		return err
	}
	v, err := f.draw(qualifier)
	if err != nil {
		return err
	}
	if qualifier == "" && v.Settings.DurableConfig != nil {
		return invalid("You cannot invoke a durable function using an unqualified ARN.")
	}
	if err := c.wake(f, v); err != nil {
		return err
	}
	return e.choose(f, qualifier, v)
}

// draw returns the version that takes one call of a qualifier, by its weights if it is an alias.
func (f *function) draw(qualifier string) (*version, error) {
	if a := f.Aliases[qualifier]; a != nil {
		return f.resolve(a.pick())
	}
	if qualifier == "" && f.Latest.Settings.CapacityProviderConfig != nil {
		return f.resolve(latestPublished)
	}
	return f.resolve(qualifier)
}

// choose makes v the version to run, if it can be.
func (e *execution) choose(f *function, qualifier string, v *version) error {
	if v.Status.State != "Active" {
		return notInService(v)
	}
	if v == f.Latest {
		v = cmp.Or(f.Serving, v)
	}
	if v.Code.ImageURI != "" {
		return invalid("The local cloud cannot run container images.")
	}
	e.name, e.invokedARN, e.version = f.Name, f.qualified(qualifier), v
	return nil
}

// admit counts an invocation in, until leave.
func (s *Service) admit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.open.Err(); err != nil {
		return err
	}
	if s.running == maxRunning {
		return wire.Errorf(http.StatusTooManyRequests, "TooManyRequestsException", "Rate Exceeded.")
	}
	s.running++
	s.invocations.Add(1)
	return nil
}

func (s *Service) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	s.invocations.Done()
}
