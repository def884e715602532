package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/store"
	"github.com/fnwatch/fnwatch/ui"
)

// project is a loaded config with its engine.
type project struct {
	*engine.Engine
	cfg *config.Config
	// fns are the functions that the arguments select.
	fns []config.Function
}

func (a *app) findConfig() (string, error) {
	if a.configPath != "" {
		return a.configPath, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return config.Find(dir)
}

func (a *app) loadConfig() (*config.Config, error) {
	return a.loadStage(cmp.Or(a.stage, os.Getenv("FNWATCH_STAGE")))
}

func (a *app) loadStage(stage string) (*config.Config, error) {
	path, err := a.findConfig()
	if err != nil {
		return nil, usage(err)
	}
	cfg, err := config.Load(path, config.Options{Stage: stage, LookupEnv: os.LookupEnv})
	return cfg, usage(err)
}

// withProject loads the config, starts the local cloud if it is wanted, and calls
// work. Events go to emit.
func (a *app) withProject(patterns []string, emit func(ui.Event), work func(project) error) (err error) {
	var p project
	if p.cfg, err = a.loadConfig(); err != nil {
		return err
	}
	if p.fns, err = p.cfg.Select(patterns); err != nil {
		return usage(err)
	}
	var local *emulator.Server
	if a.local {
		if local, err = startLocalCloud(engine.StateDir(p.cfg.Dir), ""); err != nil {
			return err
		}
		defer local.Close()
	}
	opts := providers(local)
	opts.Emit = emit
	if p.Engine, err = engine.New(p.cfg, opts); err != nil {
		return err
	}
	defer func() {
		if err := p.Close(); err != nil {
			a.out().Progress(ui.Event{Notice: &ui.Notice{Level: ui.Warning, Message: "the build cache was not saved: " + err.Error()}})
		}
	}()
	return work(p)
}

// change runs a command that writes to the cloud, unless it is a dry run.
func (a *app) change(ctx context.Context, patterns []string, dryRun bool, work func(project) ([]ui.Result, error)) error {
	return a.withProject(patterns, a.out().Progress, func(p project) error {
		if !dryRun {
			if err := a.confirm(ctx, p); err != nil {
				return err
			}
		}
		results, err := work(p)
		if err != nil {
			return err
		}
		a.out().Results(results)
		return verdict(results)
	})
}

// confirm asks before a write to a protected stage.
func (a *app) confirm(ctx context.Context, p project) error {
	if !p.cfg.Protected || a.yes {
		return nil
	}
	stage := "this config"
	if p.cfg.Stage != "" {
		stage = "the stage " + p.cfg.Stage
	}
	if !a.interactive() {
		return usagef("%s is protected, and there is no terminal to ask on; add --yes", stage)
	}
	what := p.fns[0].Key
	if len(p.fns) > 1 {
		what = fmt.Sprint(len(p.fns), " functions")
	}
	// A read of the terminal cannot be cancelled, so it is left behind on Ctrl-C.
	answer := make(chan bool, 1)
	go func() {
		answer <- a.out().Confirm(a.stdin, fmt.Sprintf("Change %s in %s, which is protected?", what, stage))
	}()
	select {
	case yes := <-answer:
		if !yes {
			return errors.New("nothing was changed")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// only returns the one function that an argument must select.
func (p project) only(pattern string) (config.Function, error) {
	if len(p.fns) != 1 {
		return config.Function{}, usagef("%q matches %d functions, and this command takes one; give its key", pattern, len(p.fns))
	}
	return p.fns[0], nil
}

func startLocalCloud(stateDir, addr string) (*emulator.Server, error) {
	if err := store.Prepare(stateDir); err != nil {
		return nil, err
	}
	return emulator.Start(emulator.Options{Dir: filepath.Join(stateDir, "local"), Addr: addr})
}

// providers returns options that lead to the real clouds, or to local if it is not nil.
func providers(local *emulator.Server) engine.Options {
	var awsLocal *aws.Local
	var gcpLocal *gcp.Local
	if local != nil {
		awsLocal = &aws.Local{Endpoint: local.URL(), Secret: local.Secret()}
		gcpLocal = &gcp.Local{Endpoint: local.URL(), Secret: local.Secret()}
	}
	return engine.Options{
		Local: local != nil,
		AWS: func(c config.AWS) deployer.Provider {
			return aws.New(aws.Options{Region: c.Region, Profile: c.Profile, Account: c.Account, Local: awsLocal})
		},
		GCP: func(c config.GCP) deployer.Provider {
			return gcp.New(gcp.Options{Project: c.Project, Region: c.Region, Local: gcpLocal})
		},
	}
}
