package plan

import (
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// release plans what follows the deploy: the version, its checks and its canary, and
// only then the moves of the aliases. pinned are those that this plan holds back.
func (d shipper) release(s shipment, want deployer.Want, steps deployer.Steps, pinned []string) error {
	deploy, _ := Find[Deploy](d.plan.Steps)
	if unchecked := deploy.Unchecked || d.Memory.Unchecked != nil; unchecked && len(s.release.Checks) > 0 {
		if !deploy.Create && d.Memory.Unchecked == nil {
			d.warn("there is no alias or traffic to hold back, so the new code serves while it is checked, and the previous package is put back if it fails")
		}
		if err := d.gatekeeper.check(s.release, ""); err != nil {
			return err
		}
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
	if steps.Tag {
		names = append(names, want.Tag)
	}
	if fresh := steps.Deploys() || Has[Deploy](d.Begun); len(names) > 0 || d.neverReleased(want) || (fresh && d.gatekeeper.holdsBack(s.release)) {
		if err := d.gatekeeper.check(s.release, version); err != nil {
			return err
		}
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

// neverReleased reports whether an alias is behind that fnwatch knows nothing of. It is
// left alone, but its release may have failed its checks in another checkout, so they run again.
func (d shipper) neverReleased(want deployer.Want) bool {
	return slices.ContainsFunc(want.Aliases, func(name string) bool {
		alias, history := d.Alias(name)
		return !history.Recorded && d.Releases.Behind(alias)
	})
}
