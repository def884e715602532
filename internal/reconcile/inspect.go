package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/compare"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Call calls a function once: any one version of it, also one that no alias leads to.
func (p *Project) Call(ctx context.Context, fn config.Function, call deployer.Call) (Reply, error) {
	cloud, err := p.Open(fn).Reach(ctx)
	if err != nil {
		return Reply{}, err
	}
	caller, ok := cloud.(deployer.Caller)
	if !ok {
		return Reply{}, errors.New("this kind of function cannot be invoked")
	}
	start := time.Now()
	response, err := caller.Call(ctx, call)
	return Reply{Function: fn.Key, Response: response, Took: time.Since(start)}, err
}

// CompareVersion returns the files and lines that lead from a version's package to artifact.
func (h *Handle) CompareVersion(ctx context.Context, id string, artifact *builder.Artifact) (*compare.Diff, error) {
	if _, err := h.Reach(ctx); err != nil {
		return nil, err
	}
	if err := h.readReleases(ctx, nil); err != nil {
		return nil, err
	}
	version, ok := h.Facts.Releases.Version(id)
	if !ok {
		return nil, fmt.Errorf("version %s no longer exists", id)
	}
	old, err := h.packages.download(ctx, version.Code)
	if err != nil {
		return nil, err
	}
	return compare.Packages(ctx, old, artifact, true)
}
