package google

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"time"

	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// showGen2 adds to a stored function its addresses and what its service knows.
func showGen2(origin string, at ref, res resources) *v2.Function {
	fn := state.Clone(res.Gen2)
	fn.Url = functionURL(origin, at)
	if fn.ServiceConfig.Service == "" { // Until a deploy has worked.
		fn.ServiceConfig = nil
		return fn
	}
	fn.ServiceConfig.Uri = serviceURL(origin, at, "")
	if res.Service != nil {
		fn.ServiceConfig.AllTrafficOnLatestRevision = res.Service.share(res.Service.latestReady()) == 100
	}
	return fn
}

// describeV2 gives the v2 API's view of either generation, or nil.
func describeV2(origin string, rec *record) *v2.Function {
	switch {
	case rec.Now.Gen2 != nil:
		return showGen2(origin, rec.Ref, rec.Now)
	case rec.Now.Gen1 != nil:
		return gen1AsV2(showGen1(origin, rec.Ref, rec.Now))
	}
	return nil
}

func (c *call) getV2(r *http.Request) (*v2.Function, error) {
	rec, err := c.readFunction(r)
	if err != nil {
		return nil, err
	}
	return describeV2(origin(r), rec), nil
}

func (c *call) listV2(r *http.Request) (*v2.ListFunctionsResponse, error) {
	records, err := c.readAll(refOf(r))
	if err != nil {
		return nil, err
	}
	var all []*v2.Function
	for _, rec := range records {
		if fn := describeV2(origin(r), rec); fn != nil {
			all = append(all, fn)
		}
	}
	functions, next, err := listed(r, r.URL.Query().Get("filter"), all, func(fn *v2.Function) string { return fn.Name })
	return &v2.ListFunctionsResponse{Functions: functions, NextPageToken: next}, err
}

func (c *call) createGen2(r *http.Request) (*v2.Operation, error) {
	fn, err := decode[v2.Function](r.Body)
	if err != nil {
		return nil, err
	}
	at := refOf(r)
	at.ID = r.URL.Query().Get("functionId")
	if err := checkID(at.ID); err != nil {
		return nil, err
	}
	owner, err := c.serviceOwner(at)
	if err != nil {
		return nil, err
	}
	return c.accept(r, at, functionsV2, creating, func(rec *record, op *operation, then *resources) error {
		if then.Gen1 != nil || then.Gen2 != nil {
			return alreadyExists.errorf("Resource '%s' already exists", at.function())
		}
		if owner.Now.Service != nil {
			return alreadyExists.errorf("Could not create Cloud Run service %s. A Cloud Run service with this name already exists. Please redeploy the function with a different name.", at.serviceID())
		}
		if err := c.deployGen2(rec, op, fn, then, true); err != nil {
			return err
		}
		early := state.Clone(then.Gen2)
		early.State, early.StateMessages, early.BuildConfig.SourceProvenance = "DEPLOYING", nil, nil
		early.ServiceConfig, early.EventTrigger = &v2.ServiceConfig{}, nil
		rec.Now.Gen2, rec.FunctionPolicy, rec.ServicePolicy = early, nil, nil
		return nil
	})
}

func needGen2(at ref, res *resources) error {
	switch {
	case res.Gen2 != nil:
		return nil
	case res.Gen1 != nil:
		return failedPrecondition.errorf("Function %s is a 1st gen function: change it through the v1 API", at.ID)
	}
	return missing(at.function())
}

func (c *call) patchGen2(r *http.Request) (*v2.Operation, error) {
	request, err := decode[v2.Function](r.Body)
	if err != nil {
		return nil, err
	}
	m := readMask(r)
	return c.accept(r, refOf(r), functionsV2, updating, func(rec *record, op *operation, then *resources) error {
		if err := needGen2(op.Target, then); err != nil {
			return err
		}
		old := then.Gen2
		fn, err := patched(old, request, m)
		if err != nil {
			return err
		}
		if old.State == "FAILED" && !m.covers("buildConfig.source") {
			return failedPrecondition.errorf("Function %s is in state FAILED: the update must include its source", op.Target.ID)
		}
		mendsCreate := old.State == "FAILED" && !c.config.OtherOutcomes
		if (fn.EventTrigger == nil) != (old.EventTrigger == nil) && !mendsCreate {
			return invalidArgument.errorf("Changing between an HTTP and an event trigger is not allowed")
		}
		config := fn.ServiceConfig
		if config != nil && config.AvailableMemory != old.ServiceConfig.AvailableMemory && !m.covers("serviceConfig.availableCpu") {
			config.AvailableCpu = ""
		}
		takeAll := config != nil && config.AllTrafficOnLatestRevision && m.covers("serviceConfig.allTrafficOnLatestRevision")
		rec.Now.Gen2.State = "DEPLOYING"
		return c.deployGen2(rec, op, fn, then, takeAll)
	})
}

func (c *call) deleteGen2(r *http.Request) (*v2.Operation, error) {
	return c.accept(r, refOf(r), functionsV2, deleting, func(rec *record, op *operation, then *resources) error {
		if err := needGen2(op.Target, then); err != nil {
			return err
		}
		rec.Now.Gen2.State, *then = "DELETING", resources{}
		op.Stages = []*v2.GoogleCloudFunctionsV2Stage{{Name: "SERVICE", State: "COMPLETE", Message: "Deleting Cloud Run service"}}
		bucket, object := copyOf(op.Target)
		return cmp.Or(c.saveHistory(bucket, object, nil), c.consume(rec, v2.StorageSource{}))
	})
}

