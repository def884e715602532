package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/internal/poll"
	"github.com/fnwatch/fnwatch/store"
)

const (
	// A conflict is worth more rounds than a fault, which the SDKs have retried already.
	maxConflicts = 10
	maxFaults    = 3

	// busyPatience covers Google's slowest builds.
	busyPatience = 30 * time.Minute
	// statusPatience is short, as status would rather report a busy function than hang.
	statusPatience = 3 * time.Second
	// uploadTick is the least time between two reports of an upload's progress.
	uploadTick = 100 * time.Millisecond
)

// Handle is one piece of work on one function. It must be closed.
type Handle struct {
	Outcome
	// Quiet holds progress back until there is something to write.
	Quiet bool
	// Deploying, if set, is told as each deploy begins. What it returns is told how that ended.
	Deploying func(plan.Deploy, *builder.Artifact) (ended func(error))

	project *Project
	began   time.Time
	// admitted, if set, is asked before the first call to the cloud.
	admitted func() error
	cloud    deployer.Function
	ledger   *ledger.Ledger
	packages packages
	// layers has the content of the function's shared layers, by their keys.
	layers map[string]*builder.Artifact
	shared *sharedWork
	// shownAs is the key under which progress is reported, if not the function's own.
	shownAs string
	// queued is set if the lock had to be waited for.
	queued     bool
	lastUpload atomic.Int64 // when progress was last reported, since began
}

// OpenQuietly is [Project.Open] for work whose progress nobody is waiting to see.
func (p *Project) OpenQuietly(fn config.Function) *Handle {
	h := p.Open(fn)
	h.Quiet = true
	return h
}

// Open returns a handle on fn, and makes no call yet.
func (p *Project) Open(fn config.Function) *Handle {
	h := &Handle{Outcome: Outcome{Function: fn}, project: p, began: time.Now()}
	h.packages = packages{h: h, downloads: map[deployer.Code]*builder.Archive{}}
	return h
}

// Close releases what h holds, and returns the outcome of work that ended with err.
func (h *Handle) Close(err error) Outcome {
	h.packages.close()
	h.Err = err
	if h.ledger != nil {
		h.ledger.Unlock()
		h.LastPush = h.ledger.Memory.LastPush
	}
	return h.Outcome
}

// Build builds the function, which belongs to batch.
func (h *Handle) Build(ctx context.Context, batch *builds.Batch) (*builder.Artifact, error) {
	h.progress("build")
	artifact, err := batch.Build(ctx, h.Function)
	if err != nil {
		return nil, err
	}
	h.want(artifact)
	return artifact, sharedLayers{h}.build(ctx, batch)
}

// BuildAlone builds the function in a batch of its own.
func (h *Handle) BuildAlone(ctx context.Context, how builds.How) (*builder.Artifact, error) {
	return h.Build(ctx, h.project.Builds.Begin(ctx, h.project.Config, how, h.Function))
}

func (h *Handle) want(artifact *builder.Artifact) {
	h.Facts.Package = deployer.ContentOf(artifact)
	h.warn(artifact.Warnings...)
}

// Reach opens a function that exists, with no lock and no wait: it serves and logs
// even in the middle of a deploy.
func (h *Handle) Reach(ctx context.Context) (_ deployer.Function, err error) {
	if err = h.connect(ctx); err == nil {
		h.Facts.Observed, err = h.cloud.Observe(ctx)
	}
	if err != nil {
		return nil, err
	}
	return h.cloud, h.Facts.MustExist()
}

// connect opens the function in its cloud, as the config now describes it.
func (h *Handle) connect(ctx context.Context) error {
	if h.admitted != nil {
		if err := h.admitted(); err != nil {
			return err
		}
	}
	p, fn := h.project, h.Function
	if h.Goal != nil && h.Mode == Apply {
		fn.Deploy.By = p.me()
	}
	cloud, err := p.Provider(fn).Open(ctx, fn.Deploy)
	if err != nil {
		return err
	}
	t := cloud.Target()
	key := store.Key{Provider: string(t.Cloud), Endpoint: t.Endpoint, Account: t.Account, Region: t.Region, Name: t.Name}
	if p.Clouds.IsLocal() {
		key.Endpoint = "local" // its port differs with every command
	}
	if fn.IsLayer() {
		// Stages and sandboxes may share a layer, and each has its own history of it.
		key.Name += ":" + p.Config.Stage + ":" + fn.Deploy.Sandbox
	}
	// The config cannot see that a default region, or a stack, leads to another entry's function.
	if other, _ := p.claims.LoadOrStore(key, fn.Key); other != fn.Key {
		return fmt.Errorf("it is the same function as %s (%s in %s); keep one of the two entries", other, t.Name, t.Region)
	}
	if h.ledger == nil {
		h.ledger = ledger.New(p.store, key)
	}
	h.cloud, h.Facts.Target, h.Facts.Spec, h.Facts.OverwriteDrift = cloud, t, fn.Deploy, p.Config.OverwriteDrift
	h.Facts.Can, h.Facts.Local = abilities(cloud, fn), p.Clouds.IsLocal()
	_, h.Facts.RecordRefused = p.unrecordable.Load(key)
	p.listener.Connected(t)
	return nil
}

