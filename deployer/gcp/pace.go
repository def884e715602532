package gcp

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/api/googleapi"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
)

const (
	// maxDeploys bounds the builds that run at once. Polling that many takes under
	// half of the read quota.
	maxDeploys = 16
	// callTimeout gives up on a connection that died without a word.
	callTimeout = time.Minute
)

// pace keeps one provider's calls inside Google's quotas.
type pace struct {
	reads, writes, logs, calls *rate.Limiter
	deploys                    *semaphore.Weighted
	// running counts the operations that were accepted and have yet to end.
	running atomic.Int32

	// pollEvery and retryEvery are the longest waits between two calls.
	pollEvery, retryEvery time.Duration
	// faultPatience and quotaPatience are how long a fault and a refusal are retried.
	faultPatience, quotaPatience time.Duration
}

func newPace(customEndpoint bool) *pace {
	if customEndpoint {
		unlimited := rate.NewLimiter(rate.Inf, 0)
		return &pace{
			reads: unlimited, writes: unlimited, logs: unlimited, calls: unlimited,
			deploys:   semaphore.NewWeighted(maxDeploys),
			pollEvery: 100 * time.Millisecond, retryEvery: 500 * time.Millisecond,
			faultPatience: time.Second, quotaPatience: 5 * time.Second,
		}
	}
	return &pace{
		reads:     quota(1200, time.Minute),   // generation 2; generation 1 allows more
		writes:    quota(80, 100*time.Second), // generation 1; generation 2 allows 60 a minute
		logs:      quota(60, time.Minute),
		calls:     quota(16, 100*time.Second),
		deploys:   semaphore.NewWeighted(maxDeploys),
		pollEvery: 2 * time.Second, retryEvery: 20 * time.Second,
		faultPatience: 5 * time.Second, quotaPatience: 2 * time.Minute, // outlasts the longest quota window
	}
}

// quota admits at most n calls in any window, a quarter of them at once.
func quota(n int, window time.Duration) *rate.Limiter {
	burst := n / 4
	return rate.NewLimiter(rate.Every(window/time.Duration(n-burst)), burst)
}

// retry repeats an attempt, which must be safe to repeat, while it fails for a
// reason that may pass.
func (p *pace) retry(ctx context.Context, attempt func() error) error {
	start := time.Now()
	return poll.Until(ctx, p.retryEvery, func() (bool, error) {
		err := classify(attempt())
		patience := p.faultPatience
		if hasStatus(err, http.StatusTooManyRequests) {
			patience = p.quotaPatience
		}
		if errors.Is(err, deployer.ErrTransient) && time.Since(start) < patience {
			return false, nil
		}
		return true, err
	})
}

// write repeats an attempt only while Google refuses it, which proves that it
// was not applied. Our own running operations may be what takes up the room, so
// patience lasts for as long as they do.
func (p *pace) write(ctx context.Context, attempt func() error) error {
	start := time.Now()
	return poll.Until(ctx, p.retryEvery, func() (bool, error) {
		if err := p.writes.Wait(ctx); err != nil {
			return true, err
		}
		err := classify(attempt())
		if p.running.Load() > 0 {
			start = time.Now()
		}
		if mustWait(err) && time.Since(start) < p.quotaPatience {
			return false, nil
		}
		return true, err
	})
}

// request is a call of one of Google's generated clients, which answers with a T.
type request[Self, T any] interface {
	Context(context.Context) Self
	Do(...googleapi.CallOption) (T, error)
}

// once makes a call once.
func once[R request[R, T], T any](ctx context.Context, r R) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := r.Context(ctx).Do()
	return answer, classify(err)
}

// fetch makes a call that is safe to repeat, within the read quota.
func fetch[R request[R, T], T any](ctx context.Context, p *pace, r R) (T, error) {
	return fetchWithin(ctx, p, p.reads, r)
}

func fetchWithin[R request[R, T], T any](ctx context.Context, p *pace, limit *rate.Limiter, r R) (answer T, err error) {
	err = p.retry(ctx, func() (err error) {
		if err = limit.Wait(ctx); err == nil {
			answer, err = once(ctx, r)
		}
		return err
	})
	return answer, err
}

// eachPage calls read with the token of each page of a list, which read returns for the next.
func eachPage(read func(token string) (next string, err error)) error {
	token, err := read("")
	for err == nil && token != "" {
		token, err = read(token)
	}
	return err
}
