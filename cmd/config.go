package cmd

import (
	"cmp"
	"os"

	"github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/config"
)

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
	return a.loadStage(config.Options{Stage: cmp.Or(a.stage, os.Getenv("FNWATCH_STAGE")), WithoutEnv: a.withoutEnv})
}

func (a *app) loadStage(opts config.Options) (*config.Config, error) {
	path, err := a.findConfig()
	if err != nil {
		return nil, usage(err)
	}
	return a.load(path, opts)
}

// load reads a config, and lays the command line over it.
func (a *app) load(path string, opts config.Options) (*config.Config, error) {
	opts.WithoutStack, opts.Local = a.local || a.buildsOnly, a.local
	cfg, err := config.Load(path, opts)
	if err != nil {
		return nil, usage(err)
	}
	if a.local {
		cloud.Localize(cfg)
		a.buildForDebuggers(cfg)
	}
	for i := range cfg.Functions {
		cfg.Functions[i].Deploy.Wake = a.wake
	}
	return cfg, a.useSandbox(cfg)
}

// protectedStages loads those of cfg's other stages that are protected. One that
// does not load here, for want of a variable, cannot be told apart.
func protectedStages(cfg *config.Config) (protected []*config.Config) {
	for _, name := range cfg.OtherProtected {
		if stage, err := config.Load(cfg.Path, config.Options{Stage: name, WithoutEnv: true}); err == nil {
			protected = append(protected, stage)
		}
	}
	return protected
}
