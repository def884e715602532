package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// ErrProtected is the refusal to push on save to a protected stage.
var ErrProtected = errors.New("protected")

// checkProtection stops a write that would reach a protected stage's function
// without choosing that stage, as when its credentials are still exported. Only an
// account or project that the stage pins, and this config does not, makes that certain.
func (j *job) checkProtection() error {
	if j.access != write || j.opts.Local || j.cfg.Protected || j.pinnedBy(j.cfg) != "" {
		return nil
	}
	for _, stage := range j.opts.Protected {
		if j.pinnedBy(stage) == j.key.Account && slices.ContainsFunc(stage.Functions, j.isTarget) {
			return fmt.Errorf("these credentials lead to %s in %s, which belongs to the protected stage %s; switch credentials, or choose it with --stage", j.key.Name, j.key.Account, stage.Stage)
		}
	}
	return nil
}

// pinnedBy returns the account or project that cfg names in the function's cloud, if any.
func (j *job) pinnedBy(cfg *config.Config) string {
	if j.fn.Cloud == builder.GCP {
		return cfg.GCP.Project
	}
	return cfg.AWS.Account
}

func (j *job) isTarget(fn config.Function) bool {
	theirs, ours := fn.Deploy, j.fn.Deploy
	return fn.Cloud == j.fn.Cloud && (theirs.Region == "" || theirs.Region == j.key.Region) &&
		(theirs.Name == j.key.Name || theirs.Stack != "" && theirs.Stack == ours.Stack && theirs.LogicalID == ours.LogicalID)
}
