package plan

import (
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// release plans what follows the deploy: the version, its checks and its canary, and
// only then the moves of the aliases. pinned are those that this plan holds back.
func (d shipper) release(s shipment, want deployer.Want, steps deployer.Steps, pinned []string) error {
	if err := d.checkInService(s, steps); err != nil {
		return err
	}
	// The seal tells other checkouts that the checks have passed.
	if !steps.Deploys() && !Has[Check](d.plan.Steps) {
		d.recorder.seal(s)
	}
	if s.release.Canary != nil && d.Observed.Exists && !d.gatekeeper.holdsBack(s.release) {
		return errors.New("release.canary needs traffic that can be split, and this kind of function has none; remove it, or use generation 2")
	}

	version := d.Releases.Current
	switch {
	case steps.Publish:
		d.add(MakeVersion{Commit: d.Author.Label()})
		version = NewVersion
	case steps.Deploys():
		version = NewVersion
	case version == "" && want.Publish:
		d.add(Retry{"the cloud lists no version that holds the deployed code"})
		version = NewVersion
	}
	// A held alias goes back to following the newest version, whichever that is.
	held := append(pinned, d.heldAliases(want.Publish, steps.Deploys())...)
	names := slices.Concat(steps.Move, held)
	stranded := d.stranded(s, want, names)
	if s.force {
		names = append(names, stranded...)
	}
	if steps.Tag {
		names = append(names, want.Tag)
	}
	// With no alias to wait behind, a save has gone straight into service.
	entry, _ := d.Record.Names(d.Deployed)
	unproven := steps.Deploys() || Has[Deploy](d.Begun) || (entry.Kind == Saved && len(want.Aliases) == 0)
	if len(names)+len(stranded) > 0 || (unproven && d.gatekeeper.holdsBack(s.release)) {
		if err := d.gatekeeper.check(s.release, version); err != nil {
			return err
		}
	}
	if len(stranded) > 0 && !s.force {
		d.add(Stop{Reason: stranded[0] + " is behind, and has no note to say whether its release failed or was rolled back"})
		return nil
	}
	if err := d.gatekeeper.canary(s.release.Canary, names, version); err != nil {
		return err
	}
	for _, name := range names {
		alias, history := d.Alias(name)
		history.Tag = name == want.Tag
		if slices.Contains(held, name) {
			d.add(Move{From: alias, Move: d.Releases.Point(alias, history, deployer.Latest)})
		} else {
			d.add(Move{From: alias, Move: d.Releases.Point(alias, history, version)})
		}
	}
	return nil
}

// heldAliases returns the held aliases whose wait is over: any, if this command
// deploys, and in a release also those that a version has been made for since.
func (d shipper) heldAliases(releases, deploys bool) (names []string) {
	current, _ := d.Releases.Version(d.Releases.Current)
	for _, a := range d.Releases.Aliases {
		m := d.marks[a.Name]
		if waited := releases && current.Number > m.heldAfter; m.held && (waited || deploys || Has[Deploy](d.Begun)) {
			names = append(names, a.Name)
		}
	}
	return names
}

// stranded returns the aliases of a gated release that are behind, and that fnwatch knows
// nothing of. Their release may have failed in another checkout, which must not pass for done.
func (d shipper) stranded(s shipment, want deployer.Want, moving []string) []string {
	return slices.DeleteFunc(slices.Clone(want.Aliases), func(name string) bool {
		alias, history := d.Alias(name)
		return !gated(s.release) || slices.Contains(moving, name) || history.Recorded || !d.Releases.Behind(alias)
	})
}

// checkInService plans the checks of a function that has nothing to hold back. They are
// made on every push, unless the record shows that the deployed code has passed them.
func (d shipper) checkInService(s shipment, steps deployer.Steps) error {
	if len(s.release.Checks) == 0 || (d.gatekeeper.holdsBack(s.release) && d.Memory.Unchecked == nil) {
		return nil
	}
	if steps.Deploys() && !steps.Create && d.Memory.Unchecked == nil {
		d.warn("there is no alias or traffic to hold back, so the new code serves while it is checked, and the previous package is put back if it fails")
	}
	entry, _ := d.Record.Names(d.Deployed)
	passed := d.Can.Record && entry.Kind == Pushed && !d.Record.Sent.Pending && d.Memory.Unchecked == nil
	if passed && !steps.Deploys() {
		return nil
	}
	return d.gatekeeper.check(s.release, "")
}
