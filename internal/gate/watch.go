package gate

import (
	"context"
	"errors"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/poll"
)

const (
	// The clouds count by the minute, and CloudWatch bills each reading.
	cloudTick = 15 * time.Second
	localTick = 200 * time.Millisecond
	// maxMisses is how many readings in a row may fail before the canary is given up.
	maxMisses = 4
)

// Watch follows one step of a canary until it is breached, or has lasted its hold and
// then as long as the cloud may take to count the last call. It calls tell after each
// reading, with the time that is left.
func Watch(ctx context.Context, monitor deployer.Monitor, step plan.Watch, tell func(plan.Stage, time.Duration)) (plan.Stage, error) {
	start, misses := time.Now(), 0
	stage := plan.Stage{Version: step.Version, Percent: step.Percent}
	for {
		elapsed := time.Since(start)
		health, err := read(ctx, monitor, step, start)
		left := step.Canary.Hold + health.Delay - elapsed
		if errors.Is(err, deployer.ErrTransient) && misses < maxMisses {
			misses++
			left = cloudTick
		} else if err != nil {
			return stage, err
		} else {
			misses, stage.Health, stage.Failure = 0, health, plan.Breach(step.Canary, health, left <= 0)
			tell(stage, max(left, 0))
			if stage.Failure != "" || left <= 0 {
				return stage, nil
			}
		}
		tick := localTick
		if stage.Delay > 0 {
			tick = cloudTick
		}
		if err := poll.Sleep(ctx, min(tick, left)); err != nil {
			return stage, err
		}
	}
}

// read adds up the version's health behind each alias.
func read(ctx context.Context, monitor deployer.Monitor, step plan.Watch, since time.Time) (sum deployer.Health, _ error) {
	alarms := step.Canary.Alarms
	for _, alias := range step.Aliases {
		h, err := monitor.Health(ctx, deployer.HealthQuery{Alias: alias, Version: step.Version, Since: since, Alarms: alarms})
		if err != nil {
			return sum, err
		}
		sum = deployer.Health{Calls: sum.Calls + h.Calls, Errors: sum.Errors + h.Errors, Firing: append(sum.Firing, h.Firing...), Delay: max(sum.Delay, h.Delay)}
		alarms = nil // they are the same for every alias
	}
	return sum, nil
}
