package google

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// keptArchives is how many versions of a generation 1 function's source can be downloaded.
const keptArchives = 10

// showGen1 adds the addresses to a stored function.
func showGen1(origin string, at ref, res resources) *v1.CloudFunction {
	fn := state.Clone(res.Gen1)
	if fn.HttpsTrigger != nil {
		fn.HttpsTrigger.Url = functionURL(origin, at)
	}
	if fn.SourceUploadUrl != "" {
		fn.SourceUploadUrl = origin + fn.SourceUploadUrl
	}
	return fn
}

func (c *call) getGen1(r *http.Request) (*v1.CloudFunction, error) {
	rec, err := c.readFunction(r)
	if err != nil {
		return nil, err
	}
	version, err := number(r.URL.Query(), "versionId")
	if err != nil {
		return nil, err
	}
	if version != 0 && version != rec.Now.Gen1.VersionId {
		if rec.Now.Gen1 = rec.Now.Versions[version]; rec.Now.Gen1 == nil {
			return nil, missing(fmt.Sprint(rec.Ref.function(), "/versions/", version))
		}
	}
	return showGen1(origin(r), rec.Ref, rec.Now), nil
}

func (c *call) listGen1(r *http.Request) (*v1.ListFunctionsResponse, error) {
	records, err := c.readAll(refOf(r))
	if err != nil {
		return nil, err
	}
	var all []*v1.CloudFunction
	for _, rec := range records {
		if rec.Now.Gen1 != nil {
			all = append(all, showGen1(origin(r), rec.Ref, rec.Now))
		}
	}
	functions, next, err := listed(r, "", all, func(fn *v1.CloudFunction) string { return fn.Name })
	return &v1.ListFunctionsResponse{Functions: functions, NextPageToken: next}, err
}

func (c *call) createGen1(r *http.Request) (*v2.Operation, error) {
	fn, err := decode[v1.CloudFunction](r.Body)
	if err != nil {
		return nil, err
	}
	at := refOf(r)
	id, inLocation := strings.CutPrefix(fn.Name, at.function())
	if err := cmp.Or(require(inLocation, "The function's name %q is not in %s", fn.Name, at.location()), checkID(id)); err != nil {
		return nil, err
	}
	at.ID = id
	return c.accept(r, at, functionsV1, creating, func(rec *record, op *operation, then *resources) error {
		if then.Gen1 != nil || then.Gen2 != nil {
			return alreadyExists.errorf("Function %s in region %s in project %s already exists", at.ID, at.Region, at.Project)
		}
		if then.Archive, err = c.sourceGen1(rec, fn); err != nil {
			return err
		}
		if err := c.deployGen1(op, fn, then, then.Archive); err != nil {
			return err
		}
		rec.Now.Gen1, rec.FunctionPolicy = state.Clone(then.Gen1), nil
		rec.Now.Gen1.Status, rec.Now.Gen1.BuildId, rec.Now.Gen1.BuildName = "DEPLOY_IN_PROGRESS", "", ""
		return nil
	})
}

func (c *call) patchGen1(r *http.Request) (*v2.Operation, error) {
	request, err := decode[v1.CloudFunction](r.Body)
	if err != nil {
		return nil, err
	}
	m := readMask(r)
	if len(m) == 0 {
		return nil, invalidArgument.errorf("updateMask is required")
	}
	return c.accept(r, refOf(r), functionsV1, updating, func(rec *record, op *operation, then *resources) error {
		old := then.Gen1
		if old == nil {
			return missing(op.Target.function())
		}
		fn, err := patched(old, request, m)
		if err != nil {
			return err
		}
		if (fn.HttpsTrigger == nil) != (old.HttpsTrigger == nil) {
			return invalidArgument.errorf("Change of function trigger type or event provider is not allowed")
		}
		if fn.DockerRegistry == "CONTAINER_REGISTRY" && c.config.OtherOutcomes {
			return invalidArgument.errorf("Container Registry is no longer available")
		}
		// Without new source the function's own copy is built again.
		archive := then.Archive
		if m.covers("sourceArchiveUrl") || m.covers("sourceUploadUrl") {
			if err := checkOneSource(request); err != nil {
				return err
			}
			if !m.covers("sourceArchiveUrl") {
				fn.SourceArchiveUrl = ""
			}
			if !m.covers("sourceUploadUrl") {
				fn.SourceUploadUrl = ""
			}
			if archive, err = c.sourceGen1(rec, fn); err != nil {
				return err
			}
		}
		rec.Now.Gen1.Status = "DEPLOY_IN_PROGRESS"
		return c.deployGen1(op, fn, then, archive)
	})
}

