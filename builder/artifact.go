package builder

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/fnwatch/fnwatch/builder/internal/pack"
	"github.com/fnwatch/fnwatch/builder/internal/recipe"
)

// Artifact is the result of a build.
type Artifact struct {
	Code *Archive
	// Layer holds the dependencies, laid out as a Lambda layer. It is nil
	// unless the spec asks for one and there are dependencies.
	Layer    *Archive
	Warnings []string
	// LeftOut is sorted by path, and must not be modified.
	LeftOut []LeftOut
	// Rewrote lists the absolute paths of inputs whose content changed while
	// the recipe ran. The next build runs it again.
	Rewrote []string

	bundles []recipe.Bundle
	// dependencies are the files of Code that a dependency layer would take.
	dependencies [][]pack.Member
}

// LeftOut is something that does not ship.
type LeftOut struct {
	// Path is where it would be in the package. A folder's ends in a slash.
	Path string
	// Rule says what leaves it out, such as ".fnwatchignore:3: *.md".
	Rule string
}

// Digest identifies the code and the layer together.
func (a *Artifact) Digest() string {
	if a.Layer == nil {
		return a.Code.Digest()
	}
	return Combine(a.Code.Digest(), a.Layer.Digest())
}

// Combine returns the digest of code with a layer, given theirs. With a layer
// of "" that is code itself. Like [Archive.Digest], it never changes.
func Combine(code, layer string) string {
	if layer == "" {
		return code
	}
	sum := sha256.Sum256([]byte("fnwatch-layered-v1\n" + code + "\n" + layer + "\n"))
	return hex.EncodeToString(sum[:])
}

func (a *Artifact) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

// archives returns the code, and the layer if there is one.
func (a *Artifact) archives() []*Archive {
	if a.Layer == nil {
		return []*Archive{a.Code}
	}
	return []*Archive{a.Code, a.Layer}
}
