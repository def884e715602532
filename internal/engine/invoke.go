package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// maxEvent is Google's limit on a request, and above Lambda's.
const maxEvent = 32 << 20

// ReadEvent reads a JSON event as editors and shells save it. Errors call it name.
func ReadEvent(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxEvent+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if len(data) > maxEvent {
		return nil, fmt.Errorf("%s is over %d MiB, which neither cloud accepts; send a smaller event", name, maxEvent>>20)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		line := 1 + strings.Count(string(data[:max(0, syntax.Offset-1)]), "\n")
		return nil, fmt.Errorf(`%s is not JSON: line %d: %w; give an event such as {"id": 1}`, name, line, syntax)
	}
	return data, nil
}

// ReadEventFile is [ReadEvent] on a file. With no path, the event is {}.
func ReadEventFile(path string) ([]byte, error) {
	if path == "" {
		return []byte("{}"), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the event: %w", err)
	}
	defer file.Close()
	return ReadEvent(path, file)
}

// Invoke calls a function once, through alias unless that is empty.
func (e *Engine) Invoke(ctx context.Context, fn config.Function, alias string, event []byte) (ui.Response, error) {
	cloud, err := e.reach(ctx, fn)
	if err != nil {
		return ui.Response{}, err
	}
	invoker, ok := cloud.(deployer.Invoker)
	if !ok {
		return ui.Response{}, errors.New("this kind of function cannot be invoked")
	}
	start := time.Now()
	response, err := invoker.Invoke(ctx, alias, event)
	return ui.Response{
		Function:     fn.Key,
		Version:      response.Version,
		Body:         string(response.Body),
		Error:        response.Failure,
		Milliseconds: time.Since(start).Milliseconds(),
	}, err
}

// reach opens a function that exists, with no lock and no wait: it serves and
// logs even in the middle of a deploy.
func (e *Engine) reach(ctx context.Context, fn config.Function) (deployer.Function, error) {
	j := e.newJob(fn)
	err := j.connect(ctx)
	if err == nil {
		j.seen, err = j.cloud.Observe(ctx)
	}
	if err != nil {
		return nil, err
	}
	return j.cloud, j.mustExist()
}