// deployGen2 builds fn and writes the outcome to then. With takeAll the new
// revision gets all traffic; without, the service's routing stays.
func (c *call) deployGen2(rec *record, op *operation, fn *v2.Function, then *resources, takeAll bool) error {
	at := op.Target
	fillGen2(at, fn)
	if err := checkGen2(fn); err != nil {
		return err
	}
	build, config := fn.BuildConfig, fn.ServiceConfig
	old := cmp.Or(then.Gen2, &v2.Function{
		State: "FAILED", CreateTime: stamp(op.Starts), UpdateTime: stamp(op.Starts),
		BuildConfig: &v2.BuildConfig{Source: build.Source}, ServiceConfig: &v2.ServiceConfig{},
	})
	archive, copied, err := c.copySource(at, build.Source.StorageSource, old.BuildConfig.Source.StorageSource)
	if err := cmp.Or(err, c.consume(rec, *build.Source.StorageSource)); err != nil {
		return err
	}
	build.Source, build.SourceProvenance, build.Build = &v2.Source{StorageSource: copied}, old.BuildConfig.SourceProvenance, old.BuildConfig.Build
	config.Service, config.Revision, config.Uri = old.ServiceConfig.Service, old.ServiceConfig.Revision, ""
	fn.State, fn.StateMessages, fn.CreateTime, fn.UpdateTime = old.State, nil, old.CreateTime, old.UpdateTime
	op.Request = typed("cloud.functions.v2.Function", fn)

	w := &workload{
		Archive: archive, Runtime: build.Runtime, EntryPoint: build.EntryPoint, Env: config.EnvironmentVariables,
		Timeout: time.Duration(config.TimeoutSeconds) * time.Second, Event: fn.EventTrigger != nil || expectsEvents(config.EnvironmentVariables),
	}
	v, err := c.build(op, w, build.EnvironmentVariables)
	if err != nil {
		return err
	}
	if !v.failed || v.atStartup {
		if then.Service == nil {
			then.Service = newService(at, op.Ends)
		}
		if then.Service.HidesIdle = c.config.OtherOutcomes; c.config.OtherOutcomes {
			then.Service.Resource.Annotations = nil
		}
		then.Service.deploy(at, fn, w, op, takeAll)
	}
	event := fn.EventTrigger != nil
	switch {
	case !v.failed:
		fn.State, fn.UpdateTime = "ACTIVE", stamp(op.Ends)
		build.Build, build.SourceProvenance = op.buildName(), &v2.SourceProvenance{ResolvedStorageSource: copied}
		config.Service, config.Revision = at.service(), then.Service.latestReady()
		config.AllTrafficOnLatestRevision = then.Service.share(config.Revision) == 100
		then.Live = w
	case old.State == "FAILED": // All that the request said of the service and the trigger is lost.
		fn.ServiceConfig, fn.EventTrigger = &v2.ServiceConfig{}, nil
		fn.StateMessages = []*v2.GoogleCloudFunctionsV2StateMessage{{
			Severity: "ERROR", Type: "CloudRunServiceNotFound",
			Message: fmt.Sprintf("Cloud Run service %s for the function was not found or is not ready. The function will not work correctly. Please redeploy.", at.service()),
		}}
	case v.atStartup && c.config.OtherOutcomes:
		v.stored, build.Build, build.SourceProvenance = true, op.buildName(), &v2.SourceProvenance{ResolvedStorageSource: copied}
		config.Revision = path.Base(then.Service.Resource.LatestCreatedRevision)
	}
	if !v.failed || v.stored || old.State == "FAILED" {
		then.Gen2, then.Archive = fn, archive
	}
	op.Result.Gen2, op.Stages = then.Gen2, stages(op, event, then.Service, v)
	return nil
}

// follow makes a function show a revision that was made through Cloud Run, but not its source.
func follow(config *v2.ServiceConfig, rev *revision) {
	if rev == nil || config.Revision == rev.id() {
		return
	}
	container := rev.Resource.Containers[0]
	config.Revision, config.AvailableMemory, config.AvailableCpu = rev.id(), container.Resources.Limits["memory"], container.Resources.Limits["cpu"]
	if rev.Workload != nil {
		config.EnvironmentVariables, config.TimeoutSeconds = rev.Workload.Env, int64(rev.Workload.Timeout.Seconds())
	}
}

// stages describes the steps of a deploy as they stand when it is over. There
// is no failed state: the step that failed stays in progress.
func stages(op *operation, event bool, svc *service, v verdict) []*v2.GoogleCloudFunctionsV2Stage {
	build := &v2.GoogleCloudFunctionsV2Stage{Name: "BUILD", State: "COMPLETE", Message: "Building the function", Resource: op.buildName(), ResourceUri: op.buildLog()}
	serve := &v2.GoogleCloudFunctionsV2Stage{Name: "SERVICE", State: "NOT_STARTED"}
	trigger := &v2.GoogleCloudFunctionsV2Stage{Name: "TRIGGER", State: "NOT_STARTED"}
	switch {
	case v.atStartup:
		serve.State = "IN_PROGRESS"
	case v.failed:
		build.State = "IN_PROGRESS"
	default:
		revision := svc.latestReady()
		serve.State, serve.Message, serve.Resource = "COMPLETE", "Updating Cloud Run service", op.Target.service()
		serve.StateMessages = []*v2.GoogleCloudFunctionsV2StateMessage{{
			Severity: "INFO", Type: "CloudRunServiceNewRevisionTrafficInfo",
			Message: fmt.Sprintf("A new revision will be deployed serving with %d%% traffic.", svc.share(revision)),
		}}
		trigger.State = "COMPLETE"
	}
	if !event {
		return []*v2.GoogleCloudFunctionsV2Stage{build, serve}
	}
	return []*v2.GoogleCloudFunctionsV2Stage{build, serve, trigger}
}
