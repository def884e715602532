package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	// handover is how long new code waits for the old code's calls to end, so that it can take
	// over their tree and unpack only what has changed.
	handover = 200 * time.Millisecond
	// inspectedTimeout stands in for none, since a function can ask how long it has left.
	inspectedTimeout = 24 * time.Hour
)

// ErrTimeout means that a function ran out of time.
var ErrTimeout = errors.New("the function ran out of time")

// errNotTaken means that a warm instance ended before it took a call, which another may therefore take.
var errNotTaken = errors.New("the instance has ended")

// LoadError means that a function's code failed before it could take a call.
type LoadError struct {
	Reason string
	// Output is what the function printed.
	Output []Line
	// OtherVersion is set if the interpreter was not the runtime's version.
	OtherVersion bool
	// payload is the runtime's own report, if it made one.
	payload []byte
	// root is where the code was unpacked, with a final separator.
	root string
}

func (e *LoadError) Error() string { return e.Reason }

// Report returns the reason with the stack trace that the runtime gave, or else with the output.
func (e *LoadError) Report() string {
	var reported struct{ Trace, StackTrace []string }
	_ = json.Unmarshal(e.payload, &reported) // Without a report, the output tells.
	lines := slices.Concat(reported.Trace, reported.StackTrace)
	if len(lines) == 0 {
		for _, line := range e.Output[max(0, len(e.Output)-maxReported):] {
			lines = append(lines, line.Text)
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return runtimeFrame().MatchString(line) || strings.HasSuffix(e.Reason, line) })
	return strings.ReplaceAll(strings.Join(append([]string{e.Reason}, lines...), "\n"), e.root, "")
}

const maxReported = 30

// runtimeFrame matches the frames of a stack trace that are Node's own, or a shim's.
var runtimeFrame = lazy.Regexp(`^\s+at .*(node:|\[eval\])`)

// instance is a loaded function.
type instance struct {
	*process
	pool *pool
	// called is whether it has had a call before the present one.
	called    bool
	idleSince time.Time
	expiry    *time.Timer

	api    *runtimeAPI // on Lambda
	server *httpServer // on Google
}

// load unpacks the pool's code, unless it has, and starts an instance.
func (p *pool) load(ctx context.Context) (*instance, error) {
	if err := p.unpack(); err != nil {
		return nil, err
	}
	for _, warning := range p.local.Warnings {
		p.runner.warn(p.spec.ID, "%s", warning)
	}
	in, start := &instance{pool: p}, (*instance).startLambda
	if p.spec.Cloud == Google {
		start = (*instance).startGoogle
	}
	err := start(in, ctx)
	if err == nil {
		in.expiry = time.AfterFunc(inspectedTimeout, in.kill)
		p.runner.work.Go(func() { p.runner.keepSpare(in) })
		return in, nil
	}
	if in.process != nil {
		in.stop()
		if failure, ok := errors.AsType[*LoadError](err); ok {
			in.output.sendTo(func(line Line) { failure.Output = append(failure.Output, line) })
			in.output.sendTo(nil)
			failure.OtherVersion, failure.root = p.otherVersion, p.task.root()+string(filepath.Separator)
		}
	}
	in.close()
	return nil, err
}

func (p *pool) unpack() (err error) {
	if p.task != nil {
		return nil
	}
	r, f := p.runner, p.function
	f.unpacking.Lock()
	defer f.unpacking.Unlock()
	var leaving []*pool
	p.locked(func() {
		leaving = slices.DeleteFunc(slices.Clone(f.pools), func(old *pool) bool { return !old.retired || old.task == nil })
	})
	waiting, cancel := context.WithTimeout(r.closing, handover)
	defer cancel()
	for _, old := range leaving {
		select {
		case <-old.vacated:
		case <-waiting.Done():
		}
	}

	owner, readOnly := fmt.Sprintln(r.opts.Project, p.spec.ID), p.spec.Cloud == Lambda
	if len(p.spec.Layers) > 0 && p.layers == nil {
		if p.layers, err = r.trees.acquire(r.closing, owner+"layers", merge(p.spec.Layers), readOnly); err != nil {
			return err
		}
	}
	p.task, err = r.trees.acquire(r.closing, owner, mappedTo(p.local.Source, p.spec.Code), readOnly)
	return err
}

// call gives use an instance of spec, whose output goes to log from then on. When the function's
// time is up, use's context ends with the cause [ErrTimeout].
func (r *Runner) call(ctx context.Context, spec Spec, log func(Line), use func(context.Context, *instance) error) error {
	for {
		in, err := r.acquire(ctx, spec)
		if failure, ok := errors.AsType[*LoadError](err); ok {
			for _, line := range failure.Output {
				log(line)
			}
		}
		if err != nil {
			return err
		}
		if err := in.call(ctx, spec.Timeout, log, use); !errors.Is(err, errNotTaken) {
			return err
		}
	}
}

func (in *instance) call(ctx context.Context, timeout time.Duration, log func(Line), use func(context.Context, *instance) error) error {
	defer in.release()
	if in.pool.inspected() {
		timeout = inspectedTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w: its timeout is %s", ErrTimeout, timeout))
	defer cancel()
	in.output.sendTo(log)
	defer func() {
		in.called = true
		in.output.drain()
	}()
	return use(ctx, in)
}

func (in *instance) release() { in.pool.locked(func() { in.pool.offer(in) }) }

// close frees what the instance has besides its process.
func (in *instance) close() {
	if in.expiry != nil {
		in.expiry.Stop()
	}
	if in.api != nil {
		in.api.close()
	}
	if in.server != nil {
		in.server.transport.CloseIdleConnections()
	}
}

// startLimit returns a channel that delivers when a start has taken too long.
func (p *pool) startLimit(limit time.Duration) <-chan time.Time {
	if p.inspected() {
		return nil
	}
	return time.After(limit)
}

// warnOfVersion says so if an interpreter's version, such as 20.11.1, is not the runtime's, such as 22.
func (p *pool) warnOfVersion(language, want string, found interpreter) {
	if p.otherVersion = !strings.HasPrefix(found.Version, want+"."); p.otherVersion {
		p.runner.warn(p.spec.ID, "the runtime is %s, but %s %s runs it here; put %[2]s %[4]s on PATH to match the cloud", p.spec.Runtime, language, found.Version, want)
	}
}
