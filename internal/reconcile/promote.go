package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/ledger"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// Promote is a push whose packages are those deployed in the stage that from was
// loaded for. It builds nothing.
func (p *Project) Promote(ctx context.Context, fns []config.Function, from *config.Config, push plan.Push) ([]Outcome, error) {
	source := p.With(from)
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		i := slices.IndexFunc(from.Functions, func(fn config.Function) bool { return fn.Key == h.Function.Key })
		switch {
		case i < 0:
			return fmt.Errorf("the stage %s has no such function", from.Stage)
		case from.Functions[i].Cloud != h.Function.Cloud:
			return fmt.Errorf("what runs in %s cannot run here: the clouds differ; use `fnwatch push`", from.Stage)
		case from.Functions[i].Build.DependencyLayer && h.Function.Deploy.CodeOnly:
			return fmt.Errorf("what runs in %s cannot run here: it needs a dependency layer, which code_only forbids attaching; use `fnwatch push`", from.Stage)
		}
		// Connecting first puts the stage that is written to first in the session's heading.
		h.Goal = plan.Promote{Push: push}
		if err := h.connect(ctx); err != nil {
			return err
		}
		lender := source.Open(from.Functions[i])
		defer lender.Close(nil)
		artifact, err := lend(ctx, lender, h)
		if err == nil {
			var layers []*Handle
			layers, err = sharedLayers{h}.borrow(ctx, lender)
			for _, layer := range layers {
				defer layer.Close(nil)
			}
		}
		if err != nil {
			return fmt.Errorf("in the stage %s: %w", from.Stage, err)
		}
		lender.ledger.Unlock() // two locks at once could deadlock
		origin, _ := ledger.Decode(lender.Facts.Observed.Record).Names(deployer.ContentOf(artifact))
		return h.Reconcile(ctx, plan.Promote{Push: push, TestedOn: lender.Facts.Observed.Architecture, From: origin.Origin}, Apply, artifact)
	})
}

// lend returns h's deployed package for borrower to push. It lasts until h is closed.
func lend(ctx context.Context, h, borrower *Handle) (artifact *builder.Artifact, err error) {
	h.Mode = DryRun
	err = h.rounds(ctx, func() error {
		f := &h.Facts
		if h.ledger.Key == borrower.ledger.Key {
			return errors.New("it is the very same function; give the stages different names, regions or accounts")
		}
		if err := f.MustExist(); err != nil {
			return err
		}
		if f.Observed.Failure != "" {
			return fmt.Errorf("its last deploy failed (%s), so it holds nothing that was tested; push there first", f.Observed.Failure)
		}
		if artifact, err = h.packages.download(ctx, f.Observed.Code); errors.Is(err, deployer.ErrNoDownload) {
			if saved := h.ledger.Package(ctx, h.ledger.Memory.Recall(f.Observed.Code.Fingerprint), h.Function.Build); saved != nil {
				artifact, err = saved, nil
			}
		}
		if err != nil || len(f.Spec.Release.Aliases) == 0 {
			return err
		}
		err := h.readReleases(ctx, nil)
		for _, name := range f.Spec.Release.Aliases {
			if alias, exists := f.Releases.Alias(name); exists && f.Releases.Behind(alias) {
				borrower.warn(fmt.Sprintf("in %s, %s is on version %s, which is not the deployed code being promoted", h.project.Config.Stage, name, alias))
			}
		}
		return err
	})
	return artifact, err
}
