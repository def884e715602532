package plan

import (
	"errors"
	"fmt"

	"github.com/fnwatch/fnwatch/deployer"
)

func (g RollBack) aliases(spec deployer.Spec) []string {
	if g.Alias != "" {
		return []string{g.Alias}
	}
	return spec.Release.Aliases
}

func (g RollBack) decide(d *decision) error {
	names := g.aliases(d.Spec)
	if len(names) == 0 {
		return d.goBack(g.Force, func() (Fetch, error) { return d.earlierPackage(g.To) })
	}
	return d.moveAliases(names, func(a deployer.Alias, h deployer.History) (move deployer.Move, err error) {
		to := g.To
		if to != "" {
			if to, err = d.Releases.Resolve(to); err != nil {
				return move, err
			}
		}
		return deployer.RollBack(d.Releases, a, h, to)
	})
}

func (g Restore) decide(d *decision) error {
	return d.goBack(g.Force, func() (Fetch, error) {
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
func (d *decision) goBack(force bool, choose func() (Fetch, error)) error {
	if err := d.MustExist(); err != nil {
		return err
	}
	if d.Package.Known() {
		return d.ship(shipment{force: force, back: true})
	}
	fetch, err := choose()
	if err == nil && d.read == nil {
		d.read = fetch
	}
	return err
}
