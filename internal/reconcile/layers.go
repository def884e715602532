package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/builds"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/plan"
)

// sharedLayers is the work on the shared layers of a handle's function.
type sharedLayers struct{ *Handle }

// build builds the function's shared layers.
func (h sharedLayers) build(ctx context.Context, batch *builds.Batch) error {
	h.layers = map[string]*builder.Artifact{}
	for _, layer := range h.Function.SharedLayers() {
		artifact, err := share(h.shared, "build "+layer.Key, func() (*builder.Artifact, error) { return batch.Build(ctx, layer) })
		if err != nil {
			return fmt.Errorf("its layer %s: %w", layer.Key, err)
		}
		h.layers[layer.Key] = artifact
	}
	return nil
}

// Digest identifies all that [Handle.Build] has built: the function, and its shared layers.
func (h *Handle) Digest() string {
	digest := h.Facts.Package.Digest()
	for _, layer := range h.Function.SharedLayers() {
		digest = builder.Combine(digest, h.layers[layer.Key].Digest())
	}
	return digest
}

// ship takes the function's shared layers to its own goal, and then declares
// their versions as its layers. It reports whether the function may go on.
func (h sharedLayers) ship(ctx context.Context) (ok bool, err error) {
	shared := h.Function.SharedLayers()
	if len(shared) == 0 {
		return true, nil
	}
	if !plan.ShipsNewCode(h.Goal) {
		if h.goesBack() {
			h.warn(fmt.Sprintf("its layers stay as they are; `fnwatch rollback %s` returns that one to its previous content", shared[0].Key))
		}
		return true, nil
	}
	if h.layers == nil {
		if err := h.build(ctx, h.project.Builds.Begin(ctx, h.project.Config, builds.How{Depth: builds.ChangedOnly})); err != nil {
			return false, err
		}
	}
	// A layer is not published for a function that may not be written to.
	if err := h.connect(ctx); err != nil {
		return false, err
	}
	if err := h.checkProtection(); err != nil {
		return false, err
	}

	versions := map[string]string{}
	for _, layer := range shared {
		artifact := h.layers[layer.Key]
		o, _ := share(h.shared, layer.Key+" "+layer.Deploy.Region+" "+artifact.Digest(), func() (Outcome, error) {
			return h.shipOne(ctx, layer, artifact), nil
		})
		h.Layers = append(h.Layers, o)
		stop, stopped := plan.Find[plan.Stop](o.Plan.Steps)
		switch {
		case o.Err != nil:
			return false, fmt.Errorf("its layer %s: %w", layer.Key, o.Err)
		case stopped:
			h.Plan.Steps = []plan.Step{plan.Stop{Reason: fmt.Sprintf("its layer %s: %s", layer.Key, stop.Reason)}}
			return false, nil
		}
		versions[layer.Key] = o.layerVersion()
	}
	h.declare(versions)
	return true, nil
}

