package deployer

import (
	"errors"
	"fmt"
)

// The kinds of failure that callers treat differently. Any other is permanent:
// trying again without a change will not help.
var (
	// ErrChanged means that someone else wrote first, or is writing: read again.
	ErrChanged = errors.New("the function changed meanwhile")
	// ErrTransient means throttling, a server fault or no network. A write that
	// fails so may still have been applied.
	ErrTransient = errors.New("the cloud is unavailable")
	// ErrCredentials means that they are missing or have expired.
	ErrCredentials = errors.New("no valid credentials")
	// ErrAccount means that the credentials belong to the wrong account.
	ErrAccount = errors.New("wrong account")
	// ErrNoRegion and ErrNoProject mean that nothing says which one to use.
	ErrNoRegion  = errors.New("no region is set")
	ErrNoProject = errors.New("no project is set")
	// ErrNoDownload means that the deployed package cannot be had.
	ErrNoDownload = errors.New("the package cannot be downloaded")
	// ErrUnreachable is the [ErrTransient] of a download whose host does not answer.
	// A network may pass the cloud's API and still block that host for good.
	ErrUnreachable = fmt.Errorf("the package's host cannot be reached: %w", ErrTransient)
	// ErrInUse means that the cloud refuses to delete a version that it still needs.
	// The error's text is only the reason, as in [Spared].
	ErrInUse = errors.New("the version is in use")
	// ErrNoRecord means that the function's [Record] cannot be written: the
	// credentials lack the right, or there is no room for more tags.
	ErrNoRecord = errors.New("the record cannot be written")
)

// Error is a failure of one of those kinds. It drops the cause's chain on
// purpose: SDK errors hold request URLs and unmasked messages.
type Error struct {
	kind error
	text string
}

// Errorf returns an error that matches kind and reads as the format says.
func Errorf(kind error, format string, args ...any) error {
	return &Error{kind: kind, text: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.kind }
