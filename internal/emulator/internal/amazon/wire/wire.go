// Package wire holds what the emulated AWS services share: their setting, the caller's identity,
// and errors in each protocol.
package wire

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/runner"
)

// Cloud is what the services run on.
type Cloud struct {
	State   *state.Store
	Runner  *runner.Runner
	Account string
	Latency time.Duration // how long asynchronous work takes
	Now     func() time.Time

	// FailDeploy may be nil. A reason that it returns makes the work just accepted fail late.
	FailDeploy func(function string) string
}

// Scope is the credential that a request was signed with. The signature itself is not checked.
type Scope struct{ AccessKey, Region, Service string }

// ScopeOf reads the Signature Version 4 header of r. Without one, the scope is zero.
func ScopeOf(r *http.Request) Scope {
	credential, ok := strings.CutPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=")
	parts := strings.SplitN(credential, "/", 5) // key/date/region/service/…
	if !ok || len(parts) < 5 {
		return Scope{}
	}
	return Scope{AccessKey: parts[0], Region: parts[2], Service: parts[3]}
}

// NewID returns a random id in the form of a UUID.
func NewID() string { return event.NewID() }

// Unsupported is the error for a call that the emulator does not serve.
func Unsupported(r *http.Request, operation string) *Error {
	return Errorf(http.StatusBadRequest, "UnknownOperationException",
		"The local cloud does not serve %s.", cmp.Or(operation, r.Method+" "+r.URL.Path))
}
