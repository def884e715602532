package google

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"

	v2 "google.golang.org/api/cloudfunctions/v2"
	run "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

var serviceIDForm = lazy.Regexp(`^[a-z](?:[a-z0-9-]{0,47}[a-z0-9])?$`)

// readService returns the record of the service that the request names.
func (c *call) readService(at ref) (*record, error) {
	rec, err := c.serviceOwner(at)
	if err == nil && (rec.Now.Service == nil || at.ID != at.serviceID()) {
		err = missing(at.location() + "/services/" + at.ID)
	}
	return rec, err
}

func (rec *record) showService(origin string) *runService {
	res := rec.Now.Service.show(origin, rec.Ref)
	res.Reconciling = rec.Pending != nil
	return res
}

func (c *call) getService(r *http.Request) (*runService, error) {
	rec, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	return rec.showService(origin(r)), nil
}

func (c *call) listServices(r *http.Request) (*run.GoogleCloudRunV2ListServicesResponse, error) {
	records, err := c.readAll(refOf(r))
	if err != nil {
		return nil, err
	}
	var all []*runService
	for _, rec := range records {
		if rec.Now.Service != nil {
			all = append(all, rec.showService(origin(r)))
		}
	}
	services, next, err := listed(r, "", all, func(s *runService) string { return s.Name })
	return &run.GoogleCloudRunV2ListServicesResponse{Services: services, NextPageToken: next}, err
}

// serviceWrite is a create or an update of a service, from either version of the API.
type serviceWrite struct {
	at      ref
	request *runService
	mask    mask
	// nonce is how gcloud asks for a new revision of an unchanged template.
	nonce  string
	dryRun bool
}

func readServiceWrite(r *http.Request) (serviceWrite, error) {
	request, err := decode[runService](r.Body)
	return serviceWrite{at: refOf(r), request: request, mask: readMask(r), dryRun: r.URL.Query().Get("validateOnly") == "true"}, err
}

func (c *call) createService(r *http.Request) (*v2.Operation, error) {
	w, err := readServiceWrite(r)
	if err != nil {
		return nil, err
	}
	w.at.ID = r.URL.Query().Get("serviceId")
	return c.addService(r, w)
}

// addService makes a service that the Functions API knows nothing of, as `gcloud run deploy` does.
func (c *call) addService(r *http.Request, w serviceWrite) (*v2.Operation, error) {
	owner, err := c.serviceOwner(w.at)
	if err := cmp.Or(err, require(serviceIDForm().MatchString(w.at.ID), "Invalid service name %q", w.at.ID)); err != nil {
		return nil, err
	}
	if owner.Now.Service != nil {
		return nil, alreadyExists.errorf("Resource '%s' already exists.", w.at.ID)
	}
	return c.writeService(r, owner, creating, w, func(rec *record, op *operation, then *resources) error {
		then.Service = newService(w.at, op.Starts)
		err := c.apply(then.Service, w.request, w, op)
		rec.Now.Service, rec.ServicePolicy = newService(w.at, op.Starts), nil
		early := rec.Now.Service.Resource
		early.Uid, early.Labels, early.BuildConfig = then.Service.Resource.Uid, w.request.Labels, w.request.BuildConfig
		return err
	})
}

func (c *call) patchService(r *http.Request) (*v2.Operation, error) {
	w, err := readServiceWrite(r)
	if err != nil {
		return nil, err
	}
	// Cloud Run looks at the revision's name whatever the mask says.
	if rec, err := c.readService(w.at); err == nil && !w.mask.covers("template") {
		if t := w.request.Template; t != nil && rec.Now.Service.find(t.Revision) != nil {
			return nil, revisionExists(t.Revision)
		}
	}
	return c.updateService(r, w)
}

func revisionExists(id string) error {
	return alreadyExists.errorf("Revision named '%s' with different configuration already exists.", id)
}

func (c *call) updateService(r *http.Request, w serviceWrite) (*v2.Operation, error) {
	owner, err := c.readService(w.at)
	if err != nil {
		return nil, err
	}
	return c.writeService(r, owner, updating, w, func(_ *record, op *operation, then *resources) error {
		svc := then.Service
		if err := svc.checkEtag(w.request.Etag); err != nil {
			return err
		}
		want, err := patched(svc.asked(), w.request, w.mask)
		if err == nil {
			err = c.apply(svc, want, w, op)
		}
		if err == nil && then.Gen2 != nil && c.config.OtherOutcomes {
			follow(then.Gen2.ServiceConfig, svc.find(svc.latestReady()))
		}
		return err
	})
}

func (c *call) writeService(r *http.Request, owner *record, what verb, w serviceWrite, plan func(*record, *operation, *resources) error) (*v2.Operation, error) {
	if w.dryRun {
		then := state.Clone(owner.Now)
		return &v2.Operation{Done: true}, plan(owner, &operation{Target: owner.Ref}, &then)
	}
	return c.accept(r, owner.Ref, cloudRun, what, plan)
}

// apply makes svc what want asks, with a new revision if the template has changed.
func (c *call) apply(svc *service, want *runService, w serviceWrite, op *operation) error {
	res, template := svc.Resource, cmp.Or(want.Template, &runTemplate{})
	res.Labels, res.Annotations, res.Description, res.BuildConfig = want.Labels, want.Annotations, want.Description, want.BuildConfig
	res.Ingress, res.InvokerIamDisabled = cmp.Or(want.Ingress, "INGRESS_TRAFFIC_ALL"), want.InvokerIamDisabled
	res.Client, res.ClientVersion = want.Client, want.ClientVersion
	if err := checkLabels(res.Labels); err != nil {
		return err
	}
	renewed := w.nonce != "" && w.nonce != svc.Nonce
	if renewed || !bytes.Equal(encode(template), encode(res.Template)) {
		if err := c.deployTemplate(svc, template, w.dryRun, op); err != nil {
			return err
		}
		svc.Nonce = w.nonce
	}
	if err := svc.route(op.Target, want.Traffic, op); err != nil {
		return err
	}
	svc.touch(op.Ends, op.Failure)
	op.Request = typed("cloud.run.v2.Service", svc.Resource)
	op.Result.Service = &service{Resource: svc.Resource, Wish: svc.Wish}
	return nil
}

func (c *call) deleteService(r *http.Request) (*v2.Operation, error) {
	owner, err := c.readService(refOf(r))
	if err != nil {
		return nil, err
	}
	return c.accept(r, owner.Ref, cloudRun, deleting, func(_ *record, op *operation, then *resources) error {
		if then.Gen2 != nil {
			return failedPrecondition.errorf("Service '%s' belongs to a function: delete the function", op.Target.serviceID())
		}
		err := then.Service.checkEtag(r.URL.Query().Get("etag"))
		op.Request = typed("cloud.run.v2.Service", then.Service.Resource)
		op.Response, then.Service = op.Request, nil
		return err
	})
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
	rec, id := state.Clone(rec), r.PathValue("revision")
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
	return c.begin(r, rec, op)
}
