package reconcile

import (
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// checkProtection stops a write that would reach a protected stage's function
// without choosing that stage, as when its credentials are still exported. Only an
// account or project that the stage pins, and this config does not, makes that certain.
func (h *Handle) checkProtection() error {
	p, fn, t := h.project, h.Function, h.Facts.Target
	pinned := func(cfg *config.Config) string {
		if fn.Cloud == builder.GCP {
			return cfg.GCP.Project
		}
		return cfg.AWS.Account
	}
	isTarget := func(other config.Function) bool {
		theirs := other.Deploy
		sameRegion := theirs.Region == "" || theirs.Region == t.Region
		sameName := theirs.Name != "" && (theirs.Name == t.Name || theirs.Name == fn.Deploy.Name) // which differ for a sandbox
		sameResource := theirs.Stack != "" && theirs.Stack == fn.Deploy.Stack && theirs.LogicalID == fn.Deploy.LogicalID
		return other.Cloud == fn.Cloud && sameRegion && (sameName || sameResource)
	}
	if h.Mode != Apply || h.Facts.Local || p.Config.Protected || pinned(p.Config) != "" {
		return nil
	}
	for _, stage := range p.Protected {
		if pinned(stage) == t.Account && slices.ContainsFunc(stage.Functions, isTarget) {
			return fmt.Errorf("these credentials lead to %s in %s, which belongs to the protected stage %s; switch credentials, or choose it with --stage", t.Name, t.Account, stage.Stage)
		}
	}
	return nil
}