func abilities(cloud deployer.Function, fn config.Function) (can plan.Abilities) {
	if releaser, ok := cloud.(deployer.Releaser); ok {
		can.CheckAlias = releaser.CheckAlias
	}
	_, can.Publish = cloud.(deployer.Publisher)
	_, can.Record = cloud.(deployer.Recorder)
	_, can.Prune = cloud.(deployer.Pruner)
	_, reads := cloud.(deployer.ArchiveReader)
	// With a dependency layer, a zip in the bucket is only half of a package.
	can.ReadArchives = can.Prune && reads && fn.Deploy.Bucket != "" && !fn.Build.DependencyLayer && !fn.IsLayer()
	return can
}

// rounds observes the function and calls work. When the cloud changes under it, or
// fails in a way that may pass, it starts another round from a fresh observation.
func (h *Handle) rounds(ctx context.Context, work func() error) error {
	for conflicts, faults := 0, 0; ; {
		err := h.observe(ctx)
		if err == nil {
			err = work()
		}
		switch {
		case err == nil:
			return h.ledger.Save(ctx)
		case errors.Is(err, deployer.ErrChanged) && conflicts < maxConflicts:
			conflicts++
		case errors.Is(err, deployer.ErrTransient) && faults < maxFaults:
			faults++
		default:
			return err
		}
		if err := poll.Sleep(ctx, 20*time.Millisecond<<min(conflicts+faults, 6)); err != nil {
			return err
		}
	}
}

// observe reads the function, once it is idle, and only then the ledger. Another command
// notes an upload before it makes it, so the ledger then explains what was just seen.
func (h *Handle) observe(ctx context.Context) error {
	if h.cloud == nil {
		if err := h.connect(ctx); err != nil {
			return err
		}
	}
	if err := h.lock(ctx); err != nil {
		return err
	}
	h.progress("compare")
	h.Facts.Readings, h.Facts.Done = plan.Readings{}, nil
	err := h.await(ctx, func() (busy string, err error) {
		h.Facts.Observed, err = h.cloud.Observe(ctx)
		return h.Facts.Observed.Busy, err
	})
	if err != nil {
		return err
	}
	return h.ledger.Load()
}

// lock waits for the lock only in order to write. Any other work notes what it
// learns if the lock happens to be free.
func (h *Handle) lock(ctx context.Context) error {
	if err := h.checkProtection(); err != nil {
		return err
	}
	h.ledger.Patient = h.Mode == Apply
	if held, err := h.ledger.TryLock(); held || err != nil || h.Mode != Apply {
		return err
	}
	why := "waiting for another fnwatch command to finish with it"
	if h.Function.Deploy.Release.Canary != nil {
		why += "; if that is watching a canary, Ctrl-C there sends the traffic back"
	}
	h.project.listener.Waiting(cmp.Or(h.shownAs, h.Function.Key), why)
	h.queued = true
	return h.ledger.Lock(ctx)
}

// await repeats look for as long as it says what the cloud is busy with.
func (h *Handle) await(ctx context.Context, look func() (busy string, err error)) error {
	start, told := time.Now(), h.Quiet
	return poll.Until(ctx, 2*time.Second, func() (bool, error) {
		busy, err := look()
		switch waited := time.Since(start); {
		case err != nil, busy == "", h.Mode == Status && waited > statusPatience:
			return true, err
		case waited > busyPatience:
			return true, fmt.Errorf("still waiting after %v: %s; try again once that has ended", busyPatience, busy)
		case waited > time.Second && !told:
			told = true
			h.progress("wait")
			h.project.listener.Waiting(h.Function.Key, "waiting: "+busy)
		}
		return false, nil
	})
}

func (h *Handle) progress(stage string) { h.report(deployer.Progress{Stage: stage}) }

// report passes on progress. An upload's comes with every write to the network, on
// another goroutine, so between its start and its end most of that is dropped.
func (h *Handle) report(p deployer.Progress) {
	now := time.Since(h.began)
	if midway := p.Done > 0 && p.Done < p.Total; h.Quiet || (midway && now-time.Duration(h.lastUpload.Load()) < uploadTick) {
		return
	}
	h.lastUpload.Store(int64(now))
	h.project.listener.Progress(cmp.Or(h.shownAs, h.Function.Key), p)
}
