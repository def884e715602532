package gcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
)

// httpError is Google's answer to a call that failed.
type httpError struct {
	status  int
	message string
}

func (e *httpError) Error() string { return e.message }

func (e *httpError) Unwrap() error {
	switch e.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return deployer.ErrTransient
	case http.StatusConflict, http.StatusPreconditionFailed:
		return deployer.ErrChanged
	}
	return nil
}

// classify turns a client library's error into an [httpError], or one of the
// deployer's kinds where Google gave no answer.
func classify(err error) error {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		status := answer.Code
		if status == http.StatusBadRequest && strings.Contains(answer.Message, "already in progress") {
			status = http.StatusConflict // as generation 2 says it
		}
		return &httpError{status, cmp.Or(answer.Message, http.StatusText(status))}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(err, deployer.ErrCredentials) {
			return failed.Err
		}
		return deployer.Errorf(deployer.ErrTransient, "no answer from Google: %v", failed.Err)
	}
	switch {
	case errors.Is(err, storage.ErrObjectNotExist), errors.Is(err, storage.ErrBucketNotExist):
		return &httpError{http.StatusNotFound, err.Error()}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, io.ErrUnexpectedEOF):
		return deployer.Errorf(deployer.ErrTransient, "no answer from Google: %v", err)
	}
	return err
}

func hasStatus(err error, status int) bool {
	answer, ok := errors.AsType[*httpError](err)
	return ok && answer.status == status
}

// mustWait reports whether Google turned a write away only for now.
func mustWait(err error) bool {
	busy := hasStatus(err, http.StatusConflict) && !strings.Contains(err.Error(), "already exists")
	return busy || hasStatus(err, http.StatusTooManyRequests)
}

// kinds are the errors that callers tell apart.
var kinds = []error{deployer.ErrCredentials, deployer.ErrChanged, deployer.ErrUnreachable, deployer.ErrTransient, deployer.ErrNoDownload, deployer.ErrInUse}

// conceal makes err fit to leave the package: it keeps its kind and its text,
// without secrets or signed URLs.
func conceal(ctx context.Context, err error, secrets []string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	text := redact.Text(err.Error(), secrets)
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return deployer.Errorf(kind, "%s", text)
		}
	}
	return errors.New(text)
}
