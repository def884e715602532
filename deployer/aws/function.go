package aws

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
	"github.com/fnwatch/fnwatch/deployer/internal/signed"
)

// latestPublished is what an unqualified invocation runs on Managed Instances.
const latestPublished = "$LATEST.PUBLISHED"

var errImage = errors.New("it is a container-image function, and Lambda cannot turn one into a zip function; deploy it with the tool that builds its image")

// function is a [deployer.Function] with every optional interface.
type function struct {
	provider *Provider
	session  *session
	clients  *clients
	spec     deployer.Spec
	target   deployer.Target
	warnings []string

	// owner is the function's name or, for a sandbox, that of the function it copies.
	owner string
	// original is the owner's settings, which are read only to create a sandbox.
	original *types.FunctionConfiguration

	// last is the latest reading of $LATEST, or nil if there was none to read.
	last *lambda.GetFunctionOutput
}

var _ interface {
	deployer.Function
	deployer.Layered
	deployer.Releaser
	deployer.Publisher
	deployer.Pruner
	deployer.ArchiveReader
	deployer.Invoker
	deployer.Caller
	deployer.Monitor
	deployer.Recorder
	deployer.SandboxOwner
} = (*function)(nil)

func (f *function) Target() deployer.Target { return f.target }

func (f *function) Observe(ctx context.Context) (deployer.Observed, error) {
	if err := f.read(ctx); err != nil {
		return deployer.Observed{}, err
	}
	if f.last == nil && f.spec.Sandbox != "" {
		if err := f.readOriginal(ctx); err != nil {
			return deployer.Observed{}, err
		}
	}
	return f.observed(ctx)
}

// get reads one version of the function, or $LATEST if version is empty. It
// returns nil if there is none. GetFunction has a quota of its own, far above
// that of GetFunctionConfiguration.
func (f *function) get(ctx context.Context, version string) (*lambda.GetFunctionOutput, error) {
	out, err := f.clients.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: &f.target.Name, Qualifier: nonEmpty(version)})
	switch {
	case isMissing(err):
		return nil, nil
	case err != nil:
		return nil, f.explain(ctx, "read "+f.target.Name, err)
	case out.Configuration == nil:
		return nil, errors.New("the answer to GetFunction is not Lambda's; check AWS_ENDPOINT_URL")
	}
	out.Code = cmp.Or(out.Code, &types.FunctionCodeLocation{})
	return out, nil
}

func (f *function) read(ctx context.Context) error {
	out, err := f.get(ctx, "")
	if err := cmp.Or(err, f.checkMark(out)); err != nil {
		return err
	}
	f.last = out
	return nil
}

// secrets returns the deployed and the declared environment values, to mask in errors.
func (f *function) secrets() []string {
	var deployed map[string]string
	if f.last != nil {
		deployed = variables(f.last.Configuration)
	} else if f.original != nil {
		deployed = variables(f.original)
	}
	return setting.Values(deployed, f.spec.Settings.Env)
}

func (f *function) observed(ctx context.Context) (deployer.Observed, error) {
	if f.last == nil {
		_, compared := f.changes(&types.FunctionConfiguration{})
		seen := deployer.Observed{Declared: compared.Declared, Warnings: f.warnings}
		if c := f.original; c != nil {
			// The sandbox's package must be built for the platform that it will inherit.
			seen.Runtime, seen.Handler, seen.Architecture = string(c.Runtime), aws.ToString(c.Handler), string(architecture(c))
			seen.Layers = layerARNs(c)
		}
		return seen, nil
	}
	c := f.last.Configuration
	if c.PackageType == types.PackageTypeImage {
		return deployer.Observed{}, errImage
	}
	_, compared := f.changes(c)
	id := unqualified(aws.ToString(c.FunctionArn))
	seen := deployer.Observed{
		Exists:       true,
		ID:           id,
		Version:      deployer.Latest,
		QualifiedID:  id + ":" + deployer.Latest,
		Modified:     parseTime(c.LastModified),
		Revision:     aws.ToString(c.RevisionId),
		Code:         f.code(c, ""),
		Runtime:      string(c.Runtime),
		Handler:      aws.ToString(c.Handler),
		Architecture: string(architecture(c)),
		Differences:  compared.Differences,
		Declared:     compared.Declared,
		Record:       recordIn(f.last.Tags),
		RecordDenied: f.last.TagsError != nil,
		Busy:         busy(c),
		Failure:      f.failure(c),
		Warnings:     f.warnings,
	}
	_, seen.Layers = f.splitLayers(c)
	if c.Environment != nil {
		seen.Env = c.Environment.Variables
	}
	if c.CapacityProviderConfig != nil {
		served, err := f.get(ctx, latestPublished)
		if err != nil {
			return deployer.Observed{}, err
		}
		if served == nil || !sameSnapshot(c, served.Configuration) {
			seen.Unfinished = latestPublished + ", which Managed Instances serve, is behind"
		}
	}
	return seen, nil
}

func (f *function) code(c *types.FunctionConfiguration, version string) deployer.Code {
	code := deployer.Code{Version: version, ZipSHA256: aws.ToString(c.CodeSha256)}
	code.Layer, _ = f.splitLayers(c)
	if code.ZipSHA256 != "" {
		code.Fingerprint = strings.TrimSpace(code.ZipSHA256 + " " + code.Layer)
	}
	return code
}

// busy does not count Inactive, which only an invocation ends.
func busy(c *types.FunctionConfiguration) string {
	switch {
	case c.State == types.StatePending:
		return "it is being prepared"
	case c.LastUpdateStatus == types.LastUpdateStatusInProgress:
		return "an update is in progress"
	}
	return ""
}

func (f *function) failure(c *types.FunctionConfiguration) string {
	var reason *string
	switch {
	case c.State == types.StateFailed:
		reason = c.StateReason
	case c.LastUpdateStatus == types.LastUpdateStatusFailed:
		reason = c.LastUpdateStatusReason
	default:
		return ""
	}
	return redact.Text(cmp.Or(aws.ToString(reason), "Lambda gave no reason"), f.secrets())
}

func (f *function) Download(ctx context.Context, code deployer.Code, w io.Writer) error {
	// The address is good for ten minutes, so it is fetched afresh.
	out, err := f.get(ctx, code.Version)
	if err != nil {
		return err
	}
	if out == nil || aws.ToString(out.Configuration.CodeSha256) != code.ZipSHA256 {
		return deployer.ErrChanged
	}
	return f.download(ctx, out.Code.Location, w)
}

func (f *function) download(ctx context.Context, address *string, w io.Writer) error {
	return signed.Client{Endpoint: f.clients.endpoint, Transport: f.clients.transport()}.Download(ctx, aws.ToString(address), w)
}

// unqualified cuts the version or alias off arn:aws:lambda:region:account:function:name.
func unqualified(arn string) string {
	const fields = 7
	parts := strings.Split(arn, ":")
	return strings.Join(parts[:min(len(parts), fields)], ":")
}

// parseTime reads Lambda's times, whose zone has no colon, and RFC 3339 ones.
func parseTime(s *string) time.Time {
	for _, layout := range []string{"2006-01-02T15:04:05Z0700", time.RFC3339} {
		if t, err := time.Parse(layout, aws.ToString(s)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

func nonEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
