package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/smithy-go"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// maxDescription is Lambda's limit, in characters.
const maxDescription = 256

// origin is what a version's description says of where its code came from.
type origin struct{ digest, commit, by string }

// A version's description ends in the function's own, which it would otherwise
// have inherited. That also shows whether the description has changed since.
var versionNote = lazy.Regexp(`(?s)^fnwatch:1 digest=([0-9a-f]{64})(?: commit=(\S+))?(?: by=("(?:[^"\\]|\\.)*"))?(?: - .*)?$`)

func originOf(version *types.FunctionConfiguration) (o origin, noted bool) {
	m := versionNote().FindStringSubmatch(aws.ToString(version.Description))
	if m == nil {
		return origin{}, false
	}
	by, _ := strconv.Unquote(m[3]) // empty if nobody is named
	return origin{m[1], m[2], by}, true
}

// describe returns the description for a version of latest.
func (o origin) describe(latest *types.FunctionConfiguration) string {
	note := digestNote(o.digest)
	if o.commit != "" {
		note += " commit=" + o.commit
	}
	if o.by != "" {
		note += fmt.Sprintf(" by=%.63q", o.by)
	}
	if description := aws.ToString(latest.Description); description != "" {
		note += " - " + description
	}
	return fmt.Sprintf("%.*s", maxDescription, note)
}

// holds reports whether version is a snapshot of latest.
func holds(version, latest *types.FunctionConfiguration) bool {
	if o, noted := originOf(version); noted && aws.ToString(version.Description) != o.describe(latest) {
		return false
	}
	return sameSnapshot(version, latest)
}

func (f *function) Releases(ctx context.Context) (deployer.Releases, error) {
	latest := f.last.Configuration
	r := deployer.Releases{Notes: true, Billed: snapStart(latest)}
	configs, err := f.versions(ctx)
	if err != nil {
		return r, err
	}
	for i := range configs {
		r.Versions = append(r.Versions, f.version(&configs[i]))
	}
	if len(configs) > 0 && holds(&configs[0], latest) {
		r.Current = r.Versions[0].ID
		// A snapshot can fail after publishing, and lists do not carry states.
		if snapStart(latest) {
			out, err := f.get(ctx, r.Current)
			if err != nil {
				return r, err
			}
			r.Versions[0].Failed = out != nil && out.Configuration.State == types.StateFailed
		}
	}
	if r.Aliases, err = f.aliases(ctx); err == nil {
		err = f.markWarming(ctx, &r)
	}
	return r, err
}

// versions lists the numbered versions, newest first.
func (f *function) versions(ctx context.Context) ([]types.FunctionConfiguration, error) {
	var configs []types.FunctionConfiguration
	pages := lambda.NewListVersionsByFunctionPaginator(f.clients.lambda, &lambda.ListVersionsByFunctionInput{FunctionName: &f.target.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, f.explain(ctx, "list the versions", err)
		}
		configs = append(configs, page.Versions...)
	}
	number := func(c types.FunctionConfiguration) int { return versionNumber(aws.ToString(c.Version)) }
	configs = slices.DeleteFunc(configs, func(c types.FunctionConfiguration) bool { return number(c) == 0 })
	slices.SortFunc(configs, func(a, b types.FunctionConfiguration) int { return number(b) - number(a) })
	return configs, nil
}

// versionNumber is zero for anything but the plain digits of a published version.
func versionNumber(version string) int {
	n, err := strconv.Atoi(version)
	if err != nil || n < 1 || strconv.Itoa(n) != version {
		return 0
	}
	return n
}

func (f *function) version(c *types.FunctionConfiguration) deployer.Version {
	id := aws.ToString(c.Version)
	o, _ := originOf(c)
	return deployer.Version{
		ID:          id,
		Number:      versionNumber(id),
		QualifiedID: unqualified(aws.ToString(c.FunctionArn)) + ":" + id,
		Created:     parseTime(c.LastModified),
		Digest:      digestIn(c.Description),
		Code:        f.code(c, id),
		Commit:      o.commit,
		By:          o.by,
	}
}

func (f *function) Publish(ctx context.Context, base deployer.Observed, digest, commit string) (deployer.Version, error) {
	latest := f.last.Configuration
	if aws.ToString(latest.RevisionId) != base.Revision {
		return deployer.Version{}, deployer.ErrChanged
	}
	c, err := f.publish(ctx, &lambda.PublishVersionInput{Description: new(origin{digest, commit, f.spec.By}.describe(latest))})
	if err != nil {
		return deployer.Version{}, err
	}
	return f.version(c), nil
}

// publish snapshots $LATEST as it was last read, and waits for the version.
func (f *function) publish(ctx context.Context, in *lambda.PublishVersionInput) (*types.FunctionConfiguration, error) {
	latest := f.last.Configuration
	in.FunctionName, in.RevisionId, in.CodeSha256 = &f.target.Name, latest.RevisionId, latest.CodeSha256
	out, err := f.clients.lambda.PublishVersion(ctx, in)
	if err != nil {
		return nil, f.explain(ctx, "publish a version", err)
	}
	version, err := f.awaitVersion(ctx, aws.ToString(out.Version))
	if err == nil && in.PublishTo != "" {
		// Publishing changed the revision, and a numbered version may be next.
		err = f.awaitUpdate(ctx, "", aws.ToString(latest.CodeSha256))
	}
	return version, err
}

// wake makes an Inactive version ready for an alias's calls. Only a call does that. It
// fails before it reaches the handler, but it is a call, so the user must have asked.
func (f *function) wake(ctx context.Context, id, alias string) error {
	if !f.spec.Wake {
		return fmt.Errorf("version %s is Inactive after a long time without calls, so calls through %s would fail until it has woken; "+
			"with --wake, `fnwatch rollback` and `fnwatch alias set` call it once, and wait until it is Active", id, alias)
	}
	_, err := f.clients.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: &f.target.Name, Qualifier: &id},
		func(o *lambda.Options) { o.Retryer = retryThrottlesOnly() })
	if api, ok := errors.AsType[smithy.APIError](err); err != nil && (!ok || !strings.HasSuffix(api.ErrorCode(), "NotReadyException")) {
		return f.explain(ctx, "wake version "+id, err)
	}
	start := time.Now()
	return poll.Until(ctx, slowestPoll, func() (bool, error) {
		version, err := f.awaitVersion(ctx, id)
		if err != nil || version.State != types.StateInactive {
			return true, err
		} else if time.Since(start) > propagation {
			return true, fmt.Errorf("version %s is still Inactive after a call: %s", id, aws.ToString(version.StateReason))
		}
		return false, nil
	})
}

// awaitVersion waits until a version can serve: a SnapStart one takes minutes.
func (f *function) awaitVersion(ctx context.Context, id string) (*types.FunctionConfiguration, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, updateTimeout, deployer.Errorf(deployer.ErrTransient, "version %s is still not active after %v", id, updateTimeout))
	defer cancel()
	var c *types.FunctionConfiguration
	err := poll.Until(ctx, slowestPoll, func() (bool, error) {
		out, err := f.get(ctx, id)
		if err != nil {
			return false, err
		} else if out == nil {
			return false, deployer.Errorf(deployer.ErrChanged, "version %s is not there", id)
		}
		c = out.Configuration
		return busy(c) == "", nil
	})
	if err == nil && c.State == types.StateFailed {
		err = fmt.Errorf("version %s failed to start: %s", id, strings.TrimSpace(f.failure(c)))
	}
	return c, err
}
