package google

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	v2 "google.golang.org/api/cloudfunctions/v2"
	run "google.golang.org/api/run/v2"
)

var serviceIDForm = regexp.MustCompile(`^[a-z](?:[a-z0-9-]{0,47}[a-z0-9])?$`)

// readService returns the record of the service that the request names.
func (c *call) readService(at ref) (*record, error) {
	rec, err := c.serviceOwner(at)
	if err == nil && (rec.Now.Service == nil || at.ID != at.serviceID()) {
		err = missing(at.location() + "/services/" + at.ID)
	}
	return rec, err
}

func (c *call) getService(r *http.Request) (*run.GoogleCloudRunV2Service, error) {
	rec, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	res := rec.Now.Service.show(origin(r), rec.Ref)
	res.Reconciling = rec.Pending != nil
	return res, nil
}

// createService makes a service that the Functions API knows nothing of, as
// `gcloud run deploy` does.
func (c *call) createService(r *http.Request) (*v2.Operation, error) {
	request, err := decode[run.GoogleCloudRunV2Service](r.Body)
	if err != nil {
		return nil, err
	}
	at := refOf(r)
	at.ID = r.URL.Query().Get("serviceId")
	if err := cmp.Or(require(serviceIDForm.MatchString(at.ID), "Invalid service name %q", at.ID), checkLabels(request.Labels)); err != nil {
		return nil, err
	}
	owner, err := c.serviceOwner(at)
	if err != nil {
		return nil, err
	}
	return c.accept(r, at, cloudRun, creating, func(rec *record, op *operation, then *resources) error {
		if owner.Now.Service != nil {
			return alreadyExists.errorf("Resource '%s' already exists.", at.ID)
		}
		svc := newService(at, op.Starts)
		svc.Resource.Labels, svc.Resource.BuildConfig = request.Labels, request.BuildConfig
		svc.addRevision(at, cmp.Or(request.Template, &run.GoogleCloudRunV2RevisionTemplate{}), nil, op)
		then.Service, rec.ServicePolicy = svc, nil
		return svc.finish(at, request.Traffic, op)
	})
}

// finish routes the traffic and makes the service op's result.
func (svc *service) finish(at ref, traffic []*trafficTarget, op *operation) error {
	if err := svc.route(at, traffic, op); err != nil {
		return err
	}
	svc.touch(op.Ends, op.Failure)
	op.Request = typed("cloud.run.v2.Service", svc.Resource)
	op.Result.Service = &service{Resource: svc.Resource}
	return nil
}

// patchService changes traffic, labels, annotations and the description. Code
// and settings are left to the Functions API.
func (c *call) patchService(r *http.Request) (*v2.Operation, error) {
	request, err := decode[run.GoogleCloudRunV2Service](r.Body)
	if err != nil {
		return nil, err
	}
	owner, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	m := readMask(r)
	plan := func(_ *record, op *operation, then *resources) error {
		svc := then.Service
		if request.Etag != "" && request.Etag != svc.Resource.Etag {
			return aborted.errorf("Conflict for resource '%s': version '%s' was specified but current version is '%s'.", refOf(r).ID, request.Etag, svc.Resource.Etag)
		}
		// Cloud Run looks at the revision's name whatever the mask says.
		if t := request.Template; t != nil && svc.find(t.Revision) != nil {
			return alreadyExists.errorf("Revision named '%s' with different configuration already exists.", t.Revision)
		}
		if m.covers("template") {
			return unimplemented.errorf("The emulator does not change a service's template: name the fields to change in updateMask")
		}
		res, err := patched(svc.Resource, request, m)
		if err != nil {
			return err
		}
		svc.Resource.Labels, svc.Resource.Annotations, svc.Resource.Description = res.Labels, res.Annotations, res.Description
		return cmp.Or(checkLabels(res.Labels), svc.finish(owner.Ref, res.Traffic, op))
	}
	if r.URL.Query().Get("validateOnly") == "true" {
		return &v2.Operation{Done: true}, plan(owner, &operation{}, &owner.Now)
	}
	return c.accept(r, owner.Ref, cloudRun, updating, plan)
}

func (c *call) getRevision(r *http.Request) (*run.GoogleCloudRunV2Revision, error) {
	rec, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	if rev := rec.Now.Service.find(r.PathValue("revision")); rev != nil {
		return rev.Resource, nil
	}
	return nil, missing(r.PathValue("revision"))
}

func (c *call) listRevisions(r *http.Request) (*run.GoogleCloudRunV2ListRevisionsResponse, error) {
	rec, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	p, err := queryPager(r, "pageSize")
	if err != nil {
		return nil, err
	}
	p.descending = true
	revisions, next, err := page(p, slices.Clone(rec.Now.Service.Revisions), func(rev *revision) string { return fmt.Sprintf("%010d", rev.Number) })
	out := &run.GoogleCloudRunV2ListRevisionsResponse{NextPageToken: next}
	for _, rev := range revisions {
		out.Revisions = append(out.Revisions, rev.Resource)
	}
	return out, err
}

// deleteRevision takes effect at once, beside any operation under way.
func (c *call) deleteRevision(r *http.Request) (*v2.Operation, error) {
	rec, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	id := r.PathValue("revision")
	rev := rec.Now.Service.find(id)
	if rev == nil {
		return nil, missing(id)
	}
	services := []*service{rec.Now.Service}
	if rec.Pending != nil && rec.Pending.Then.Service != nil {
		services = append(services, rec.Pending.Then.Service)
	}
	for _, svc := range services {
		if svc.needs(id) {
			return nil, failedPrecondition.errorf("Revision '%s' cannot be deleted: it is the latest revision or serves traffic.", id)
		}
		targets := len(svc.Resource.Traffic)
		if svc.remove(id); len(svc.Resource.Traffic) != targets {
			svc.touch(c.now, nil)
		}
	}
	deleted := typed("cloud.run.v2.Revision", rev.Resource)
	op := &operation{API: cloudRun, Verb: deleting, Target: rec.Ref, Starts: c.now, Ends: c.now, Request: deleted, Response: deleted}
	rec.log(op)
	return op.render(origin(r), 0), c.save(rec)
}
