// Package local runs a project's functions on this machine. It joins the config to the local
// cloud, the runner and the local address, which know nothing of it.
package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/calls"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/runner"
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/store"
)

// Options set up a [Cloud].
type Options struct {
	// StateDir is the project's .fnwatch folder.
	StateDir string
	// Addr is where the cloud's API listens. The default is a free port.
	Addr string
	// Lasting is for a command that keeps running, and so gains from spare processes.
	Lasting bool
	// Inspect gives the debugger's port for each function that has one, by key.
	Inspect map[string]int
	// Warn is told how a function's run here differs from one in the cloud.
	Warn func(function, message string)
	// Latency is how long each creation or update stays in progress.
	Latency time.Duration
}

// Cloud is the local cloud, with what the config gives each function.
type Cloud struct {
	*emulator.Server

	opts   Options
	runner *runner.Runner
	config atomic.Pointer[config.Config]
}

// Start serves the local cloud until it is closed. Its functions get no local keys before [Cloud.Configure].
func Start(opts Options) (c *Cloud, err error) {
	if err := store.Prepare(opts.StateDir); err != nil {
		return nil, err
	}
	c = &Cloud{opts: opts}
	c.config.Store(&config.Config{})
	c.runner = runner.New(runner.Options{Dir: treesDir(opts.StateDir), Project: opts.StateDir, Spares: opts.Lasting, Local: c.local, Warn: c.warn})
	if c.Server, err = emulator.Start(emulator.Options{Dir: filepath.Join(opts.StateDir, "local"), Addr: opts.Addr, Runner: c.runner, Latency: opts.Latency}); err != nil {
		return nil, err
	}
	return c, nil
}

// treesDir is outside the project, where a function cannot come upon packages that its zip lacks.
func treesDir(stateDir string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(stateDir, "local", "trees")
	}
	return filepath.Join(cache, "fnwatch", "trees")
}

// Configure applies cfg's local keys, from each function's next call.
func (c *Cloud) Configure(cfg *config.Config) { c.config.Store(cfg) }

// InspectPort returns the port at which a debugger can attach to fn, or zero.
func (c *Cloud) InspectPort(fn config.Function) int { return c.opts.Inspect[fn.Key] }

// find returns the config's entry for a function. One that another tool deployed has none.
func (c *Cloud) find(id runner.ID) (*config.Config, *config.Function) {
	cfg := c.config.Load()
	var found *config.Function
	for i := range cfg.Functions {
		fn := &cfg.Functions[i]
		named := runner.Cloud(fn.Cloud) == id.Cloud && nameOf(fn) == id.Name
		if named && fn.Deploy.Region == id.Region {
			return cfg, fn
		} else if named && fn.Deploy.Region == "" {
			found = fn
		}
	}
	return cfg, found
}

// nameOf allows for a function of a stack, which the local cloud names by its id.
func nameOf(fn *config.Function) string { return cmp.Or(fn.Deploy.Name, fn.Deploy.LogicalID) }

func (c *Cloud) warn(id runner.ID, message string) {
	if _, fn := c.find(id); fn != nil {
		id.Name = fn.Key
	}
	c.opts.Warn(id.Name, message)
}

func (c *Cloud) local(id runner.ID) (runner.Local, error) {
	cfg, fn := c.find(id)
	if fn == nil {
		return runner.Local{}, nil
	}
	local, err := localOf(cfg, *fn)
	local.InspectPort = c.InspectPort(*fn)
	return local, err
}

func localOf(cfg *config.Config, fn config.Function) (runner.Local, error) {
	env, err := fn.Local.Environment()
	if err != nil {
		return runner.Local{}, err
	}
	local := runner.Local{Source: fn.Build.Src, Env: env, Credentials: fn.Local.Credentials}
	if local.Credentials {
		// The function should find the account that fnwatch itself would use.
		name, value := "AWS_PROFILE", cfg.AWS.Profile
		if fn.Cloud == builder.GCP {
			name, value = "GOOGLE_CLOUD_PROJECT", cfg.GCP.Project
		}
		if value != "" && env[name] == "" {
			env[name] = value
		}
	}
	secrets := fn.Deploy.Settings.GCP.Secrets
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if _, given := env[name]; !given && secrets[name] != nil {
			local.Warnings = append(local.Warnings, fmt.Sprintf("the secret %s has no value here; give it one in local.env or local.env_file", name))
		}
	}
	return local, nil
}

func idOf(t deployer.Target) runner.ID {
	return runner.ID{Cloud: runner.Cloud(t.Cloud), Region: t.Region, Name: t.Name}
}

// targetOf returns how to call fn's newest code. The provider knows the default region and project.
func targetOf(ctx context.Context, provider deployer.Provider, fn config.Function) (emulator.Target, error) {
	opened, err := provider.Open(ctx, fn.Deploy)
	if err != nil {
		return emulator.Target{}, err
	}
	target := emulator.Target{ID: idOf(opened.Target()), Project: opened.Target().Account}
	if aliases := fn.Deploy.Release.Aliases; len(aliases) > 0 {
		target.Alias = aliases[0]
	}
	return target, nil
}

// Load starts an instance of fn's newest code, and does not call it.
func (c *Cloud) Load(ctx context.Context, provider deployer.Provider, fn config.Function) error {
	target, err := targetOf(ctx, provider, fn)
	if err != nil {
		return err
	}
	return c.Server.Load(ctx, target)
}

// Served returns fn as the local address serves it. If ready is not nil, each request waits for it,
// and goes to the newest code. Otherwise requests go to what was last released.
func Served(ctx context.Context, provider deployer.Provider, fn config.Function, ready func(context.Context) error) serve.Function {
	var known atomic.Pointer[emulator.Target]
	return serve.Function{Key: fn.Key, Routes: fn.Local.Routes, Format: calls.Format(fn), Await: func(request context.Context) (emulator.Target, error) {
		if ready != nil {
			if err := ready(request); err != nil {
				return emulator.Target{}, err
			}
		}
		if target := known.Load(); target != nil {
			return *target, nil
		}
		target, err := targetOf(ctx, provider, fn)
		if target.Released = ready == nil; err == nil {
			known.Store(&target)
		}
		return target, err
	}}
}
