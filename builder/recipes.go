package builder

import (
	"context"
	"fmt"

	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// Toolchain is a program that a recipe runs.
type Toolchain struct {
	Name    string
	Version string
	// Err says why it cannot be used, and what to install.
	Err error
}

// Toolchains looks for the programs that building spec needs.
func Toolchains(ctx context.Context, spec Spec) []Toolchain {
	return nil
}

// newRecipe returns the recipe for a spec that has one. It does no work.
func newRecipe(spec Spec) (recipe.Recipe, error) {
	return nil, fmt.Errorf("unknown recipe %T", spec.Recipe)
}
