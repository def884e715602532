package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
)

func (g SetAlias) decide(d *decision) error {
	return d.moveAliases([]string{g.Name}, func(a deployer.Alias, h deployer.History) (deployer.Move, error) {
		version, err := d.Releases.Resolve(g.Version)
		switch {
		case err != nil:
			return deployer.Move{}, err
		case g.Percent < 100:
			return d.Releases.Split(a, h, version, g.Percent)
		}
		return d.Releases.Point(a, h, version), nil
	})
}

func (g RemoveAlias) decide(d *decision) error {
	if err := d.needAliases(g.Name); err != nil || d.read != nil {
		return err
	}
	if alias, exists := d.Releases.Alias(g.Name); exists {
		d.add(Remove{alias})
	}
	if slices.Contains(d.Spec.Release.Aliases, g.Name) {
		d.warn("%s is in release.aliases, so the next push creates it again", g.Name)
	}
	return nil
}

// moveAliases plans the move that choose gives for each alias. One whose reply was
// lost is not made again, or a rollback would go back twice.
func (d *decision) moveAliases(names []string, choose func(deployer.Alias, deployer.History) (deployer.Move, error)) error {
	if err := d.needAliases(names...); err != nil || d.read != nil {
		return err
	}
	d.plan.Aliases = append(d.plan.Aliases, names...)
	for _, name := range names {
		if _, landed := d.Landed(name); landed {
			continue
		}
		alias, history := d.Alias(name)
		switch move, err := choose(alias, history); {
		case err != nil:
			return err
		case sameRoutes(alias, move.Alias):
		case history.Tag:
			return fmt.Errorf("%s is a tag, which never moves; `fnwatch alias rm` frees the name", name)
		default:
			d.add(Move{From: alias, Move: move})
		}
	}
	return nil
}

// needAliases prepares a goal that is about the aliases named.
func (d *decision) needAliases(names ...string) error {
	if err := d.MustExist(); err != nil {
		return err
	}
	err := d.checkAliases(names...)
	if err == nil {
		d.lacks(Releases, names...)
	}
	return err
}

func (f *Facts) checkAliases(names ...string) error {
	for _, name := range names {
		if f.Can.CheckAlias == nil {
			return errors.New("this kind of function has no versions or aliases")
		}
		if err := f.Can.CheckAlias(name); err != nil {
			return err
		}
	}
	return nil
}

// isMainURL reports whether the alias stands for the function's own URL.
func (f *Facts) isMainURL(name string) bool {
	return name == deployer.Traffic && f.Target.Cloud == builder.GCP
}
