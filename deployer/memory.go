package deployer

import (
	"slices"

	"github.com/fnwatch/fnwatch/builder"
)

// Content identifies a package by its digests. The zero value is "unknown".
type Content struct {
	Code  string
	Layer string // empty without a dependency layer
}

// ContentOf returns what identifies a.
func ContentOf(a *builder.Artifact) Content {
	c := Content{Code: a.Code.Digest()}
	if a.Layer != nil {
		c.Layer = a.Layer.Digest()
	}
	return c
}

// Known reports whether c identifies anything.
func (c Content) Known() bool { return c.Code != "" }

// Digest is the one digest that users see, or empty if c is unknown.
func (c Content) Digest() string {
	if !c.Known() {
		return ""
	}
	return builder.Combine(c.Code, c.Layer)
}

// Memory is what this checkout remembers of a target.
type Memory struct {
	// Baseline is what it last pushed there, or found equal to its own build.
	Baseline Content
	// Attempts are the uploads begun since, any of which may have landed.
	Attempts []Content
	// Displaced are the digests that rollbacks and restores have taken out of
	// service since the last push.
	Displaced []string
	Aliases   map[string]History
}

// Explains reports whether this checkout's own doings account for deployed. Code
// and layer are judged apart, since a deploy changes them one after the other and
// can be cut off in between.
func (m Memory) Explains(deployed Content) bool {
	ours := slices.Clone(m.Attempts)
	if m.Baseline.Known() {
		ours = append(ours, m.Baseline)
	}
	return slices.ContainsFunc(ours, func(c Content) bool { return c.Code == deployed.Code }) &&
		slices.ContainsFunc(ours, func(c Content) bool { return c.Layer == deployed.Layer })
}
