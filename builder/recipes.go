package builder

import (
	"context"
	"fmt"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/command"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/golang"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/node"
	"github.com/fnwatch/fnwatch/builder/internal/recipe/python"
)

// Toolchain is a program that a recipe runs.
type Toolchain struct {
	Name string
	// Version is empty for a command's program, which is not run to ask.
	Version string
	// Err says why it cannot be used, and what to install.
	Err error
}

// Toolchains looks for the programs that building spec needs.
func Toolchains(ctx context.Context, spec Spec) []Toolchain {
	var t Toolchain
	switch r, _ := newRecipe(spec, new(node.Pool)); r := r.(type) { // a spec without one needs nothing
	case *node.Recipe:
		t.Name, t.Version = "esbuild", node.Version()
	case *python.Recipe:
		t.Name, t.Version, t.Err = r.Toolchain(ctx)
	case *golang.Recipe:
		t.Name = "go"
		t.Version, t.Err = r.Toolchain(ctx)
	case *command.Recipe:
		t.Name, t.Err = r.Toolchain()
	}
	if t.Name == "" {
		return nil
	}
	return []Toolchain{t}
}

// newRecipe returns the recipe for a spec that has one. It does no work.
func newRecipe(spec Spec, bundlers *node.Pool) (recipe.Recipe, error) {
	fn := recipe.Function{
		Src:          spec.Src,
		Project:      spec.Project,
		Workspace:    spec.Workspace,
		Google:       spec.Platform.Cloud == GCP,
		Runtime:      spec.Platform.Runtime,
		Handler:      spec.Platform.Handler,
		Architecture: spec.Platform.Architecture,
		Wrapped:      spec.Platform.Wrapped,
		SourceFile:   spec.Platform.SourceFile,
	}
	switch r := spec.Recipe.(type) {
	case Node:
		return &node.Recipe{Function: fn, Options: node.Options(r), Layered: spec.DependencyLayer, Pool: bundlers}, nil
	case Python:
		return &python.Recipe{Function: fn, Requirements: r.Requirements}, nil
	case Go:
		return &golang.Recipe{Function: fn, Main: r.Main, Binary: r.Binary, Tags: r.Tags, LDFlags: r.LDFlags, Debug: r.Debug, Native: spec.Platform.Native}, nil
	case Command:
		return &command.Recipe{
			Function: fn, Command: r.Command, Output: r.Output, Prefix: r.Prefix, Timeout: r.Timeout, Stage: r.Stage, Declared: spec.Inputs,
		}, nil
	}
	return nil, fmt.Errorf("unknown recipe %T", spec.Recipe)
}
