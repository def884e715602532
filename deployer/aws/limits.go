package aws

import (
	"context"
	"math/rand/v2"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// quota is a budget that AWS keeps per account and region. Rate and burst add up
// to its figure, so that no second holds more calls than that.
type quota struct {
	perSecond rate.Limit
	burst     int
}

var (
	readQuota    = quota{80, 20} // GetFunction: 100 a second
	controlQuota = quota{10, 5}  // all of Lambda's other control calls: 15 a second
	logQuota     = quota{4, 1}   // FilterLogEvents: 5 a second in the tightest regions
)

func quotaOf(operation string) (q quota, limited bool) {
	switch operation {
	case "Invoke":
		return quota{}, false
	case "GetFunction":
		return readQuota, true
	case "FilterLogEvents":
		return logQuota, true
	}
	return controlQuota, true
}

// limits are shared by all of a provider's functions, and outlive its sessions.
type limits struct {
	mu       sync.Mutex
	limiters map[limitKey]*rate.Limiter
}

type limitKey struct {
	region string
	quota  quota
}

// middleware spaces out every attempt of a client's calls. A server on this
// machine has no quota that we know of, so it is held to AWS's only once it throttles.
func (l *limits) middleware(region string, endpoint *string) func(*middleware.Stack) error {
	lenient := isLoopback(aws.ToString(endpoint))
	limit := middleware.FinalizeMiddlewareFunc("RateLimit", func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		q, limited := quotaOf(middleware.GetOperationName(ctx))
		if !limited {
			return next.HandleFinalize(ctx, in)
		}
		limiter := l.limiter(limitKey{region, q}, lenient)
		if err := limiter.Wait(ctx); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
		out, meta, err := next.HandleFinalize(ctx, in)
		if isThrottle(err) {
			limiter.SetLimit(q.perSecond)
		}
		return out, meta, err
	})
	return func(stack *middleware.Stack) error { return stack.Finalize.Insert(limit, "Retry", middleware.After) }
}

func (l *limits) limiter(key limitKey, lenient bool) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limiters == nil {
		l.limiters = map[limitKey]*rate.Limiter{}
	}
	if l.limiters[key] == nil {
		perSecond := key.quota.perSecond
		if lenient {
			perSecond = rate.Inf
		}
		l.limiters[key] = rate.NewLimiter(perSecond, key.quota.burst)
	}
	return l.limiters[key]
}

func isLoopback(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

func isThrottle(err error) bool {
	return err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// newRetryer backs off from 25 ms, where the SDK's own would wait a second after
// a throttle and give up once a busy run had emptied its bucket of retries.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 5
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			delay := 25 * time.Millisecond << min(attempt, 7)
			return delay/2 + rand.N(delay/2), nil
		})
	})
}

// retryThrottlesOnly is for a call that would do its work twice if it were sent
// again after a lost reply.
func retryThrottlesOnly() aws.Retryer { return throttleRetryer{newRetryer()} }

type throttleRetryer struct{ aws.Retryer }

func (throttleRetryer) IsErrorRetryable(err error) bool { return isThrottle(err) }

// addDeadline bounds each call, since the SDK would wait for Lambda for ever.
func addDeadline(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Deadline", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		timeout := time.Minute
		switch middleware.GetOperationName(ctx) {
		case "Invoke", "GetObject": // these last as long as their callers allow
			return next.HandleInitialize(ctx, in)
		case "CreateFunction", "UpdateFunctionCode", "PublishLayerVersion", "PutObject":
			timeout = 30 * time.Minute // 250 MB at about a megabit a second
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return next.HandleInitialize(ctx, in)
	}), middleware.Before)
}
