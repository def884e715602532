package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Sandboxes lists each function's sandboxes.
func (p *Project) Sandboxes(ctx context.Context, fns []config.Function) ([]Outcome, error) {
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		_, err := listSandboxes(ctx, h)
		return err
	})
}

// RemoveSandbox deletes each function's sandbox of that name. An outcome's Sandboxes
// holds the one that was deleted, if there was one.
func (p *Project) RemoveSandbox(ctx context.Context, fns []config.Function, name string) ([]Outcome, error) {
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		owner, err := listSandboxes(ctx, h)
		h.Mode, h.Sandboxes = Apply, slices.DeleteFunc(h.Sandboxes, func(s deployer.Sandbox) bool { return s.Name != name })
		if err != nil || len(h.Sandboxes) == 0 {
			return err
		}
		if err := h.checkProtection(); err != nil {
			return err
		}
		return owner.DeleteSandbox(ctx, name)
	})
}

func listSandboxes(ctx context.Context, h *Handle) (deployer.SandboxOwner, error) {
	if err := h.connect(ctx); err != nil {
		return nil, err
	}
	owner, ok := h.cloud.(deployer.SandboxOwner)
	if !ok {
		return nil, errors.New("this kind of function has no sandboxes")
	}
	found, err := owner.Sandboxes(ctx)
	h.Mode, h.Sandboxes = DryRun, append([]deployer.Sandbox{}, found...)
	return owner, err
}
