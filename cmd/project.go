package cmd

import (
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/ui"
)

// project is a loaded config with its engine.
type project struct {
	*engine.Engine
	cfg *config.Config
	// fns are the functions that the arguments select.
	fns []config.Function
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
	opts.Emit, opts.Protected = emit, protectedStages(p.cfg)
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

// only returns the one function that an argument must select.
func (p project) only(pattern string) (config.Function, error) {
	if len(p.fns) != 1 {
		return config.Function{}, usagef("%q matches %d functions, and this command takes one; give its key", pattern, len(p.fns))
	}
	return p.fns[0], nil
}

// checkAlias refuses a name, if one is given, that a selected function's cloud would.
func (p project) checkAlias(name string) error {
	for _, fn := range p.fns {
		if err := fn.CheckAlias(name); err != nil && name != "" {
			return usage(err)
		}
	}
	return nil
}
