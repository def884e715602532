package gcp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// maxTagAndService is what is left of a host name's label for TAG---SERVICE.
const maxTagAndService = 46

var tagName = lazy.Regexp(`^[a-z][a-z0-9-]+[a-z0-9]$`)

func (f *function) CheckAlias(name string) error {
	service := shortName(f.service())
	switch {
	case f.generation() == 1:
		return fmt.Errorf("%s is a generation 1 function, and generation 1 has no aliases; use generation 2 for them", f.target.Name)
	case name == deployer.Traffic:
		return nil
	case name == "latest":
		return errors.New(`"latest" cannot be an alias, since it stands for the newest revision; choose another name`)
	case !tagName().MatchString(name):
		return fmt.Errorf("%q cannot be a Cloud Run tag; use 3 or more lower-case letters, digits and hyphens, from a letter to a letter or digit", name)
	case len(name)+len(service) > maxTagAndService:
		return fmt.Errorf("%q is too long for a Cloud Run tag; together with %q it may have %d characters", name, service, maxTagAndService)
	}
	return nil
}

func (f *function) SetAlias(ctx context.Context, alias deployer.Alias) (err error) {
	defer f.conceal(ctx, &err)
	if err := f.CheckAlias(alias.Name); err != nil {
		return err
	}
	if err := checkWeights(alias); err != nil {
		return err
	}
	if err := f.checkReady(ctx, alias.Routes); err != nil {
		return err
	}
	_, err = f.editAliases(ctx, func(aliases []deployer.Alias) ([]deployer.Alias, error) {
		aliases = lasting(aliases)
		i := indexAlias(aliases, alias.Name)
		switch {
		case i < 0 && alias.Revision == "":
			return append(aliases, alias), nil
		case i < 0, alias.Revision != aliases[i].Revision:
			return nil, deployer.Errorf(deployer.ErrChanged, "something else moved the alias %s meanwhile", alias.Name)
		}
		aliases[i] = alias
		return aliases, nil
	})
	return err
}

func checkWeights(alias deployer.Alias) error {
	if alias.Name != deployer.Traffic && len(alias.Routes) > 1 {
		return fmt.Errorf("%s is a Cloud Run tag, which leads to one revision; put weights on the alias %s", alias.Name, deployer.Traffic)
	}
	var total float64
	for _, route := range alias.Routes {
		if route.Percent != math.Trunc(route.Percent) || route.Percent < 0 {
			return fmt.Errorf("traffic on Cloud Run is split in whole percents, not %g", route.Percent)
		}
		total += route.Percent
	}
	if total != 100 {
		return fmt.Errorf("the weights of %s add up to %g, not 100", alias.Name, total)
	}
	return nil
}

// checkReady comes first because Cloud Run stores a route to any revision, and
// only then fails.
func (f *function) checkReady(ctx context.Context, routes []deployer.Route) error {
	for _, route := range routes {
		if route.Version == deployer.Latest {
			continue
		}
		missing := fmt.Errorf("%s has no revision %q; `fnwatch status` lists them", f.target.Name, route.Version)
		if !revisionName().MatchString(route.Version) {
			return missing
		}
		switch revision, err := f.getRevision(ctx, route.Version); {
		case errors.Is(err, deployer.ErrChanged):
			return missing
		case err != nil:
			return err
		case startFailure(revision) != "":
			return fmt.Errorf("the revision %s is not ready to serve; choose another", route.Version)
		}
	}
	return nil
}

func (f *function) RemoveAlias(ctx context.Context, name string) (err error) {
	defer f.conceal(ctx, &err)
	switch {
	case f.generation() == 1:
		return f.CheckAlias(name)
	case name == deployer.Traffic:
		return errors.New("traffic is the function's main URL, and cannot be removed; set it to latest to undo a pin")
	}
	_, err = f.editAliases(ctx, func(aliases []deployer.Alias) ([]deployer.Alias, error) {
		aliases = lasting(aliases)
		i := indexAlias(aliases, name)
		if i < 0 {
			return nil, f.noAlias(name)
		}
		return slices.Delete(aliases, i, i+1), nil
	})
	return err
}

func indexAlias(aliases []deployer.Alias, name string) int {
	return slices.IndexFunc(aliases, func(a deployer.Alias) bool { return a.Name == name })
}

func (f *function) noAlias(name string) error {
	return fmt.Errorf("%s has no alias %q; `fnwatch status` lists them", f.target.Name, name)
}
