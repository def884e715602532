// Package engine drives the builder, the store and the providers. Every command
// and every key of the panel is one of its methods, and they share one path:
// observe, plan, apply, record.
package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/store"
	"github.com/fnwatch/fnwatch/ui"
)

// maxJobs bounds the functions in hand at once. Most of their time is spent
// waiting for the cloud, whose quotas the providers keep to.
const maxJobs = 64

// Each build uses every core; a few at once cover one another's waits.
var maxBuilds = int64(max(4, runtime.GOMAXPROCS(0)))

// Options are an engine's surroundings.
type Options struct {
	// AWS and GCP make providers. They are called once for each distinct section,
	// and only when a function needs that cloud.
	AWS func(config.AWS) deployer.Provider
	GCP func(config.GCP) deployer.Provider
	// Local says that those providers lead to the local cloud.
	Local bool
	// Protected are the configs of the protected stages, other than the one in use.
	Protected []*config.Config
	// Emit receives events, from several goroutines at once.
	Emit func(ui.Event)
}

// Engine works on the functions of one config. It is safe for concurrent use.
type Engine struct {
	cfg *config.Config
	// claims maps each target met so far to the function that names it.
	claims *sync.Map
	*services
}

// services outlast a config, which dev reloads and promote has two of.
type services struct {
	opts    Options
	store   *store.Store
	builder *builder.Builder
	builds  *semaphore.Weighted

	mu      sync.Mutex
	aws     map[config.AWS]deployer.Provider
	gcp     map[config.GCP]deployer.Provider
	session ui.Session
}

// StateDir returns the folder in which the project in dir keeps its state.
func StateDir(dir string) string { return filepath.Join(dir, ".fnwatch") }

// New returns an engine, which must be closed.
func New(cfg *config.Config, opts Options) (*Engine, error) {
	s := &services{
		opts:    opts,
		builder: builder.New(filepath.Join(StateDir(cfg.Dir), "cache")),
		builds:  semaphore.NewWeighted(maxBuilds),
		aws:     map[config.AWS]deployer.Provider{},
		gcp:     map[config.GCP]deployer.Provider{},
		session: ui.Session{Stage: cfg.Stage, Local: opts.Local},
	}
	var err error
	if s.store, err = store.Open(StateDir(cfg.Dir), func(message string) { s.notify("", ui.Warning, "%s", message) }); err != nil {
		return nil, err
	}
	return s.with(cfg), nil
}

func (s *services) with(cfg *config.Config) *Engine {
	return &Engine{cfg: cfg, claims: new(sync.Map), services: s}
}

// Close saves the build cache.
func (e *Engine) Close() error { return e.builder.Close() }

func (e *Engine) provider(cloud builder.Cloud) deployer.Provider {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cloud == builder.GCP {
		return cached(e.gcp, e.cfg.GCP, e.opts.GCP)
	}
	return cached(e.aws, e.cfg.AWS, e.opts.AWS)
}

func cached[K comparable](providers map[K]deployer.Provider, section K, connect func(K) deployer.Provider) deployer.Provider {
	if providers[section] == nil {
		providers[section] = connect(section)
	}
	return providers[section]
}

// checkAccount fails if the config pins an AWS account that the credentials do
// not belong to. Any other trouble is left for each function to report.
func (e *Engine) checkAccount(ctx context.Context, fns []config.Function) error {
	i := slices.IndexFunc(fns, func(fn config.Function) bool { return fn.Cloud == builder.AWS })
	if i < 0 {
		return nil
	}
	// Even with no pin, this signs in while the first builds run.
	if _, err := e.provider(builder.AWS).Open(ctx, fns[i].Deploy); errors.Is(err, deployer.ErrAccount) {
		return err
	}
	return nil
}

// each does work that reaches the cloud for every function, and returns their
// results in order. One function failing does not stop the others, but the wrong
// account stops them all, on both clouds.
func (e *Engine) each(ctx context.Context, fns []config.Function, work func(context.Context, *job) error) ([]ui.Result, error) {
	admitted := sync.OnceValue(func() error { return e.checkAccount(ctx, fns) })
	go admitted() //nolint:errcheck // read below, and by every job
	results := e.eachOffline(ctx, fns, func(ctx context.Context, j *job) error {
		j.admitted = admitted
		return work(ctx, j)
	})
	if err := admitted(); err != nil {
		return nil, err
	}
	return results, nil
}

func (e *Engine) eachOffline(ctx context.Context, fns []config.Function, work func(context.Context, *job) error) []ui.Result {
	results := make([]ui.Result, len(fns))
	var group errgroup.Group
	group.SetLimit(maxJobs)
	for i, fn := range fns {
		group.Go(func() error {
			j := e.newJob(fn)
			result := j.finish(work(ctx, j))
			results[i] = result
			e.emit(ui.Event{Result: &result})
			return nil
		})
	}
	_ = group.Wait() // failures are in the results
	return results
}

func (s *services) emit(event ui.Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	s.opts.Emit(event)
}

func (s *services) notify(function string, level ui.Level, format string, args ...any) {
	s.emit(ui.Event{Notice: &ui.Notice{Function: function, Level: level, Message: fmt.Sprintf(format, args...)}})
}

// announce lets change edit the session, and emits it if that made a difference.
// change must replace slices rather than modify them.
func (s *services) announce(change func(*ui.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.session
	change(&next)
	if !reflect.DeepEqual(next, s.session) {
		s.session = next
		s.emit(ui.Event{Session: &next})
	}
}