func (c *call) deleteGen1(r *http.Request) (*v2.Operation, error) {
	return c.accept(r, refOf(r), functionsV1, deleting, func(rec *record, op *operation, then *resources) error {
		if then.Gen1 == nil {
			return missing(op.Target.function())
		}
		rec.Now.Gen1.Status = "DELETE_IN_PROGRESS"
		*then = resources{Service: then.Service} // A service of the same name is a stranger.
		return c.consume(rec, v2.StorageSource{})
	})
}

func checkOneSource(fn *v1.CloudFunction) error {
	return require((fn.SourceArchiveUrl == "") != (fn.SourceUploadUrl == ""), "Exactly one of sourceArchiveUrl and sourceUploadUrl must be set")
}

// sourceGen1 finds the archive that fn names, and strips an upload's URL to its path.
func (c *call) sourceGen1(rec *record, fn *v1.CloudFunction) (archive string, err error) {
	if err := checkOneSource(fn); err != nil {
		return "", err
	}
	var source v2.StorageSource
	if fn.SourceUploadUrl != "" {
		if source, err = c.uploadedTo(fn.SourceUploadUrl); err != nil {
			return "", err
		}
		fn.SourceUploadUrl = signedPrefix + source.Bucket + "/" + source.Object
	} else {
		path, ok := strings.CutPrefix(fn.SourceArchiveUrl, "gs://")
		if source.Bucket, source.Object, _ = strings.Cut(path, "/"); !ok || source.Object == "" {
			return "", invalidArgument.errorf("sourceArchiveUrl must have the form gs://bucket/object")
		}
	}
	object, err := c.sourceObject(source)
	if err != nil {
		return "", err
	}
	return object.Blob, c.consume(rec, source)
}

// deployGen1 builds fn from archive and writes the outcome to then.
func (c *call) deployGen1(op *operation, fn *v1.CloudFunction, then *resources, archive string) error {
	fillGen1(op.Target, fn)
	timeout, err := checkGen1(fn)
	if err != nil {
		return err
	}
	op.Request = typed("cloud.functions.v1.CloudFunction", fn)
	w := &workload{
		Archive: archive, Runtime: fn.Runtime, EntryPoint: fn.EntryPoint,
		Env: fn.EnvironmentVariables, Timeout: timeout, Event: fn.EventTrigger != nil,
	}
	v, err := c.build(op, w, fn.BuildEnvironmentVariables)
	if err != nil {
		return err
	}
	old := cmp.Or(then.Gen1, &v1.CloudFunction{Status: "OFFLINE", UpdateTime: stamp(op.Starts)})
	op.Version = old.VersionId + 1
	fn.Status, fn.UpdateTime = old.Status, old.UpdateTime
	if !v.failed {
		fn.Status, fn.UpdateTime, then.Live = "ACTIVE", stamp(op.Ends), w
	}
	if !v.failed || v.stored || old.Status != "ACTIVE" {
		then.Gen1, then.Archive = fn, archive
	}
	// These count attempts, failed ones included.
	then.Gen1.VersionId, then.Gen1.BuildId, then.Gen1.BuildName = op.Version, op.Build, op.buildName()
	if then.Archives == nil {
		then.Archives = map[int64]string{}
	}
	then.Archives[op.Version] = archive
	delete(then.Archives, op.Version-keptArchives)
	if then.Versions == nil {
		then.Versions = map[int64]*v1.CloudFunction{}
	}
	then.Versions[op.Version] = then.Gen1
	delete(then.Versions, op.Version-keptArchives)
	op.Result.Gen1 = then.Gen1
	return nil
}

// fillGen1 applies the server's defaults.
func fillGen1(at ref, fn *v1.CloudFunction) {
	fn.Name = at.function()
	fn.EntryPoint = cmp.Or(fn.EntryPoint, at.ID)
	fn.AvailableMemoryMb = cmp.Or(fn.AvailableMemoryMb, 256)
	fn.Timeout = cmp.Or(fn.Timeout, "60s")
	fn.IngressSettings = cmp.Or(fn.IngressSettings, "ALLOW_ALL")
	fn.DockerRegistry = cmp.Or(fn.DockerRegistry, "ARTIFACT_REGISTRY")
	fn.ServiceAccountEmail = cmp.Or(fn.ServiceAccountEmail, at.Project+"@appspot.gserviceaccount.com")
	fn.BuildServiceAccount = cmp.Or(fn.BuildServiceAccount, at.computeAccount())
	if fn.OnDeployUpdatePolicy == nil {
		fn.AutomaticUpdatePolicy = &v1.AutomaticUpdatePolicy{}
	}
	for _, secret := range fn.SecretEnvironmentVariables {
		secret.ProjectId = cmp.Or(secret.ProjectId, fmt.Sprint(at.projectNumber()))
	}
	if t := fn.HttpsTrigger; t != nil {
		t.Url, t.SecurityLevel = "", cmp.Or(t.SecurityLevel, "SECURE_OPTIONAL")
	}
	if t := fn.EventTrigger; t != nil {
		t.FailurePolicy = cmp.Or(t.FailurePolicy, &v1.FailurePolicy{})
		var longForm string
		switch {
		case strings.Contains(t.EventType, "pubsub"):
			t.Service, longForm = "pubsub.googleapis.com", "projects/"+at.Project+"/topics/"
		case strings.Contains(t.EventType, "storage"):
			t.Service, longForm = "storage.googleapis.com", "projects/_/buckets/"
		}
		if t.Resource != "" && !strings.Contains(t.Resource, "/") {
			t.Resource = longForm + t.Resource
		}
	}
}

