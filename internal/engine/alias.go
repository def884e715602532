package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/ui"
)

// SetAlias sends percent of an alias's traffic to version, which may also be
// another alias's name, or "latest". At 100 it creates or moves the alias.
func (e *Engine) SetAlias(ctx context.Context, fn config.Function, name, version string, percent float64) ([]ui.Result, error) {
	return e.each(ctx, []config.Function{fn}, func(ctx context.Context, j *job) error {
		return j.setAlias(ctx, name, version, percent)
	})
}

func (j *job) setAlias(ctx context.Context, name, version string, percent float64) error {
	return j.moveAliases(ctx, write, []string{name}, func(r deployer.Releases, a deployer.Alias, h deployer.History) (deployer.Move, error) {
		target, err := r.Resolve(version)
		if err != nil {
			return deployer.Move{}, err
		}
		if percent < 100 {
			return r.Split(a, h, target, percent)
		}
		return r.Point(a, h, target), nil
	})
}

// RemoveAlias removes an alias or a tag, and none of its versions.
func (e *Engine) RemoveAlias(ctx context.Context, fn config.Function, name string) ([]ui.Result, error) {
	return e.each(ctx, []config.Function{fn}, func(ctx context.Context, j *job) error {
		return j.run(ctx, write, func() error {
			r, err := j.aliasesOf(ctx, name)
			if err != nil {
				return err
			}
			if alias, exists := r.Alias(name); exists {
				j.result.Reason = fmt.Sprintf("removed %s, which was on %s", name, alias)
				if err := j.removeAlias(ctx, name); err != nil {
					return err
				}
			} else if j.result.Outcome == "" {
				j.result.Outcome, j.result.Reason = ui.Unchanged, "there is no alias "+name
			}
			if slices.Contains(fn.Deploy.Release.Aliases, name) {
				j.warn(name + " is in release.aliases, so the next push creates it again")
			}
			j.describeReleases(false)
			return nil
		})
	})
}

func (j *job) removeAlias(ctx context.Context, name string) error {
	releaser, err := j.releaser()
	if err != nil {
		return err
	}
	j.changing(ui.ChangeAliases)
	if err := releaser.RemoveAlias(ctx, name); err != nil {
		return err
	}
	j.forgetAlias(name)
	j.record.aliasRemoved(name)
	return j.save()
}

// aliasesOf reads the releases for a command that is about the aliases named.
func (j *job) aliasesOf(ctx context.Context, names ...string) (deployer.Releases, error) {
	if err := j.mustExist(); err != nil {
		return deployer.Releases{}, err
	}
	if err := j.checkAliases(deployer.Want{Aliases: names}); err != nil {
		return deployer.Releases{}, err
	}
	return j.readReleases(ctx, names...)
}

// moveAliases decides every alias's move before it makes the first.
func (j *job) moveAliases(ctx context.Context, access access, names []string, decide func(deployer.Releases, deployer.Alias, deployer.History) (deployer.Move, error)) error {
	told := map[string]string{}
	return j.run(ctx, access, func() error {
		r, err := j.aliasesOf(ctx, names...)
		if err != nil {
			return err
		}
		var moves []deployer.Move
		var reasons []string
		for _, name := range names {
			if !j.landed(name) {
				alias, history := j.alias(r, name)
				move, err := decide(r, alias, history)
				switch {
				case err != nil:
					return err
				case sameRoutes(alias, move.Alias):
					told[name] = fmt.Sprintf("%s is already on %s", name, alias)
				case history.Tag:
					return fmt.Errorf("%s is a tag, which never moves; `fnwatch alias rm` frees the name", name)
				default:
					moves, told[name] = append(moves, move), describeMove(alias, move.Alias)
				}
			}
			reasons = append(reasons, told[name])
		}
		j.result.Reason = strings.Join(reasons, "; ")

		if access != write && len(moves) > 0 {
			j.result.Outcome, j.result.Changes, moves = ui.Pending, []ui.Change{ui.ChangeAliases}, nil
		}
		for _, move := range moves {
			if err := j.move(ctx, move); err != nil {
				return err
			}
		}
		j.result.Outcome = cmp.Or(j.result.Outcome, ui.Unchanged)
		j.describeReleases(false)
		return nil
	})
}

func describeMove(from, to deployer.Alias) string {
	if len(from.Routes) == 0 {
		return fmt.Sprintf("%s starts on %s", to.Name, to)
	}
	return fmt.Sprintf("%s goes from %s to %s", to.Name, from, to)
}
