// Package amazon is the AWS half of the local cloud: Lambda, and as much of S3, STS, CloudWatch
// and its Logs as deploying to it takes. It routes each request by the service that it was signed for.
package amazon

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/cloudwatch"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/lambda"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/logs"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/s3"
	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

// Config is what the services run on.
type Config = wire.Cloud

// Handler serves all the services. It trusts its callers, so check them first.
type Handler struct {
	cloud  *wire.Cloud
	lambda *lambda.Service
}

// New returns a handler, which must be closed.
func New(cfg Config) *Handler {
	return &Handler{cloud: &cfg, lambda: lambda.New(&cfg)}
}

// Lambda returns the service that runs functions.
func (h *Handler) Lambda() *lambda.Service { return h.lambda }

// Close ends the functions that are running.
func (h *Handler) Close() { h.lambda.Close() }

// SetAlarm makes a CloudWatch alarm go off or fall quiet.
func (h *Handler) SetAlarm(region, name string, firing bool) error {
	return cloudwatch.SetAlarm(h.cloud, region, name, firing)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Amzn-RequestId", wire.NewID())
	var err error
	switch service(r) {
	case "lambda":
		err = h.lambda.Serve(w, r)
	case "s3":
		err = s3.Serve(h.cloud, w, r)
	case "logs":
		err = logs.Serve(h.cloud, w, r)
	case "cloudwatch":
		err = cloudwatch.Serve(h.cloud, w, r)
	default:
		err = h.serveIdentity(w, r)
	}
	if err != nil {
		wire.WriteError(w, r, err)
	}
}

// Operation names the call that r makes, as "service:Name", and reports whether it changes anything.
func Operation(r *http.Request) (name string, write bool) {
	switch service(r) {
	case "lambda":
		name, write = lambda.Operation(r)
	case "s3":
		name, write = s3.Operation(r)
	case "logs":
		name = logs.Operation(r)
	case "cloudwatch":
		name, write = cloudwatch.Operation(r)
	default:
		name = queryAction(r)
	}
	return service(r) + ":" + cmp.Or(name, "Unknown"), write
}

// AccessKey returns the access key id that r was signed with, or "" if it is no AWS call.
func AccessKey(r *http.Request) string { return wire.ScopeOf(r).AccessKey }

// Refuse tells the caller, in words that its SDK understands, that its credentials are not valid.
func Refuse(w http.ResponseWriter, r *http.Request, message string) {
	code := "UnrecognizedClientException"
	switch service(r) {
	case "s3":
		code = "InvalidAccessKeyId"
	case "sts":
		code = "InvalidClientTokenId"
	}
	wire.WriteError(w, r, wire.Errorf(http.StatusForbidden, code, "%s", message))
}

// service names the service that r calls, as IAM does.
func service(r *http.Request) string {
	switch name := wire.ScopeOf(r).Service; name {
	case "":
		return "lambda" // only its code downloads have no credential
	case "monitoring":
		return "cloudwatch"
	default:
		return name
	}
}

func (h *Handler) serveIdentity(w http.ResponseWriter, r *http.Request) error {
	if name, _ := Operation(r); name != "sts:GetCallerIdentity" {
		return wire.Unsupported(r, name)
	}
	wire.WriteXML(w, http.StatusOK, "GetCallerIdentityResponse", struct {
		Account string `xml:"GetCallerIdentityResult>Account"`
		ARN     string `xml:"GetCallerIdentityResult>Arn"`
		UserID  string `xml:"GetCallerIdentityResult>UserId"`
	}{h.cloud.Account, "arn:aws:iam::" + h.cloud.Account + ":user/local", "AIDALOCAL"})
	return nil
}

// queryAction reads the action from the start of a form body, which it leaves to be read again.
func queryAction(r *http.Request) string {
	if r.Body == nil {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, 4096))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	form, _ := url.ParseQuery(string(start))
	return form.Get("Action")
}
