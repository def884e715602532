package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

func (f *function) Releases(ctx context.Context) (_ deployer.Releases, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	if err != nil {
		return deployer.Releases{}, err
	}
	var r deployer.Releases
	if s.healthy() {
		r.Current = s.version
	}
	if s.generation == 1 {
		v := deployer.Version{ID: s.version, Number: s.attempts, QualifiedID: f.qualifiedID(s), Created: s.modified, Code: s.codeOf(s.version), Failed: s.failure != ""}
		describeOrigin(&v, s.labels)
		if s.recordedAt() != 0 && !s.untouched() { // another tool's deploy carried the labels over
			describeOrigin(&v, nil)
		}
		r.Versions = []deployer.Version{v}
		return r, nil
	}
	service, err := f.getService(ctx)
	if hasStatus(err, http.StatusNotFound) { // until a first build has worked
		return deployer.Releases{}, nil
	} else if err != nil {
		return deployer.Releases{}, err
	}
	r.Aliases = lasting(readAliases(service))
	r.Versions, err = f.revisions(ctx, s)
	return r, err
}

// codeOf describes a version's code, of which Google keeps only the present one.
func (s *state) codeOf(version string) deployer.Code {
	var code deployer.Code
	if version == s.version {
		code = s.code()
	}
	code.Version = version
	return code
}

// revisions lists the service's revisions, newest first.
func (f *function) revisions(ctx context.Context, s *state) ([]deployer.Version, error) {
	const pageSize = 1000 // as many as a service keeps
	var versions []deployer.Version
	labels := map[string]map[string]string{}
	err := eachPage(func(token string) (string, error) {
		page, err := fetch(ctx, f.pace, f.clients.run.Services.Revisions.List(f.service()).PageSize(pageSize).PageToken(token))
		for _, r := range orZero(page).Revisions {
			id := shortName(r.Name)
			v := deployer.Version{ID: id, QualifiedID: r.Name, Created: parseTime(r.CreateTime), Code: s.codeOf(id), Failed: startFailure(r) != ""}
			describeOrigin(&v, r.Labels)
			versions, labels[id] = append(versions, v), r.Labels
		}
		return orZero(page).NextPageToken, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the revisions of %s: %w", f.target.Name, err)
	}
	versions = numbered(versions)
	dropInheritedOrigins(versions, labels)
	return versions, nil
}

var revisionNumber = lazy.Regexp(`-(\d{5,})-[a-z0-9]+$`)

// numberOf returns the number in a revision's name, or zero.
func numberOf(revision string) (number int) {
	if match := revisionNumber().FindStringSubmatch(revision); match != nil {
		number, _ = strconv.Atoi(match[1]) // all digits
	}
	return number
}

// dropInheritedOrigins forgets the labels that other tools' deploys carried over
// from ours. One of ours has the number that its record expected, which no prune can
// change. Failing that, it comes straight after the revision that its label says it
// replaced, but for any that failed in between and were recorded as other deploys.
// The versions are newest first, and labels holds those of each.
func dropInheritedOrigins(versions []deployer.Version, labels map[string]map[string]string) {
	for i, v := range versions {
		before, older := v.Number-1, versions[i+1:]
		replaced, recorded := labels[v.ID][replacesLabel], labels[v.ID][recordedLabel]
		if recorded == strconv.Itoa(v.Number) {
			continue
		}
		for len(older) > 0 && older[0].Failed && older[0].Number == before && recorded != strconv.Itoa(before) {
			before, older = before-1, older[1:]
		}
		followsByName := len(older) > 0 && older[0].ID == replaced
		if !followsByName && numberOf(replaced) != before {
			describeOrigin(&versions[i], nil)
		}
	}
}

// numbered numbers versions from their names, and sorts them newest first. One
// that its author named follows the one before it.
func numbered(versions []deployer.Version) []deployer.Version {
	for i, v := range versions {
		versions[i].Number = numberOf(v.ID)
	}
	slices.SortFunc(versions, func(a, b deployer.Version) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Number, b.Number))
	})
	previous := 0
	for i := range versions {
		previous = max(versions[i].Number, previous+1)
		versions[i].Number = previous
	}
	slices.Reverse(versions)
	return versions
}

func (f *function) Pinned(ctx context.Context) (_ map[string]string, err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	if err != nil {
		return nil, err
	}
	pinned := map[string]string{}
	if s.generation != 1 {
		service, err := f.getService(ctx)
		if hasStatus(err, http.StatusNotFound) {
			return pinned, nil
		} else if err != nil {
			return nil, err
		}
		pinned[orZero(orZero(s.second).ServiceConfig).Revision] = "the revision that the Functions API names"
		pinned[shortName(service.LatestCreatedRevision)] = "the latest revision"
		pinned[shortName(service.LatestReadyRevision)] = "the latest working revision"
		delete(pinned, "")
	}
	if s.version != "" {
		pinned[s.version] = "the function's present version"
	}
	return pinned, nil
}

var revisionName = lazy.Regexp(`^[a-z][a-z0-9-]*$`)

func (f *function) DeleteVersion(ctx context.Context, id string) (err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	switch {
	case err != nil:
		return err
	case s.generation == 1:
		return errors.New("generation 1 keeps only the present version, which cannot be deleted")
	case !revisionName().MatchString(id):
		return fmt.Errorf("%q is not a revision of %s", id, f.target.Name)
	}
	err = f.perform(ctx, f.runOperation, func() (operation, error) {
		service, err := f.getService(ctx)
		if err != nil {
			return operation{}, err
		}
		// Cloud Run would delete a tagged revision, and the tag with it.
		for _, alias := range lasting(readAliases(service)) {
			if slices.ContainsFunc(alias.Routes, func(r deployer.Route) bool { return r.Version == id }) {
				return operation{}, deployer.Errorf(deployer.ErrInUse, "the alias %s leads to it", alias.Name)
			}
		}
		return readOperationRun(once(ctx, f.clients.run.Services.Revisions.Delete(f.service()+"/revisions/"+id)))
	})
	switch {
	case err == nil, hasStatus(err, http.StatusNotFound):
		return nil
	case errors.Is(err, deployer.ErrInUse):
		return err
	}
	return fmt.Errorf("cannot delete %s: %w", id, err)
}