func (h sharedLayers) shipOne(ctx context.Context, layer config.Function, artifact *builder.Artifact) Outcome {
	// In dev, each function that uses the layer comes here by itself.
	turn, _ := h.project.layerTurns.LoadOrStore(layer.Key, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()

	layer.Deploy.Layer, layer.Deploy.Sandbox = &deployer.Layer{Digest: artifact.Digest()}, h.Function.Deploy.Sandbox
	l := h.project.Open(layer)
	l.Quiet = h.Quiet
	if h.shared == nil {
		l.shownAs = h.Function.Key // dev has no row for a layer
	}
	err := l.Reconcile(ctx, h.Goal, h.Mode, artifact)
	if err == nil && h.Mode == Apply && l.Reached() {
		l.ledger.Memory.Confirmed(l.Facts.Package, false)
		err = l.ledger.Save(ctx)
	}
	return l.Close(err)
}

// layerVersion returns the ARN of the version that holds a layer's wanted content. In
// a preview that version may be yet to come, and its number is then unknown.
func (o *Outcome) layerVersion() string {
	if o.Reached() {
		return o.Facts.Observed.QualifiedID
	}
	for _, v := range o.Facts.Releases.Versions {
		if v.Digest == o.Facts.Package.Digest() {
			return v.QualifiedID
		}
	}
	t := o.Facts.Target
	return fmt.Sprintf("arn:aws:lambda:%s:%s:%s:NEW", t.Region, t.Account, t.Name)
}

// declare makes the function's layers a setting, given the ARN for each shared layer's key.
func (h sharedLayers) declare(versions map[string]string) {
	var arns []string
	for _, use := range h.Function.Layers {
		if use.Shared != nil {
			use.ARN = versions[use.Shared.Key]
		}
		arns = append(arns, use.ARN)
	}
	h.Function.Deploy.Settings.AWS.Layers, h.cloud = &arns, nil // to open it again with that setting
}

// attached returns the place of a shared layer among a function's layers, or -1.
func attached(arns []string, layer config.Function) int {
	return slices.IndexFunc(arns, func(arn string) bool { return strings.Contains(arn, ":layer:"+layer.Deploy.Name+":") })
}

// openAttached opens a shared layer at the version that the function was observed to use.
func (h sharedLayers) openAttached(key string) (*Handle, error) {
	for _, layer := range h.Function.SharedLayers() {
		if i := attached(h.Facts.Observed.Layers, layer); i >= 0 && layer.Key == key {
			layer.Deploy.Layer = &deployer.Layer{Version: h.Facts.Observed.Layers[i]}
			return h.project.Open(layer), nil
		}
	}
	return nil, fmt.Errorf("%s does not have the layer %s; push it first", h.Function.Key, key)
}

// borrow takes the content of h's shared layers from the versions that lender
// uses. That content lasts until the handles that it returns are closed.
func (h sharedLayers) borrow(ctx context.Context, lender *Handle) (opened []*Handle, err error) {
	h.layers = map[string]*builder.Artifact{}
	for _, layer := range h.Function.SharedLayers() {
		l, err := sharedLayers{lender}.openAttached(layer.Key)
		if err != nil {
			return opened, err
		}
		opened, l.Quiet = append(opened, l), true
		if _, err = l.Reach(ctx); errors.Is(err, plan.ErrMissing) {
			return opened, fmt.Errorf("the layer %s has been deleted, or was not published by fnwatch; push there first", l.Function.Deploy.Layer.Version)
		} else if err != nil {
			return opened, err
		}
		if h.layers[layer.Key], err = l.packages.download(ctx, l.Facts.Observed.Code); err != nil {
			return opened, err
		}
	}
	return opened, nil
}

// withLayers puts the outcomes of the functions' layers, each once, before their own.
func withLayers(outcomes []Outcome) []Outcome {
	var layers []Outcome
	for _, o := range outcomes {
		for _, layer := range o.Layers {
			same := func(other Outcome) bool {
				return other.Function.Key == layer.Function.Key && other.Facts.Target == layer.Facts.Target && other.Facts.Package == layer.Facts.Package
			}
			if !slices.ContainsFunc(layers, same) {
				layers = append(layers, layer)
			}
		}
	}
	return append(layers, outcomes...)
}

// RollBackLayer returns a shared layer to its previous content, in each of fns that
// uses it. Their code and their aliases stay as they are.
func (p *Project) RollBackLayer(ctx context.Context, key string, fns []config.Function, goal plan.RollBack, mode Mode) ([]Outcome, error) {
	return p.eachInCloud(ctx, fns, func(h *Handle) error {
		if h.Function.Deploy.CodeOnly {
			return errors.New("another tool owns its layers, and code_only forbids changing them; go back with that tool")
		}
		h.Mode = mode
		if _, err := h.Reach(ctx); err != nil {
			return err
		}
		if err := h.checkProtection(); err != nil {
			return err
		}
		l, err := sharedLayers{h}.openAttached(key)
		if err != nil {
			return err
		}
		o, _ := share(h.shared, h.Facts.Target.Region, func() (Outcome, error) { return l.Close(l.Reconcile(ctx, goal, mode, nil)), nil })
		h.Layers = append(h.Layers, o)
		if o.Err != nil {
			return fmt.Errorf("its layer %s: %w", key, o.Err)
		}
		arns := slices.Clone(h.Facts.Observed.Layers)
		arns[attached(arns, l.Function)] = o.layerVersion()
		h.Function.Deploy.Settings, h.cloud = deployer.Settings{AWS: deployer.AWSSettings{Layers: &arns}}, nil
		return h.Reconcile(ctx, plan.Follow{}, mode, nil)
	})
}

// attach changes the function's layers. The ledger is left alone, as the code is.
func (r writer) attach(ctx context.Context) (err error) {
	d := deployer.Deployment{Base: r.Facts.Observed, Artifact: &builder.Artifact{}, Settings: true, Progress: r.report}
	untouched := r.Facts.AsLastSeen()
	if r.Facts.Observed, err = r.cloud.Deploy(ctx, d); err == nil && untouched {
		r.ledger.Memory.Sent.Stamp = r.Facts.Stamp() // so that this checkout does not take its own change for a hotfix
	}
	return err
}
