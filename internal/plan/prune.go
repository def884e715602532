package plan

import (
	"errors"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

func (g Prune) decide(d *decision) error {
	switch {
	case !d.Observed.Exists:
		return nil
	case !d.Can.Prune:
		return errors.New("this kind of function has nothing to prune")
	case d.lacks(Releases) || d.lacks(Inventory):
		return nil
	}
	retention := deployer.Retention{Keep: g.Keep, Tags: g.Tags, Aliases: d.Spec.Release.Aliases}
	lastTwo := d.Memory.Served[max(0, len(d.Memory.Served)-2):]
	for _, c := range append(slices.Clone(lastTwo), d.Memory.Overwritten) {
		retention.Digests = append(retention.Digests, c.Code, c.Layer)
	}
	have := deployer.Inventory{Observed: d.Observed, Releases: d.Releases, Pinned: d.Pinned, Archives: d.Archives}
	p := deployer.Prune(retention, have, d.Memory.Memory)
	d.plan.Spared = p.Spared
	if len(p.Tags)+len(p.Versions)+len(p.Archives) > 0 && !Has[Delete](d.Done) {
		d.add(Delete{Pruning: p, Keep: g.Keep})
	}
	return nil
}

// keep plans release.keep. A push that changes nothing prunes only in a checkout
// that has pushed before, to finish what it left. Any other checkout would not know
// which versions that one spared for a rollback.
func (d *decision) keep(n int) error {
	switch {
	case n == 0:
		return nil
	case len(d.plan.Steps) > 0:
		d.add(Delete{Keep: n})
		return nil
	case d.Observed.Busy != "" || d.lacks(Releases):
		return nil
	}
	if leftOver := d.Memory.Pushed && len(d.Releases.Versions) > n; len(d.Done) == 0 && !leftOver {
		return nil
	}
	return Prune{Keep: n}.decide(d)
}
