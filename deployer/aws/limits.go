package aws

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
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

// adjust returns the rate that follows a call. Every other client in the account draws
// on the same budget, so the rate halves with a throttle and recovers by small steps.
func (q quota) adjust(present rate.Limit, throttled bool) rate.Limit {
	switch {
	case throttled:
		return min(max(present/2, q.perSecond/10), q.perSecond)
	case present < q.perSecond:
		return min(present+q.perSecond/10, q.perSecond)
	}
	return present
}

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
			// The limiter refuses at once a wait that would outlast the call's deadline.
			return middleware.FinalizeOutput{}, middleware.Metadata{}, cmp.Or(ctx.Err(), context.DeadlineExceeded)
		}
		out, meta, err := next.HandleFinalize(ctx, in)
		limiter.SetLimit(q.adjust(limiter.Limit(), isThrottle(err)))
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

const (
	// faultAttempts is for server faults and broken connections.
	faultAttempts = 5
	// throttleAttempts span most of a call's minute, as the rest of the account may keep
	// the quota busy for that long.
	throttleAttempts = 16
)

// newRetryer backs off from 25 ms, where the SDK's own would wait a second after
// a throttle and give up once a busy run had emptied its bucket of retries.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = throttleAttempts
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(backoff)
	})
}

// backoff returns the pause after a failed attempt, or err to give up.
func backoff(attempt int, err error) (time.Duration, error) {
	if !isThrottle(err) && attempt >= faultAttempts {
		return 0, err
	}
	longest := 25 * time.Millisecond << min(attempt, 8)
	delay := longest/2 + rand.N(longest/2)
	if throttle, ok := errors.AsType[*types.TooManyRequestsException](err); ok {
		seconds, _ := strconv.Atoi(aws.ToString(throttle.RetryAfterSeconds)) // zero if Lambda did not say
		delay = max(delay, time.Duration(seconds)*time.Second)
	}
	return delay, nil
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
