package lambda

import (
	"errors"
	"net/http"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

// Clients tell Lambda's errors apart by fragments of their text, so the messages keep to its words.

func invalid(format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidParameterValueException", format, args...)
}

func notFound(format string, args ...any) error {
	return wire.Errorf(http.StatusNotFound, "ResourceNotFoundException", format, args...)
}

var errNoResource = notFound("The resource you requested does not exist.")

func isNotFound(err error) bool {
	e, ok := errors.AsType[*wire.Error](err)
	return ok && e.Status == http.StatusNotFound
}

func conflict(format string, args ...any) error {
	return wire.Errorf(http.StatusConflict, "ResourceConflictException", format, args...)
}

func tooLarge(format string, args ...any) error {
	return wire.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLargeException", format, args...)
}

func unparsable(err error) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidRequestContentException", "Could not parse request body into json: %v", err)
}

// checkRevision passes when the caller gave no revision id, or the current one.
func checkRevision(given, current string) error {
	return checkRevisionOf("GetFunction/GetAlias", given, current)
}

func checkRevisionOf(reader, given, current string) error {
	if given != "" && given != current {
		return wire.Errorf(http.StatusPreconditionFailed, "PreconditionFailedException",
			"The Revision Id provided does not match the latest Revision Id. Call the %s API to retrieve the latest Revision Id", reader)
	}
	return nil
}
