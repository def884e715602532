// Package logs follows the logs of several functions.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/poll"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

const (
	// logPoll is one call a second and a half, inside Google's 60 a minute.
	logPoll      = 1500 * time.Millisecond
	localLogPoll = 250 * time.Millisecond

	// lateness is how long after its timestamp AWS says that an entry may arrive.
	// Neither cloud can be asked for what arrived, so that span is read again and
	// repeats are dropped.
	lateness = 10 * time.Minute
	// Once the span holds more than a page or so, most polls read only its end,
	// and all of it is swept at intervals.
	busyEntries  = 1000
	busyLateness = 15 * time.Second
	busySweep    = 30 * time.Second
)

// Show emits the functions' log entries from since on, each once. With follow it
// goes on until ctx ends, through errors that may pass.
func Show(ctx context.Context, project *reconcile.Project, out *report.Stream, fns []config.Function, since time.Time, follow bool) error {
	t := &tail{project: project, out: out, unopened: fns, since: since, keys: map[deployer.Target]string{}, open: map[deployer.LogReader][]deployer.Function{}, shown: map[logID]time.Time{}}
	interval := logPoll
	if project.Clouds.IsLocal() {
		interval = localLogPoll
	}
	var told string
	for first := true; ; first = false {
		missing, err := t.connect(ctx)
		if err == nil {
			err = t.read(ctx)
		}
		if first && len(missing) == len(fns) && !follow {
			err = errors.Join(missing...)
		} else if first {
			for _, m := range missing {
				out.Notify("", ui.Warning, "%v", m)
			}
		}
		switch {
		case !follow || ctx.Err() != nil, first && err != nil && !errors.Is(err, deployer.ErrTransient):
			return cmp.Or(ctx.Err(), err)
		case err == nil:
			told = ""
		case err.Error() != told:
			told = err.Error()
			out.Notify("", ui.Warning, "logs: %v", err)
		}
		if errors.Is(err, deployer.ErrCredentials) {
			t.unopened = fns // opening again picks up renewed ones
			clear(t.open)
		}
		if err := poll.Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// tail reads logs again and again, and shows what is new.
type tail struct {
	project  *reconcile.Project
	out      *report.Stream
	unopened []config.Function
	open     map[deployer.LogReader][]deployer.Function
	keys     map[deployer.Target]string

	since         time.Time // nothing older is read
	polled, swept time.Time
	shown         map[logID]time.Time
}

type logID struct{ function, id string }

// connect opens the functions that have come to exist, and says which have not.
func (t *tail) connect(ctx context.Context) (missing []error, failure error) {
	var still []config.Function
	for _, fn := range t.unopened {
		reader, ok := t.project.Provider(fn).(deployer.LogReader)
		if !ok {
			return nil, fmt.Errorf("%s: this kind of function has no logs", fn.Key)
		}
		cloud, err := t.project.Open(fn).Reach(ctx)
		switch {
		case err == nil:
			t.open[reader] = append(t.open[reader], cloud)
			t.keys[cloud.Target()] = fn.Key
			continue
		case errors.Is(err, plan.ErrMissing):
			missing = append(missing, fmt.Errorf("%s: %w", fn.Key, err))
		case failure == nil:
			failure = fmt.Errorf("%s: %w", fn.Key, err)
		}
		still = append(still, fn)
	}
	t.unopened = still
	return missing, failure
}

func (t *tail) read(ctx context.Context) error {
	now, from := time.Now(), t.since
	sweep := len(t.shown) < busyEntries || now.Sub(t.swept) > busySweep
	if !sweep {
		from = later(from, t.polled.Add(-busyLateness))
	}
	var entries []deployer.LogEntry
	for reader, fns := range t.open {
		read, err := reader.Logs(ctx, fns, from)
		if err != nil {
			return err
		}
		entries = append(entries, read...)
	}
	slices.SortStableFunc(entries, func(a, b deployer.LogEntry) int { return a.Time.Compare(b.Time) })
	for _, entry := range entries {
		id := logID{t.keys[entry.Target], entry.ID}
		if _, shown := t.shown[id]; !shown && !entry.Time.Before(t.since) {
			t.shown[id] = entry.Time
			t.out.Emit(ui.Event{Time: entry.Time, Log: &ui.Log{Function: id.function, Version: entry.Version, Message: entry.Message, Severity: entry.Severity, Fields: entry.Fields}})
		}
	}
	t.polled = now
	if sweep {
		t.swept, t.since = now, later(t.since, now.Add(-lateness))
		maps.DeleteFunc(t.shown, func(_ logID, stamped time.Time) bool { return stamped.Before(t.since) })
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
