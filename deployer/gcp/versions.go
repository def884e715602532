package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"

	"google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/poll"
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
		number, _ := strconv.Atoi(s.version) // it was one
		r.Versions = []deployer.Version{{
			ID: s.version, Number: number, QualifiedID: f.qualifiedID(s), Created: s.modified,
			Digest: labelledDigest(s.labels), Code: s.codeOf(s.version), Failed: s.failure != "",
		}}
		return r, nil
	}
	service, err := f.getService(ctx)
	if hasStatus(err, http.StatusNotFound) { // until a first build has worked
		return deployer.Releases{}, nil
	} else if err != nil {
		return deployer.Releases{}, err
	}
	r.Aliases = readAliases(service)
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

func (f *function) getService(ctx context.Context) (*run.GoogleCloudRunV2Service, error) {
	service, err := fetch(ctx, f.pace, f.clients.run.Services.Get(f.service()))
	if err != nil {
		return nil, fmt.Errorf("cannot read the Cloud Run service of %s: %w", f.target.Name, err)
	}
	return service, nil
}

// revisions lists the service's revisions, newest first.
func (f *function) revisions(ctx context.Context, s *state) ([]deployer.Version, error) {
	const pageSize = 1000 // as many as a service keeps
	var versions []deployer.Version
	replaced := map[string]string{}
	for token := ""; ; {
		page, err := fetch(ctx, f.pace, f.clients.run.Services.Revisions.List(f.service()).PageSize(pageSize).PageToken(token))
		if err != nil {
			return nil, fmt.Errorf("cannot list the revisions of %s: %w", f.target.Name, err)
		}
		for _, r := range page.Revisions {
			id := path.Base(r.Name)
			replaced[id] = r.Labels[replacesLabel]
			versions = append(versions, deployer.Version{
				ID: id, QualifiedID: r.Name, Created: parseTime(r.CreateTime),
				Digest: labelledDigest(r.Labels), Code: s.codeOf(id), Failed: slices.ContainsFunc(r.Conditions, notReady),
			})
		}
		if token = page.NextPageToken; token == "" {
			versions = numbered(versions)
			dropInheritedDigests(versions, replaced)
			return versions, nil
		}
	}
}

func notReady(c *run.GoogleCloudRunV2Condition) bool {
	return c.Type == "Ready" && c.State != "CONDITION_SUCCEEDED"
}

var revisionNumber = regexp.MustCompile(`-(\d{5,})-[a-z0-9]+$`)

// numberOf returns the number in a revision's name, or zero.
func numberOf(revision string) (number int) {
	if match := revisionNumber.FindStringSubmatch(revision); match != nil {
		number, _ = strconv.Atoi(match[1]) // all digits
	}
	return number
}

// dropInheritedDigests forgets the digests that other tools' deploys carried over
// from ours. One of ours comes straight after the revision that its label says it
// replaced, but for any that failed in between. The versions are newest first.
func dropInheritedDigests(versions []deployer.Version, replaced map[string]string) {
	for i, v := range versions {
		before, older := v.Number-1, versions[i+1:]
		for len(older) > 0 && older[0].Failed && older[0].Number == before {
			before, older = before-1, older[1:]
		}
		follows := len(older) > 0 && older[0].ID == replaced[v.ID] || numberOf(replaced[v.ID]) == before
		if !follows {
			versions[i].Digest = ""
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
	if s.generation == 2 {
		service, err := f.getService(ctx)
		if hasStatus(err, http.StatusNotFound) {
			return pinned, nil
		} else if err != nil {
			return nil, err
		}
		pinned[path.Base(service.LatestCreatedRevision)] = "the latest revision"
		pinned[path.Base(service.LatestReadyRevision)] = "the latest working revision"
		delete(pinned, path.Base(""))
	}
	if s.version != "" {
		pinned[s.version] = "the function's present version"
	}
	return pinned, nil
}

var revisionName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func (f *function) DeleteVersion(ctx context.Context, id string) (err error) {
	defer f.conceal(ctx, &err)
	s, err := f.observed()
	switch {
	case err != nil:
		return err
	case s.generation == 1:
		return errors.New("generation 1 keeps only the present version, which cannot be deleted")
	case !revisionName.MatchString(id):
		return fmt.Errorf("%q is not a revision of %s", id, f.target.Name)
	}
	var op *run.GoogleLongrunningOperation
	err = f.pace.write(ctx, func() error {
		service, err := f.getService(ctx)
		if err != nil {
			return err
		}
		// Cloud Run would delete a tagged revision, and the tag with it.
		for _, alias := range readAliases(service) {
			if slices.ContainsFunc(alias.Routes, func(r deployer.Route) bool { return r.Version == id }) {
				return fmt.Errorf("the alias %s leads to it", alias.Name)
			}
		}
		op, err = once(ctx, f.clients.run.Services.Revisions.Delete(f.service()+"/revisions/"+id))
		return err
	})
	if hasStatus(err, http.StatusNotFound) {
		return nil
	} else if err == nil {
		err = f.awaitRun(ctx, op)
	}
	if err != nil {
		return fmt.Errorf("cannot delete %s: %w", id, err)
	}
	return nil
}

// awaitRun polls a Cloud Run operation to its end.
func (f *function) awaitRun(ctx context.Context, op *run.GoogleLongrunningOperation) error {
	return poll.Until(ctx, f.pace.pollEvery, func() (_ bool, err error) {
		if !op.Done {
			if op, err = fetch(ctx, f.pace, f.clients.run.Operations.Get(op.Name)); err != nil {
				return false, err
			}
		}
		if op.Error != nil {
			return true, operation{code: op.Error.Code, message: op.Error.Message}.err()
		}
		return op.Done, nil
	})
}
