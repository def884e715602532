package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/store"
	"github.com/fnwatch/fnwatch/ui"
)

const (
	// A conflict is worth more rounds than a fault, which the SDKs have retried already.
	maxConflicts = 10
	maxFaults    = 3

	// busyPatience covers Google's slowest builds.
	busyPatience = 30 * time.Minute
	// glancePatience is for status, which would rather report a busy function than hang.
	glancePatience = 3 * time.Second
)

// access is how a job shares its target with other commands.
type access int

const (
	// write waits for the target's lock.
	write access = iota
	// read never waits for the lock, and records what it learns only if it got it.
	read
	// glance is read, and does not wait long for a busy function either.
	glance
)

func accessFor(dryRun bool) access {
	if dryRun {
		return read
	}
	return write
}

// job is one piece of work on one function.
type job struct {
	*Engine
	fn     config.Function
	result ui.Result
	began  time.Time
	// admitted, if set, is asked before the first call to the cloud.
	admitted func() error
	// quiet holds progress back until there is something to write.
	quiet bool

	cloud  deployer.Function
	key    store.Key
	access access
	lock   *store.Lock
	queued bool // the lock had to be waited for
	record record

	seen     deployer.Observed
	releases *deployer.Releases // nil until read, and again once stale
	// moves are the alias moves begun, so that one whose reply was lost is neither
	// repeated nor forgotten.
	moves     map[string]deployer.Move
	downloads map[deployer.Code]*builder.Archive
	temps     []string
}

func (e *Engine) newJob(fn config.Function) *job {
	fn = e.adapt(fn)
	return &job{
		Engine:    e,
		fn:        fn,
		result:    ui.Result{Function: fn.Key, Provider: string(fn.Cloud), Name: fn.Deploy.Name},
		began:     time.Now(),
		moves:     map[string]deployer.Move{},
		downloads: map[deployer.Code]*builder.Archive{},
	}
}

// finish releases what j holds, and returns its result.
func (j *job) finish(err error) ui.Result {
	for _, path := range j.temps {
		_ = os.Remove(path) // the store sweeps up what is left
	}
	j.unlock()
	if err != nil {
		j.result.Outcome, j.result.Error = ui.Failed, err.Error()
		j.result.Changes, j.result.Reason, j.result.Version, j.result.QualifiedID = nil, "", "", ""
		if errors.Is(err, context.Canceled) {
			j.result.Error = "interrupted; the next push picks up whatever the cloud had begun"
		}
	}
	return j.result
}

// run observes the function and calls work. When the cloud changes under it, or
// fails in a way that may pass, it starts again from a fresh observation.
func (j *job) run(ctx context.Context, access access, work func() error) error {
	j.access = access
	for conflicts, faults := 0, 0; ; {
		err := j.observe(ctx)
		if err == nil {
			err = work()
		}
		switch {
		case err == nil:
			return j.save()
		case errors.Is(err, deployer.ErrChanged) && conflicts < maxConflicts:
			conflicts++
		case errors.Is(err, deployer.ErrTransient) && faults < maxFaults:
			faults++
		default:
			return err
		}
		if err := sleep(ctx, 20*time.Millisecond<<min(conflicts+faults, 6)); err != nil {
			return err
		}
	}
}

// connect opens the function in its cloud.
func (j *job) connect(ctx context.Context) error {
	if j.admitted != nil {
		if err := j.admitted(); err != nil {
			return err
		}
	}
	cloud, err := j.provider(j.fn.Cloud).Open(ctx, j.fn.Deploy)
	if err != nil {
		return err
	}
	t := cloud.Target()
	j.key = store.Key{Provider: string(t.Cloud), Endpoint: t.Endpoint, Account: t.Account, Region: t.Region, Name: t.Name}
	if j.opts.Local {
		j.key.Endpoint = "local" // its port differs with every command
	}
	// The config cannot see that a default region, or a stack, leads to another entry's function.
	if other, _ := j.claims.LoadOrStore(j.key, j.fn.Key); other != j.fn.Key {
		return fmt.Errorf("it is the same function as %s (%s in %s); keep one of the two entries", other, t.Name, t.Region)
	}
	j.cloud, j.result.Name = cloud, t.Name

	place := ui.Place{Provider: string(t.Cloud), Account: t.Account, Region: t.Region}
	j.announce(func(s *ui.Session) {
		if !slices.Contains(s.Places, place) {
			s.Places = append(slices.Clone(s.Places), place)
		}
	})
	return nil
}

