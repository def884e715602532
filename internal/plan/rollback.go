package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fnwatch/fnwatch/deployer"
)

func (g RollBack) aliases(spec deployer.Spec) []string {
	if g.Alias != "" {
		return []string{g.Alias}
	}
	return spec.Release.Aliases
}

func (g RollBack) decide(d *decision) error {
	mainURL := []string{deployer.Traffic}
	// Once a package has been fetched, the rollback goes on with that.
	mayMoveMainURL := d.isMainURL(deployer.Traffic) && d.Observed.Exists && !d.Package.Known()
	if mayMoveMainURL && g.Alias == "" && g.To == "" {
		if d.lacks(Releases, d.Spec.Release.Aliases...) {
			return nil
		}
		// During a canary on the main URL no other alias has moved yet, and none needs to go back.
		begun, _ := d.Landed(deployer.Traffic)
		if endedCanary := len(d.Begun) == 1 && len(begun.From.Routes) > 1; endedCanary || d.marks[deployer.Traffic].canary != "" {
			return g.moveBack(d, mainURL, false)
		}
	}
	if names := g.aliases(d.Spec); len(names) > 0 {
		return g.moveBack(d, names, false)
	}
	// Google may no longer have an old revision's source, but can still send traffic to it.
	if _, hasTraffic := d.Releases.Alias(deployer.Traffic); hasTraffic && mayMoveMainURL {
		if _, turned := d.turnedFrom(deployer.Traffic); turned {
			return g.moveBack(d, mainURL, true)
		}
		if i := slices.IndexFunc(d.Gone, func(s Source) bool { return s.Version != nil }); i >= 0 && g.To == "" {
			return RollBack{To: d.Gone[i].Version.ID}.moveBack(d, mainURL, true)
		}
	}
	return d.goBack(shipment{force: g.Force, back: true}, func() (Fetch, error) { return finder{d}.earlierPackage(g.To) })
}

// turnedFrom returns the version that a rollback took a held alias away from, if one did.
func (d *decision) turnedFrom(name string) (deployer.Version, bool) {
	alias, _ := d.Releases.Alias(name)
	if m := d.marks[name]; m.held {
		left, listed := d.Releases.Version(strconv.Itoa(m.heldAfter))
		return left, listed && !left.Failed && left.ID != alias.Routes[0].Version
	}
	return deployer.Version{}, false
}

// moveBack rolls aliases back. With untilNext, they follow the next deploy again.
func (g RollBack) moveBack(d *decision, names []string, untilNext bool) error {
	err := d.moveAliases(names, func(a deployer.Alias, h deployer.History) (move deployer.Move, err error) {
		to := g.To
		if to == "" {
			h = d.orByOrder(a, h)
		} else if to, err = d.Releases.Resolve(to); err != nil {
			return move, err
		}
		move, err = deployer.RollBack(d.Releases, a, h, to)
		if err == nil && (untilNext || d.marks[a.Name].held) {
			move.Alias = d.held(move.Alias)
		}
		return move, err
	})
	if moves := All[Move](slices.Concat(d.Begun, d.plan.Steps)); err == nil && d.read == nil && len(moves) > 0 {
		strays := strays{d, d.leftByMoves(moves, names)}
		if released := slices.Contains(d.Spec.Release.Aliases, names[0]); released {
			strays.moveMainURL(moves[0].Alias.Routes[0].Version)
		}
		strays.warnOfRest()
	}
	return err
}

// orByOrder returns h or, if Google has kept no history of a, one made from the order of the versions.
func (d *decision) orByOrder(a deployer.Alias, h deployer.History) deployer.History {
	if unknown := !d.Releases.Notes && !h.Recorded && len(h.Targets) == 1 && len(a.Routes) == 1; !unknown {
		return h
	}
	present, _ := d.Releases.Version(h.Targets[0])
	if i := slices.IndexFunc(d.Releases.Versions, func(v deployer.Version) bool { return v.Number < present.Number && !v.Failed }); i >= 0 {
		d.warn("there is no record of what %s served before, so this goes by the order of the revisions", a.Name)
		h.Targets = []string{d.Releases.Versions[i].ID, present.ID}
	}
	return h
}

func (g Restore) decide(d *decision) error {
	return d.goBack(shipment{force: g.Force, back: true}, func() (Fetch, error) {
		saved := d.Memory.Overwritten
		if !saved.Known() {
			return Fetch{}, errors.New("this checkout has saved no code of anyone else's to restore; `fnwatch rollback` returns to an earlier push")
		}
		return Fetch{
			Sources: []Source{{Saved: saved}}, Origin: "the code that fnwatch overwrote",
			IfGone: fmt.Errorf("the saved package %s is missing or damaged; deploy it again with the tool that owns the function", short(saved.Digest())),
		}, nil
	})
}

// goBack ships the package that choose finds, with no release. It chooses once, or a
// second round would go back twice.
func (d *decision) goBack(s shipment, choose func() (Fetch, error)) error {
	if err := d.MustExist(); err != nil {
		return err
	}
	if !d.Package.Known() {
		fetch, err := choose()
		switch {
		case err != nil || d.read != nil:
			return err
		case len(d.Gone) > 0:
			return fetch.IfGone
		}
		d.read = fetch
		return nil
	}
	if err := d.ship(s); err != nil || d.read != nil {
		return err
	}
	if s.undo || Has[Stop](d.plan.Steps) || d.lacks(Releases) {
		return nil
	}
	strays := strays{d, d.displacedVersions()}
	if traffic, _ := d.Releases.Alias(deployer.Traffic); !followsLatest(traffic) {
		strays.moveMainURL(deployer.Latest)
	}
	strays.warnOfRest()
	return nil
}

func (Survey) decide(d *decision) error {
	err := d.MustExist()
	if err == nil && !d.lacks(Deployed) {
		d.lacks(Releases)
	}
	return err
}
