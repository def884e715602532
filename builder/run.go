package builder

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/fnwatch/fnwatch/builder/internal/disk"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

const (
	workDir    = "work"
	recordFile = "run.json"
	// maxCancelled is how many runs in a row may be overtaken.
	maxCancelled = 2
)

// record describes the last good run of a recipe.
type record struct {
	Result recipe.Result
	// Inputs is the fingerprint of what the run read, or "" if that changed under it.
	Inputs string
	// Built is the fingerprint of what it wrote.
	Built string
	// Rewritten is set if an input was written during the run, and ended as it began.
	Rewritten bool
}

// failedRun is a run that failed, and wrote to its own inputs on the way.
type failedRun struct {
	err    error
	inputs string // the fingerprint afterwards
	again  bool   // the run before did the same
}

// cook builds a spec with a recipe, which it runs only if it must.
func (p *pass) cook(ctx context.Context, req request) (*Artifact, error) {
	if p.recipe == nil {
		rec, err := newRecipe(p.spec, p.bundlers)
		if err != nil {
			return nil, err
		}
		p.recipe = rec
	}
	plan := p.recipe.Plan()
	p.setGenerated(plan)
	// Specs that differ can still name one output.
	for _, path := range slices.Compact(slices.Sorted(slices.Values(p.generated))) {
		held, err := p.cache.lock(ctx, shortHash(path))
		if err != nil {
			return nil, err
		}
		defer held.Unlock()
	}

	var last record
	if readChecked(p.path(recordFile), &last) {
		p.learned = last.Result.Inputs
	}
	before, err := p.snapshot(ctx, plan, p.learned)
	if err != nil {
		return nil, err
	}
	// A recipe that may have unknown inputs runs for every Build, though one run
	// serves all who were waiting. For a Rebuild, the watched content decides.
	forced := plan.Always && (p.ran.IsZero() || p.ran.Before(req.at))
	if !forced && last.Inputs == before.fingerprint {
		p.watch.merge(before.watch)
		artifact, built, err := p.collectResult(ctx, last.Result, last.Built)
		if err == nil && built == last.Built {
			return artifact, nil
		}
		if err != nil && (!errors.As(err, new(outputError)) || ctx.Err() != nil) {
			return nil, err
		}
		if err := os.RemoveAll(p.path(workDir)); err != nil {
			return nil, p.cache.unusable(err)
		}
	}
	if f := p.failed; f.again && !req.everything && f.inputs == before.fingerprint {
		p.watch.merge(before.watch)
		return nil, f.err // only its own writes ask for it
	}
	return p.run(ctx, before, last)
}

func (p *pass) run(ctx context.Context, before *snapshot, last record) (*Artifact, error) {
	// Until this run succeeds, no output on disk may be taken for current.
	if err := os.Remove(p.path(recordFile)); err != nil && !disk.Absent(err) {
		return nil, p.cache.unusable(err)
	}
	if err := os.MkdirAll(p.path(workDir), 0o700); err != nil {
		return nil, p.cache.unusable(err)
	}
	if p.cancelled < maxCancelled && !worksInPlace(p.spec) {
		p.running.Store(&run{p.names, before})
	}
	start := time.Now()
	result, err := p.recipe.Run(ctx, p.path(workDir))
	end := time.Now()
	p.running.Store(nil)
	if ctx.Err() != nil {
		p.cancelled++
		return nil, ctx.Err()
	}
	p.cancelled, p.learned = 0, result.Inputs

	after, inputErr := p.snapshot(ctx, p.recipe.Plan(), result.Inputs)
	p.watch.merge(after.watch)
	changed, rewritten := after.changedSince(before, start, end), after.rewritten(before)
	if again := p.failed.err != nil; err != nil && (rewritten || len(changed) > 0) {
		p.failed = failedRun{err, after.fingerprint, again}
	} else {
		p.failed = failedRun{}
	}
	if err == nil {
		err = inputErr
	}
	if err == nil && len(result.Outputs) == 0 {
		err = errors.New("the build produced nothing to ship")
	}
	if err != nil {
		return nil, err
	}
	artifact, built, err := p.collectResult(ctx, result, "")
	if err != nil {
		return nil, err
	}
	p.ran, p.output = time.Now(), built
	next := record{Result: result, Built: built, Rewritten: rewritten}
	// An edit that was undone during the run may have been built. If the next run
	// sees the same, it is the tool that rewrites the file, as with a lockfile.
	if artifact.Rewrote = changed; len(changed) == 0 && (!rewritten || last.Rewritten) {
		next.Inputs = after.fingerprint
	}
	writeChecked(p.path(recordFile), next)
	return artifact, nil
}

// worksInPlace reports whether a command writes into its own inputs by design,
// as "npm ci" does, so that its writes cannot be told from a newer save.
func worksInPlace(spec Spec) bool {
	c, ok := spec.Recipe.(Command)
	return ok && (c.Output == "" || disk.Within(c.Output, spec.Src))
}

// collectResult packages the output of a run, whose fingerprint may be known.
func (p *pass) collectResult(ctx context.Context, result recipe.Result, output string) (*Artifact, string, error) {
	// Output is not watched, so what is known of it holds for one run only.
	if output == "" || output != p.output {
		p.unit.parts, p.output = nil, output
		clear(p.parts)
	}
	var mounts []mount
	for _, o := range result.Outputs {
		mounts = append(mounts, mount{
			from: o.From, to: place(o.To), layer: place(o.Layer),
			built: o.Kind != recipe.Source, zip: o.Kind == recipe.Zip,
		})
	}
	artifact, built, err := p.collect(ctx, mounts)
	if err == nil {
		artifact.Warnings = slices.Concat(result.Warnings, artifact.Warnings)
		for _, caveat := range result.Caveats {
			if artifact.applies(caveat) && !slices.Contains(artifact.Warnings, caveat.Text) {
				artifact.warn("%s", caveat.Text)
			}
		}
		// An included file may have taken a bundle's place.
		artifact.bundles = slices.DeleteFunc(slices.Clone(result.Bundles), func(b recipe.Bundle) bool { return slices.Contains(p.replaced, b.Path) })
	}
	return artifact, built, err
}
