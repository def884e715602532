package plan

import (
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// strays deals with the aliases that still reach a version which a rollback takes out of service.
type strays struct {
	*decision
	bad []string
}

// leftByMoves returns the versions that the moves of the aliases named take traffic from.
func (d *decision) leftByMoves(moves []Move, names []string) (bad []string) {
	for _, move := range moves {
		for _, route := range move.From.Routes {
			if version := d.serving(route); slices.Contains(names, move.Alias.Name) && !d.reaches(move.Alias, version) {
				bad = append(bad, version)
			}
		}
	}
	return bad
}

// displacedVersions returns the versions that hold code which going back takes out.
func (d *decision) displacedVersions() (bad []string) {
	replacing := d.Deployed.Known() && d.Deployed != d.Package
	for _, v := range d.Releases.Versions {
		replaced := replacing && (v.Digest == d.Deployed.Digest() || v.ID == d.Releases.Current)
		if replaced || (v.Digest != "" && slices.Contains(d.Memory.Displaced, v.Digest)) {
			bad = append(bad, v.ID)
		}
	}
	return bad
}

func (f *Facts) reaches(a deployer.Alias, versions ...string) bool {
	return slices.ContainsFunc(a.Routes, func(r deployer.Route) bool { return r.Percent > 0 && slices.Contains(versions, f.serving(r)) })
}

// moveMainURL sends the main URL to version, if it reaches a bad one and is not being
// moved already. One that followed the newest version does so again after the next release.
func (d strays) moveMainURL(version string) {
	alias, history := d.Alias(deployer.Traffic)
	planned := slices.ContainsFunc(All[Move](d.plan.Steps), func(m Move) bool { return m.Alias.Name == alias.Name })
	if !d.isMainURL(alias.Name) || planned || !d.reaches(alias, d.bad...) {
		return
	}
	if primary := d.serving(alias.Routes[0]); !slices.Contains(d.bad, primary) {
		version = primary
	}
	move, err := deployer.RollBack(d.Releases, alias, history, version)
	if err != nil {
		return
	}
	if followed := followsLatest(alias) || d.marks[alias.Name].held; followed && version != deployer.Latest {
		move.Alias = d.held(move.Alias)
	}
	d.add(Move{From: alias, Move: move})
}

// warnOfRest warns of each alias that will still reach a bad version.
func (d strays) warnOfRest() {
	for _, alias := range d.Releases.Aliases {
		for _, move := range All[Move](d.plan.Steps) {
			if move.Alias.Name == alias.Name {
				alias = move.Alias
			}
		}
		if followsDeploy := followsLatest(alias) && d.Package.Known(); !followsDeploy && d.reaches(alias, d.bad...) {
			d.warn("%s still reaches the code that was rolled back (it is on %s); `fnwatch rollback --alias %[1]s` or `fnwatch alias rm` ends that", alias.Name, alias)
		}
	}
	if ownURL := d.Can.Publish && d.Observed.URL != "" && !d.Package.Known(); ownURL && slices.Contains(d.bad, d.Releases.Current) {
		d.warn("the function's own URL, %s, still serves the code that was rolled back, until the next push", d.Observed.URL)
	}
}
