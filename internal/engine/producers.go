package engine

import (
	"context"
	"fmt"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/config"
)

// produced holds the builds of the functions whose output others are built from.
type produced map[string]*production

type production struct {
	fn       *config.Function
	artifact *builder.Artifact
	err      error
}

// produce runs, in order, the commands whose output fns read, so that one run ships
// an edit all the way through. dev has no need of it: the output is watched.
func (e *Engine) produce(ctx context.Context, fns []config.Function) produced {
	var candidates []*config.Function
	for i, fn := range e.cfg.Functions {
		if e.cfg.Feeds(fn) {
			candidates = append(candidates, &e.cfg.Functions[i])
		}
	}
	done := produced{}
	var visit func(reader *config.Function)
	visit = func(reader *config.Function) {
		for _, fn := range candidates {
			if done[fn.Key] == nil && reader.Reads(fn) {
				p := &production{fn: fn}
				done[fn.Key] = p // before its own producers, which ends a cycle
				visit(fn)
				j := e.newJob(*fn)
				j.quiet = true
				p.artifact, p.err = j.build(ctx, done)
			}
		}
	}
	for i := range fns {
		visit(&fns[i])
	}
	return done
}

// build looks at every input of the function, unless produce just has.
func (j *job) build(ctx context.Context, done produced) (*builder.Artifact, error) {
	if own := done[j.fn.Key]; own != nil && own.err != nil {
		return nil, own.err
	} else if own != nil && own.artifact != nil {
		j.describeArtifact(own.artifact)
		return own.artifact, nil
	}
	for key, p := range done {
		if p.err != nil && j.fn.Reads(p.fn) {
			return nil, fmt.Errorf("it is built from the output of %s, whose build failed: %w", key, p.err)
		}
	}
	j.progress("build")
	return j.buildWith(ctx, j.builder.Build)
}