func (j *job) takeLock(ctx context.Context) (err error) {
	if j.lock != nil {
		return nil
	}
	if j.lock, err = j.store.TryLock(j.key); err != nil || j.lock != nil || j.access != write {
		return err
	}
	j.notify(j.fn.Key, ui.Info, "waiting for another fnwatch command to finish with it")
	j.queued = true
	j.lock, err = j.store.Lock(ctx, j.key)
	return err
}

func (j *job) unlock() {
	if j.lock != nil {
		j.lock.Unlock()
		j.lock = nil
	}
}

// observe reads the function, once it is idle, and then the record. In that order,
// a job without the lock finds the attempt behind whatever it has just seen.
func (j *job) observe(ctx context.Context) error {
	if j.cloud == nil {
		if err := j.connect(ctx); err != nil {
			return err
		}
	}
	if err := j.checkProtection(); err != nil {
		return err
	}
	if err := j.takeLock(ctx); err != nil {
		return err
	}
	j.progress("compare")
	j.releases = nil
	err := j.await(ctx, func() (busy string, err error) {
		j.seen, err = j.cloud.Observe(ctx)
		return j.seen.Busy, err
	})
	if err != nil {
		return err
	}
	stored, err := j.store.Get(j.key)
	j.record = record{Record: stored}
	j.describeFunction()
	return err
}

// await repeats look for as long as it says what the cloud is busy with.
func (j *job) await(ctx context.Context, look func() (busy string, err error)) error {
	start, told := time.Now(), false
	for delay := 10 * time.Millisecond; ; delay = min(delay*3/2, 2*time.Second) {
		busy, err := look()
		waited := time.Since(start)
		switch {
		case err != nil || busy == "", j.access == glance && waited > glancePatience:
			return err
		case waited > busyPatience:
			return fmt.Errorf("still waiting after %v: %s; try again once that has ended", busyPatience, busy)
		case waited > time.Second && !told && !j.quiet:
			told = true
			j.progress("wait")
			j.notify(j.fn.Key, ui.Info, "waiting: %s", busy)
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// save writes the record if it has changed and is ours to write.
func (j *job) save() error {
	if !j.record.dirty || j.lock == nil {
		return nil
	}
	j.record.dirty = false
	return j.store.Put(j.key, j.record.Record)
}

var errMissing = errors.New("does not exist")

func (j *job) mustExist() error {
	if !j.seen.Exists {
		return fmt.Errorf("%s %w in %s; `fnwatch push` creates it", j.key.Name, errMissing, j.key.Region)
	}
	return nil
}

func (j *job) progress(stage string) { j.report(deployer.Progress{Stage: stage}) }

func (j *job) report(p deployer.Progress) {
	if !j.quiet {
		j.emit(ui.Event{Progress: &ui.Progress{Function: j.fn.Key, Stage: p.Stage, Done: p.Done, Total: p.Total}})
	}
}

func (j *job) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(j.result.Warnings, warning) {
			j.result.Warnings = append(j.result.Warnings, warning)
		}
	}
}

// changing notes changes before they are written, so that one whose reply is lost
// is still reported.
func (j *job) changing(changes ...ui.Change) {
	order := []ui.Change{ui.ChangeCode, ui.ChangeSettings, ui.ChangeVersion, ui.ChangeAliases}
	j.result.Changes = slices.DeleteFunc(order, func(c ui.Change) bool {
		return !slices.Contains(changes, c) && !slices.Contains(j.result.Changes, c)
	})
	j.result.Outcome = cmp.Or(j.result.Outcome, ui.Updated)
	j.quiet = false
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
