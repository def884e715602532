package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fnwatch/fnwatch/builder"
)

// staticCheck measures what the static check adds to a save. That is too little
// to tell apart from outside, so it calls the builder as dev does.
func (b *bench) staticCheck(ctx context.Context) (rows []row, err error) {
	p, err := b.treeProject(debounce, 1)
	if err != nil {
		return nil, err
	}
	original, err := os.ReadFile(p.path(first + "/index.js"))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.write(first+"/index.js", string(original))) }() // other groups share the tree
	packer := builder.New(p.path(".fnwatch/cache"))
	defer packer.Close()
	target := builder.Target{Platform: builder.Platform{Cloud: builder.AWS, Runtime: "nodejs22.x", Handler: "index.handler"}}
	for _, form := range []struct {
		name   string
		recipe builder.Recipe
	}{{"the tree", nil}, {"the tree, bundled", builder.Node{}}} {
		spec := builder.Spec{Src: p.path(first), Project: p.dir, Workspace: p.dir, Platform: target.Platform, Recipe: form.recipe}
		var times samples
		for i := range b.runs + 1 {
			if err := p.write(first+"/index.js", fmt.Sprintf("%s\nexports.edit = %d;\n", original, i)); err != nil {
				return nil, err
			}
			artifact, err := packer.Rebuild(ctx, spec, []string{p.path(first + "/index.js")})
			if err != nil {
				return nil, err
			}
			began := time.Now()
			if warnings, err := packer.Inspect(ctx, artifact, spec, target); err != nil || len(warnings) > 0 {
				return nil, errors.Join(err, fmt.Errorf("the check should pass %s in silence: %q", form.name, warnings))
			}
			times = append(times, time.Since(began))
		}
		save := median(times[1:])
		rows = append(rows, row{
			measure: "`check: static` after a save to " + form.name,
			figure:  fmt.Sprintf("%.1f ms", save.Seconds()*1000),
			against: "with an empty cache: " + times[:1].String(),
			target:  "under 5 ms",
			verdict: metIf(save < 5*time.Millisecond),
		})
	}
	return rows, nil
}
