package plan

import "github.com/fnwatch/fnwatch/deployer"

// Goal is what a command or a key asks for.
type Goal interface{ decide(*decision) error }

type (
	// Push ships this checkout's build, and makes the config's release.
	Push struct {
		Force bool   // goes on over drift
		Tag   string // names the released version with an alias that never moves
	}
	// Publish is a Push that makes a version even if the config asks for none.
	Publish struct{}
	// Save ships this checkout's build, and releases only under release.on_save.
	Save struct{ Force bool }
	// Promote is a Push of the package that another stage runs.
	Promote struct {
		Push
		TestedOn string // the architecture that it has run on
		From     Origin // as that stage's record has it
	}
	// RollBack returns to what was served before: by moving Alias or, if that is
	// empty, the config's aliases, or, if there are none, by deploying older code.
	RollBack struct {
		Alias string
		To    string // a version or, for older code, also the start of a digest
		Force bool
	}
	// Restore puts back the code that fnwatch last overwrote and had not deployed itself.
	Restore struct{ Force bool }
	// SetAlias sends Percent of an alias's traffic to Version, which may also be
	// another alias's name, or "latest". At 100 it creates or moves the alias.
	SetAlias struct {
		Name, Version string
		Percent       float64
	}
	// RemoveAlias removes an alias or a tag, and none of its versions.
	RemoveAlias struct{ Name string }
	// Prune deletes old versions, and fnwatch's own old archives and layer versions.
	Prune struct {
		Keep int
		Tags string // a glob of the tags to remove, if any
	}
	// Follow gives a function the layers in its spec, and changes neither its code nor an alias.
	Follow struct{}
	// Survey only reads what is deployed, and the versions and aliases.
	Survey struct{}
)

// These goals follow from another's plan.
type (
	// SealSave records a save that has been deployed.
	SealSave struct{ Entry Entry }
	// SendBack ends the canaries that fnwatch has started for a version or an earlier one.
	SendBack struct{ Version string }
	// PutBack redeploys the package that served before one that failed its checks.
	PutBack struct{ Package deployer.Content }
)

// ShipsBuild reports whether goal's package is this checkout's own build.
func ShipsBuild(goal Goal) bool {
	switch goal.(type) {
	case Push, Publish, Save:
		return true
	}
	return false
}

// ShipsNewCode reports whether goal's package is a build or a promotion, and not an earlier one.
func ShipsNewCode(goal Goal) bool {
	_, promoting := goal.(Promote)
	return promoting || ShipsBuild(goal)
}

// OverwritesAnything reports whether goal ships its package whatever is deployed.
func OverwritesAnything(goal Goal) bool {
	switch g := goal.(type) {
	case Push:
		return g.Force
	case Save:
		return g.Force
	case Promote:
		return g.Force
	}
	return false
}

// GoesBack reports whether goal deploys an earlier package.
func GoesBack(goal Goal, spec deployer.Spec) bool {
	switch g := goal.(type) {
	case RollBack:
		return len(g.aliases(spec)) == 0
	case Restore, PutBack:
		return true
	}
	return false
}

// SpecFor returns the part of spec that goal applies. Going back changes no setting.
func SpecFor(goal Goal, spec deployer.Spec) deployer.Spec {
	if GoesBack(goal, spec) {
		spec.Settings = deployer.Settings{GCP: deployer.GCPSettings{Object: spec.Settings.GCP.Object}}
	}
	return spec
}
