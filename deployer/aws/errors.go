package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
)

// credentialCodes are how STS, Lambda, S3 and Logs each refuse credentials.
var credentialCodes = []string{
	"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException",
	"InvalidAccessKeyId", "InvalidToken", "InvalidSignatureException", "SignatureDoesNotMatch",
}

// busyPhrases tell the conflicts that pass, or that a fresh read resolves, from
// those that stay, such as deleting a version that an alias uses.
var busyPhrases = []string{
	"in progress", "following state: Pending", "following state: 'Pending'",
	"concurrent update operation", "concurrent requests", "already exist",
}

// The failures that this package has a way round.
var (
	errTooLarge = errors.New("the code and layers are too large together")
	errLate     = errors.New("the request's signature has expired")
)

const seePolicy = "`fnwatch doctor --policy` prints the rights that this config needs"

// explain turns an SDK error into one that is classified and safe to show. doing
// completes the sentence "cannot …".
func (f *function) explain(ctx context.Context, doing string, err error) error {
	if err == nil {
		return nil
	}
	return f.session.classify(ctx, doing, err, f.secrets())
}

func (s *session) classify(ctx context.Context, doing string, err error, secrets []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// An error from signing has been here already, and the SDK has wrapped it since.
	if classified, ok := errors.AsType[*deployer.Error](err); ok {
		return classified
	}

	code, cause := "", err.Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code, cause = api.ErrorCode(), api.ErrorCode()+": "+api.ErrorMessage()
	} else if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		cause = send.Err.Error()
	}
	// What follows this phrase is the whole environment, short values included.
	cause, _, _ = strings.Cut(cause, "String measured:")
	cause = strings.TrimSpace(redact.Text(cause, secrets))
	message := fmt.Sprintf("cannot %s: %s", doing, cause)

	switch {
	case strings.Contains(cause, "Signature expired"):
		return deployer.Errorf(errLate, `%s; either the request took over five minutes to send, in which case add "bucket:" to fnwatch.yaml so that zips go through S3, or this machine's clock is wrong`, message)
	case containsAny(cause, []string{"combined with layers", "Unzipped size"}):
		return deployer.Errorf(errTooLarge, "%s", message)
	case slices.Contains(credentialCodes, code):
		return s.refused(cause)
	case code == "PreconditionFailedException",
		strings.HasSuffix(code, "ConflictException") && containsAny(cause, busyPhrases),
		strings.Contains(cause, "is different from current CodeSHA256"):
		return deployer.Errorf(deployer.ErrChanged, "%s", message)
	case errors.Is(err, context.DeadlineExceeded), retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return deployer.Errorf(deployer.ErrTransient, "%s", message)
	case containsAny(cause, []string{"KMS", "kms:"}):
		message += "; a function with a key of its own needs kms:Decrypt, kms:Encrypt and kms:CreateGrant on that key, which `fnwatch doctor --policy` does not include"
	case isDenied(err):
		message += "; " + seePolicy
	case code == "CodeStorageExceededException":
		message += "; `fnwatch prune --keep N` frees storage"
	}
	return errors.New(message)
}

func containsAny(s string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}

func hasStatus(err error, status int) bool {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && response.HTTPStatusCode() == status
}

// isMissing reports whether err says that the resource is not there. A bare 404,
// as from a wrong endpoint, does not.
func isMissing(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && api.ErrorCode() == "ResourceNotFoundException"
}

func isDenied(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && strings.HasPrefix(api.ErrorCode(), "AccessDenied")
}

// isUnserved is also true of a stand-in for AWS that lacks the call altogether.
func isUnserved(err error) bool { return hasStatus(err, http.StatusNotFound) }
