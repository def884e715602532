package plan

import (
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// planRelease plans what follows the deploy: the version, its checks and its canary, and
// only then the moves of the aliases.
func (d *shipper) planRelease() error {
	gate := d.gate()
	if err := gate.checkInService(d.needed); err != nil {
		return err
	}
	// The seal tells other checkouts that the checks have passed.
	if !d.needed.Deploys() && !Has[Check](d.plan.Steps) {
		d.recorder().seal()
	}
	if d.release.Canary != nil && d.Observed.Exists && !gate.holdsBack() {
		return errors.New("release.canary needs traffic that can be split, and this kind of function has none; remove it, or use generation 2")
	}

	version, held := d.planVersion(), d.heldAliases()
	moving := slices.Concat(d.needed.Move, held)
	stranded := d.stranded(moving)
	if d.force {
		moving, stranded = append(moving, stranded...), nil
	}
	if d.needed.Tag {
		moving = append(moving, d.tag)
	}
	if len(moving)+len(stranded) > 0 || (d.unproven() && gate.holdsBack()) {
		if err := gate.check(version); err != nil {
			return err
		}
	}
	if len(stranded) > 0 {
		d.add(Stop{Reason: stranded[0] + " is behind, and has no note to say whether its release failed or was rolled back"})
		return nil
	}
	if err := gate.canary(moving, version); err != nil {
		return err
	}
	for _, name := range moving {
		alias, history := d.Alias(name)
		history.Tag = name == d.tag
		target := version
		if slices.Contains(held, name) {
			target = deployer.Latest // as it was before it was held
		}
		d.add(Move{From: alias, Move: d.Releases.Point(alias, history, target)})
	}
	return nil
}

// planVersion returns the version to release, and plans to make it if need be.
func (d *shipper) planVersion() string {
	switch {
	case d.needed.Publish:
		d.add(MakeVersion{Commit: d.Author.Label()})
	case d.needed.Deploys():
	case d.Releases.Current == "" && d.want.Publish:
		d.add(Retry{"the cloud lists no version that holds the deployed code"})
	default:
		return d.Releases.Current
	}
	return NewVersion
}

// deploys reports whether this command has begun a deploy, or is about to.
func (d *shipper) deploys() bool { return d.needed.Deploys() || Has[Deploy](d.Begun) }

// unproven reports whether the code has yet to pass the checks. That includes a save
// which had no alias to wait behind, and so went straight into service.
func (d *shipper) unproven() bool {
	entry, _ := d.Record.Names(d.Deployed)
	return d.deploys() || (entry.Kind == Saved && len(d.want.Aliases) == 0)
}

// heldAliases returns the held aliases that are to follow the newest version again: all
// of them if this command deploys, and in a release also those held before that version.
func (d *shipper) heldAliases() (names []string) {
	for _, hold := range All[Hold](d.plan.Steps) {
		names = append(names, hold.Alias.Name)
	}
	current, _ := d.Releases.Version(d.Releases.Current)
	for _, a := range d.Releases.Aliases {
		m := d.marks[a.Name]
		if waitIsOver := d.deploys() || (d.want.Publish && current.Number > m.heldAfter); m.held && waitIsOver {
			names = append(names, a.Name)
		}
	}
	return names
}

// stranded returns the aliases of a gated release that are behind, and that fnwatch knows
// nothing of. Their release may have failed in another checkout, which must not pass for done.
func (d *shipper) stranded(moving []string) (names []string) {
	for _, name := range d.want.Aliases {
		alias, history := d.Alias(name)
		if unexplained := !history.Recorded && d.Releases.Behind(alias); unexplained && d.gate().applies() && !slices.Contains(moving, name) {
			names = append(names, name)
		}
	}
	return names
}
