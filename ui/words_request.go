package ui

import (
	"net/http"
	"strconv"

	"github.com/fnwatch/fnwatch/ui/internal/text"
)

// target is what was asked for: "GET /orders/7".
func (r Request) target() string { return text.Line(r.Method + " " + r.Path) }

// headline says how a request went: "GET /orders/7 200 · version 8 · 3ms".
func (r Request) headline() string {
	style := text.Green
	switch {
	case r.failed():
		style = text.Red
	case r.Status >= http.StatusBadRequest:
		style = text.Yellow
	}
	return text.Join(dot, r.target()+" "+style.Paint(strconv.Itoa(r.Status)), labelled("version", r.Version), milliseconds(r.Milliseconds))
}

// failed reports whether the fault was the function's. A 404 is the caller's.
func (r Request) failed() bool {
	return r.Error != "" || r.Status >= http.StatusInternalServerError
}
