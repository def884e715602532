package gcp

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestCallsStayInsideGooglesQuotas(t *testing.T) {
	for name, q := range map[string]struct {
		limiter *rate.Limiter
		most    int
		window  time.Duration
	}{
		"generation 1 writes": {newPace(false).writes, 80, 100 * time.Second},
		"generation 2 writes": {newPace(false).writes, 60, time.Minute},
		"reads":               {newPace(false).reads, 1200, time.Minute},
		"logs":                {newPace(false).logs, 60, time.Minute},
		"calls":               {newPace(false).calls, 16, 100 * time.Second},
	} {
		admitted, start := 0, time.Now()
		for q.limiter.ReserveN(start, 1).DelayFrom(start) < q.window {
			admitted++
		}
		if admitted > q.most || admitted < q.most*9/10 {
			t.Errorf("%s: %d in %v, want just under %d", name, admitted, q.window, q.most)
		}
	}
}

func TestARefusedWriteWaitsForOurOwnBuildsButNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const builds = 10 * time.Minute
		p, start := newPace(false), time.Now()
		p.running.Add(1)
		time.AfterFunc(builds, func() { p.running.Add(-1) })
		err := p.write(t.Context(), func() error { return &httpError{http.StatusTooManyRequests, "quota"} })
		if waited := time.Since(start); !errors.Is(err, deployer.ErrTransient) || waited < builds || waited > builds+3*time.Minute {
			t.Errorf("gave up after %v with %v", waited, err)
		}
	})
}
