// Package reconcile brings functions to a goal. It observes the cloud, asks package
// plan what to do, takes one step, notes it in the ledger, and asks again.
package reconcile

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/git"
	"github.com/fnwatch/fnwatch/internal/lock"
	"github.com/fnwatch/fnwatch/internal/plan"
	"github.com/fnwatch/fnwatch/store"
)

// MaxAtOnce bounds the functions in hand at once. Most of their time is spent
// waiting for the cloud, whose quotas the providers keep to.
const MaxAtOnce = 64

// Clouds finds providers.
type Clouds interface {
	Provider(cfg *config.Config, name builder.Cloud) deployer.Provider
	IsLocal() bool
}

// Listener hears of work as it happens, from several goroutines at once.
type Listener interface {
	Connected(deployer.Target)
	Progress(function string, p deployer.Progress)
	// Waiting says why a function's work is held up.
	Waiting(function, why string)
	Gate(function string, p GateProgress)
	// Warn says something that concerns no one function.
	Warn(message string)
	// Finished gives a function's outcome while the others are still at work.
	Finished(Outcome)
}

// Project works on the functions of one config. It is safe for concurrent use.
type Project struct {
	Config *config.Config
	Clouds Clouds
	Builds *builds.Pool
	Git    git.Program
	// Protected are the configs of the protected stages, other than the one in use.
	Protected []*config.Config
	// Load starts a package on this machine, for a function with "check: load".
	Load func(context.Context, *config.Config, config.Function, *builder.Artifact, builder.Target) (warnings []string, _ error)

	*common
	// claims maps each store key met so far to the function that names it.
	claims *sync.Map
}

// common is what a project keeps when its config changes.
type common struct {
	listener Listener
	store    *store.Store
	// me names the user, and runs git the first time.
	me func() string
	// layerTurns maps each shared layer's key to the mutex that its publisher holds.
	layerTurns sync.Map
	// unrecordable holds the store keys whose record the cloud has refused.
	unrecordable sync.Map
	// toldRefusal is set once the user has heard of such a refusal.
	toldRefusal atomic.Bool
}

// StateDir returns the folder in which the project in dir keeps its state.
func StateDir(dir string) string { return filepath.Join(dir, ".fnwatch") }

// New returns a project, which must be closed.
func New(cfg *config.Config, clouds Clouds, listener Listener) (*Project, error) {
	s, err := store.Open(StateDir(cfg.Dir), listener.Warn)
	if err != nil {
		return nil, err
	}
	pool := builds.NewPool(filepath.Join(StateDir(cfg.Dir), "cache"))
	pool.Builder.OnWait(func() {
		listener.Waiting("", "waiting for another build of the same source; if its command was suspended, resume it with `fg` or end it")
	})
	p := (&Project{Clouds: clouds, Builds: pool, Git: git.Installed, common: &common{listener: listener, store: s}}).With(cfg)
	p.me = sync.OnceValue(func() string { return whoAmI(p.repo()) })
	return p, nil
}

// With returns the project under another config. The two share all else.
func (p *Project) With(cfg *config.Config) *Project {
	other := *p
	other.Config, other.claims = cfg, new(sync.Map)
	return &other
}

// Close saves the build cache.
func (p *Project) Close() error { return p.Builds.Builder.Close() }

// Provider returns the provider of fn's cloud.
func (p *Project) Provider(fn config.Function) deployer.Provider {
	return p.Clouds.Provider(p.Config, fn.Cloud)
}

// Reconcile brings each function to goal or, unless mode is [Apply], says what that
// would take.
func (p *Project) Reconcile(ctx context.Context, fns []config.Function, goal plan.Goal, mode Mode) ([]Outcome, error) {
	if !plan.ShipsBuild(goal) {
		reach := func(h *Handle) error { return h.Reconcile(ctx, goal, mode, nil) }
		outcomes, err := p.eachInCloud(ctx, fns, reach)
		if _, pruning := goal.(plan.Prune); pruning && err == nil {
			// Layers go last, as the versions just deleted may have been the last to use theirs.
			outcomes = append(outcomes, p.Each(config.LayersOf(fns), reach)...)
		}
		return outcomes, err
	}
	if mode == Apply {
		go p.me() // while the first builds run
	} else {
		ctx = lock.UnlessSuspended(ctx)
	}
	batch := p.Builds.Begin(ctx, p.Config, builds.How{}, fns...)
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		artifact, err := h.Build(ctx, batch)
		if err != nil {
			return err
		}
		return h.Reconcile(ctx, goal, mode, artifact)
	})
}

// Each does work on every function, and returns the outcomes in order. One function
// failing does not stop the others.
func (p *Project) Each(fns []config.Function, work func(*Handle) error) []Outcome {
	outcomes := make([]Outcome, len(fns))
	var group errgroup.Group
	var shared sharedWork
	group.SetLimit(MaxAtOnce)
	for i, fn := range fns {
		group.Go(func() error {
			h := p.Open(fn)
			h.shared = &shared
			outcomes[i] = h.Close(work(h))
			p.listener.Finished(outcomes[i])
			return nil
		})
	}
	_ = group.Wait() // failures are in the outcomes
	return outcomes
}

// sharedWork lets the functions of one command do some work once for them all. The nil
// value shares nothing.
type sharedWork struct{ once sync.Map }

// share returns what work returned the first time that it was called with this id.
func share[T any](w *sharedWork, id string, work func() (T, error)) (T, error) {
	if w == nil {
		return work()
	}
	once, _ := w.once.LoadOrStore(id, sync.OnceValues(work))
	return once.(func() (T, error))()
}

// eachInCloud is Each, except that the wrong account stops every function, on both clouds.
func (p *Project) eachInCloud(ctx context.Context, fns []config.Function, work func(*Handle) error) ([]Outcome, error) {
	admitted := sync.OnceValue(func() error { return p.CheckAccount(ctx, fns) })
	go admitted() //nolint:errcheck // It signs in while the first builds run, and is read below.
	outcomes := p.Each(fns, func(h *Handle) error {
		h.admitted = admitted
		return work(h)
	})
	return withLayers(outcomes), admitted()
}

// CheckAccount fails if the config pins an AWS account that the credentials do not
// belong to. Any other trouble is left for each function to report.
func (p *Project) CheckAccount(ctx context.Context, fns []config.Function) error {
	if i := slices.IndexFunc(fns, func(fn config.Function) bool { return fn.Cloud == builder.AWS }); i >= 0 {
		if _, err := p.Provider(fns[i]).Open(ctx, fns[i].Deploy); errors.Is(err, deployer.ErrAccount) {
			return err
		}
	}
	return nil
}