func checkGen1(fn *v1.CloudFunction) (timeout time.Duration, err error) {
	timeout, _ = time.ParseDuration(fn.Timeout)
	rules := []error{
		checkRuntime(fn.Runtime),
		checkLabels(fn.Labels),
		checkEnv(fn.EnvironmentVariables, "FUNCTION_TARGET", "FUNCTION_SIGNATURE_TYPE"),
		checkIngress(fn.IngressSettings),
		checkConnector(fn.VpcConnector, fn.VpcConnectorEgressSettings),
		checkInstances(fn.MinInstances, fn.MaxInstances),
		require(timeout > 0 && timeout <= 540*time.Second && strings.TrimLeft(fn.Timeout, "0123456789.") == "s",
			"Invalid timeout %q: it must be between 1s and 540s", fn.Timeout),
		require(slices.Contains([]int64{128, 256, 512, 1024, 2048, 4096, 8192}, fn.AvailableMemoryMb),
			"Invalid memory %d: it must be 128, 256, 512, 1024, 2048, 4096 or 8192 MB", fn.AvailableMemoryMb),
		require((fn.HttpsTrigger == nil) != (fn.EventTrigger == nil), "Exactly one of httpsTrigger and eventTrigger must be set"),
		require(fn.EventTrigger == nil || (fn.EventTrigger.EventType != "" && fn.EventTrigger.Resource != ""),
			"An event trigger needs an eventType and a resource"),
	}
	for _, secret := range fn.SecretEnvironmentVariables {
		rules = append(rules, checkSecret(secret.Key, secret.Secret, secret.Version, fn.EnvironmentVariables))
	}
	return timeout, cmp.Or(rules...)
}

// gen1AsV2 is a generation 1 function as the v2 API describes it.
func gen1AsV2(fn *v1.CloudFunction) *v2.Function {
	states := map[string]string{"ACTIVE": "ACTIVE", "OFFLINE": "FAILED", "DEPLOY_IN_PROGRESS": "DEPLOYING", "DELETE_IN_PROGRESS": "DELETING"}
	timeout, _ := time.ParseDuration(fn.Timeout)
	source := &v2.StorageSource{SourceUploadUrl: fn.SourceUploadUrl}
	source.Bucket, source.Object, _ = strings.Cut(strings.TrimPrefix(fn.SourceArchiveUrl, "gs://"), "/")
	out := &v2.Function{
		Name: fn.Name, Description: fn.Description, Labels: fn.Labels, Environment: "GEN_1", State: states[fn.Status], UpdateTime: fn.UpdateTime,
		BuildConfig: &v2.BuildConfig{
			Build: fn.BuildName, Runtime: fn.Runtime, EntryPoint: fn.EntryPoint, DockerRegistry: fn.DockerRegistry,
			EnvironmentVariables: fn.BuildEnvironmentVariables, Source: &v2.Source{StorageSource: source},
		},
		ServiceConfig: &v2.ServiceConfig{
			AvailableMemory: fmt.Sprintf("%dM", fn.AvailableMemoryMb), TimeoutSeconds: int64(timeout.Seconds()),
			EnvironmentVariables: fn.EnvironmentVariables, IngressSettings: fn.IngressSettings, ServiceAccountEmail: fn.ServiceAccountEmail,
			MinInstanceCount: fn.MinInstances, MaxInstanceCount: fn.MaxInstances, Revision: fmt.Sprint(fn.VersionId),
		},
	}
	if t := fn.HttpsTrigger; t != nil {
		out.Url, out.ServiceConfig.Uri = t.Url, t.Url
	}
	if t := fn.EventTrigger; t != nil {
		out.EventTrigger = &v2.EventTrigger{EventType: t.EventType, Service: t.Service}
	}
	return out
}
