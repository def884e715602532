package cmd

import (
	"cmp"
	"os"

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
	return a.loadStage(cmp.Or(a.stage, os.Getenv("FNWATCH_STAGE")))
}

func (a *app) loadStage(stage string) (*config.Config, error) {
	path, err := a.findConfig()
	if err != nil {
		return nil, usage(err)
	}
	return load(path, stage)
}

func load(path, stage string) (*config.Config, error) {
	cfg, err := config.Load(path, config.Options{Stage: stage, LookupEnv: os.LookupEnv})
	return cfg, usage(err)
}

// protectedStages loads those of cfg's other stages that are protected. One that
// does not load here, for want of a variable, cannot be told apart.
func protectedStages(cfg *config.Config) (protected []*config.Config) {
	for _, name := range cfg.OtherProtected {
		if stage, err := load(cfg.Path, name); err == nil {
			protected = append(protected, stage)
		}
	}
	return protected
}
