package report

import (
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/ui"
)

// Answered sends a request that the local address has answered.
func (s *Stream) Answered(e serve.Exchange) {
	s.Emit(ui.Event{Time: e.Began, Request: &ui.Request{
		ID: e.ID, Function: e.Function, Version: e.Version, Method: e.Method, Path: e.Path, Status: e.Status, Error: e.Problem,
		Milliseconds: e.Took.Milliseconds(), Logs: e.Logs, Header: e.Header, Body: string(e.Body), Reply: string(e.Reply),
	}})
}

// Printed sends a line that a local function printed when it had no request.
func (s *Stream) Printed(function, line string) {
	s.Emit(ui.Event{Log: &ui.Log{Function: function, Message: line}})
}
