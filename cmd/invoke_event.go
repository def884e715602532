package cmd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/calls"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/event"
)

// eventFlags say what invoke sends.
type eventFlags struct {
	data, kind, request string
	stdin               io.Reader
}

func (f eventFlags) isHTTP() bool { return f.request != "" || f.kind == event.HTTP }

// call returns the call that the flags describe for fn.
func (f eventFlags) call(fn config.Function) (deployer.Call, error) {
	if f.request != "" && f.kind != "" && f.kind != event.HTTP {
		return deployer.Call{}, fmt.Errorf("--http makes an HTTP event, and --event asks for %s; keep one", f.kind)
	}
	if f.kind == "" && f.request == "" {
		if f.data == "" {
			payload, err := event.ReadFile(fn.Invoke)
			return deployer.Call{Payload: payload}, err
		}
		payload, err := f.read(event.Read)
		return deployer.Call{Payload: payload}, err
	}
	data, err := f.read(event.ReadData)
	switch {
	case err != nil:
		return deployer.Call{}, err
	case f.isHTTP() && len(data) == 0:
		return calls.HTTP(fn, cmp.Or(f.request, "GET /"), nil)
	case f.isHTTP():
		return calls.HTTP(fn, cmp.Or(f.request, "POST /"), data)
	case len(data) == 0:
		data = []byte("{}")
	}
	return calls.Event(fn, f.kind, data)
}

// read gives parse what --data leads to, and a name for it.
func (f eventFlags) read(parse func(name string, r io.Reader) ([]byte, error)) ([]byte, error) {
	if f.data == "-" {
		return parse("stdin", f.stdin)
	}
	if path, isFile := strings.CutPrefix(f.data, "@"); isFile && path != "" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the event: %w", err)
		}
		defer file.Close()
		return parse(path, file)
	}
	data, err := parse("--data", strings.NewReader(f.data))
	if err != nil {
		return nil, fmt.Errorf("%w, or a file as @FILE", err)
	}
	return data, nil
}
