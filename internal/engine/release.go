package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/ui"
)

func (j *job) releaser() (deployer.Releaser, error) {
	releaser, ok := j.cloud.(deployer.Releaser)
	if !ok {
		return nil, errors.New("this kind of function has no versions or aliases")
	}
	return releaser, nil
}

func (j *job) checkAliases(want deployer.Want) error {
	names := want.Aliases
	if want.Tag != "" {
		if slices.Contains(names, want.Tag) || want.Tag == deployer.Traffic && j.fn.Cloud == builder.GCP {
			return fmt.Errorf("%s is an alias that moves, so it cannot be a tag; choose another name", want.Tag)
		}
		names = append(slices.Clone(names), want.Tag)
	}
	for _, name := range names {
		if err := j.checkAlias(name); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) checkAlias(name string) error {
	releaser, err := j.releaser()
	if err != nil {
		return err
	}
	return releaser.CheckAlias(name)
}

// readReleases returns the versions and aliases, reading them at most once between
// deploys. It waits until the cloud has finished moving the aliases named.
func (j *job) readReleases(ctx context.Context, settled ...string) (deployer.Releases, error) {
	if j.releases != nil {
		return *j.releases, nil
	}
	releaser, ok := j.cloud.(deployer.Releaser)
	if !ok {
		return deployer.Releases{}, nil
	}
	var r deployer.Releases
	err := j.await(ctx, func() (busy string, err error) {
		r, err = releaser.Releases(ctx)
		for _, a := range r.Aliases {
			if a.Busy && slices.Contains(settled, a.Name) {
				busy = "the cloud is still moving " + a.Name
			}
		}
		return busy, err
	})
	if err != nil {
		return r, err
	}
	j.releases = &r
	for name, move := range j.moves {
		if j.landed(name) {
			j.record.aliasMoved(name, move.History)
		}
	}
	return r, nil
}

// expectMoves notes that the config's aliases are to follow digest, before the
// version that holds it is made. A later push can then finish what this one, or
// dev, leaves undone, even for an alias that carries no note.
func (j *job) expectMoves(r deployer.Releases, digest string) {
	for _, name := range j.fn.Deploy.Release.Aliases {
		// Also for one that is missing, as an interrupted run may still be creating it.
		_, history := j.alias(r, name)
		// Earlier debts stand, since this deploy may fail and leave their version in place.
		if len(history.Owed) == 0 {
			history.Newest = r.Newest()
		}
		history.Owed = appendLast(history.Owed, digest, maxAttempts)
		j.record.aliasMoved(name, history)
	}
}

func (j *job) alias(r deployer.Releases, name string) (deployer.Alias, deployer.History) {
	alias, _ := r.Alias(name)
	return alias, r.History(alias, j.record.aliasHistory(name))
}

// release publishes and moves aliases, once the function holds what is wanted.
func (j *job) release(ctx context.Context, want deployer.Want, state deployer.State, req request) (err error) {
	if state.Releases, err = j.readReleases(ctx, want.Aliases...); err != nil {
		return err
	}
	steps, err := deployer.PlanRelease(want, state, j.record.memory())
	if err == nil && steps.Publish && steps.Drift == "" {
		if err := j.publish(ctx, want.Content.Digest(), req); err != nil {
			return err
		}
		state.Releases, state.NewVersion = *j.releases, true
		steps, err = deployer.PlanRelease(want, state, j.record.memory())
	}
	switch {
	case err != nil:
		return err
	case steps.Drift != "":
		return deployer.ErrChanged // it arose during this push; the next round reports it
	case state.Releases.Current == "":
		return deployer.Errorf(deployer.ErrChanged, "the cloud lists no version that holds the deployed code")
	case state.NewVersion:
		j.changing(ui.ChangeVersion)
	}
	j.warn(steps.Warnings...)

	names := steps.Move
	if steps.Tag {
		names = append(names, want.Tag)
	}
	for _, name := range names {
		alias, history := j.alias(state.Releases, name)
		history.Tag = name == want.Tag
		if err := j.move(ctx, state.Releases.Point(alias, history, state.Releases.Current)); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) publish(ctx context.Context, digest string, req request) error {
	j.changing(ui.ChangeVersion)
	j.progress("publish")
	if err := j.save(); err != nil {
		return err
	}
	var commit string
	if !req.borrowed {
		commit = gitCommit(ctx, j.cfg.Dir)
	}
	version, err := j.cloud.(deployer.Publisher).Publish(ctx, j.seen, digest, commit)
	if err != nil {
		return err
	}
	// Lambda answers with the newest version when it sees nothing new to publish.
	if _, listed := j.releases.Version(version.ID); !listed {
		j.releases.Versions = slices.Insert(j.releases.Versions, 0, version)
	}
	j.releases.Current = version.ID
	return nil
}

// move sets an alias and records it.
func (j *job) move(ctx context.Context, move deployer.Move) error {
	releaser, err := j.releaser()
	if err != nil {
		return err
	}
	name := move.Alias.Name
	j.changing(ui.ChangeAliases)
	j.progress("alias")
	j.moves[name] = move
	if err := releaser.SetAlias(ctx, move.Alias); err != nil {
		return err
	}
	j.forgetAlias(name)
	j.releases.Aliases = append(j.releases.Aliases, move.Alias)
	j.record.aliasMoved(name, move.History)
	return j.save()
}

// landed reports whether this job began a move of the alias, and it has come about.
func (j *job) landed(name string) bool {
	move, begun := j.moves[name]
	alias, _ := j.releases.Alias(name)
	return begun && sameRoutes(alias, move.Alias)
}

func (j *job) forgetAlias(name string) {
	j.releases.Aliases = slices.DeleteFunc(slices.Clone(j.releases.Aliases), func(a deployer.Alias) bool { return a.Name == name })
}

func sameRoutes(a, b deployer.Alias) bool {
	return slices.EqualFunc(a.Routes, b.Routes, func(a, b deployer.Route) bool {
		return a.Version == b.Version && math.Abs(a.Percent-b.Percent) < 1e-6
	})
}
