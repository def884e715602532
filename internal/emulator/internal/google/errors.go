package google

import (
	"errors"
	"fmt"
	"net/http"
)

// code is one of the canonical error codes of Google's APIs.
type code struct {
	name string
	grpc int64
	http int
}

var (
	invalidArgument    = code{"INVALID_ARGUMENT", 3, http.StatusBadRequest}
	notFound           = code{"NOT_FOUND", 5, http.StatusNotFound}
	alreadyExists      = code{"ALREADY_EXISTS", 6, http.StatusConflict}
	permissionDenied   = code{"PERMISSION_DENIED", 7, http.StatusForbidden}
	failedPrecondition = code{"FAILED_PRECONDITION", 9, http.StatusBadRequest}
	conditionNotMet    = code{"FAILED_PRECONDITION", 9, http.StatusPreconditionFailed}
	aborted            = code{"ABORTED", 10, http.StatusConflict}
	unimplemented      = code{"UNIMPLEMENTED", 12, http.StatusNotImplemented}
	internal           = code{"INTERNAL", 13, http.StatusInternalServerError}
)

func (c code) errorf(format string, args ...any) error {
	return &apiError{HTTP: c.http, Status: c.name, Message: fmt.Sprintf(format, args...)}
}

// apiError is a refusal, in the form in which it goes on the wire.
type apiError struct {
	HTTP    int    `json:"code"`
	Message string `json:"message"`
	Status  string `json:"status"`
}

func (e *apiError) Error() string { return e.Message }

func missing(name string) error { return notFound.errorf("Resource '%s' was not found", name) }

func writeError(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		refusal = &apiError{HTTP: internal.http, Status: internal.name, Message: err.Error()}
	}
	writeJSON(w, refusal.HTTP, map[string]*apiError{"error": refusal})
}
