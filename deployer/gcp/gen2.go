package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

// gen2 speaks version 2 of the Cloud Functions API.
type gen2 struct{ *function }

func (g gen2) functions() *v2.ProjectsLocationsFunctionsService {
	return g.clients.v2.Projects.Locations.Functions
}

func (g gen2) get(ctx context.Context) (*state, error) {
	fn, err := fetch(ctx, g.pace, g.functions().Get(g.id()))
	if err != nil {
		return nil, err
	}
	if fn.Environment == "GEN_1" { // this API shows them, but leaves out what tells their code
		return gen1(g).get(ctx)
	}
	build, service := orZero(fn.BuildConfig), orZero(fn.ServiceConfig)
	sent, built := readSource(orZero(build.Source).StorageSource), readSource(orZero(build.SourceProvenance).ResolvedStorageSource)
	s := &state{
		exists: true, generation: 2, second: fn,
		settings: readSettingsGen2(fn), trigger: readTriggerGen2(fn.EventTrigger),
		labels: fn.Labels, url: cmp.Or(fn.Url, service.Uri), kmsKey: fn.KmsKeyName, modified: parseTime(fn.UpdateTime),
		version: service.Revision, success: service.Revision, number: numberOf(service.Revision), attempts: numberOf(service.Revision),
		revision:    revisionGen2(fn),
		fingerprint: build.Build,
		build:       build.Build,
		source:      built,
		service:     service.Service, serviceURL: service.Uri, servesAll: service.AllTrafficOnLatestRevision,
	}
	if built.generation != 0 { // unlike the build, this can outlast a change of settings
		s.fingerprint = built.String()
	}
	s.busy, s.failure = readConditionGen2(fn)
	if s.healthy() && disagree(sent, built) {
		s.failure = "the source that was sent last did not build"
	}
	s.resend = s.neverWorked()

	s.run, err = fetch(ctx, g.pace, g.clients.run.Services.Get(cmp.Or(s.service, g.service())))
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
		s.readPast = true
		return s, nil
	} else if err != nil {
		return nil, err
	}
	if manager, labelled := s.run.Labels[managerLabel]; labelled && manager == "" { // it was detached
		return cloudRun(g).read(ctx, s.run)
	}
	return s, g.consultRun(ctx, s)
}

// checkUnchanged fails if the Functions API no longer shows the function as s has it.
func (g gen2) checkUnchanged(ctx context.Context, s *state) error {
	fn, err := fetch(ctx, g.pace, g.functions().Get(g.id()))
	if hasStatus(err, http.StatusNotFound) || (err == nil && revisionGen2(fn) != revisionGen2(s.second)) {
		return g.changed()
	}
	return err
}

func revisionGen2(fn *v2.Function) string {
	build := orZero(fn.BuildConfig)
	sent := readSource(orZero(build.Source).StorageSource)
	return fmt.Sprintf("%s %s %s %d %s", fn.UpdateTime, orZero(fn.ServiceConfig).Revision, build.Build, sent.generation, fn.State)
}

func readConditionGen2(fn *v2.Function) (busy, failure string) {
	var problems []string
	switch fn.State {
	case "ACTIVE":
	case "DEPLOYING":
		return "deploying", ""
	case "DELETING":
		return "being deleted", ""
	case "DETACHING":
		return "being handed over to Cloud Run", ""
	default:
		problems = append(problems, "the function is "+cmp.Or(fn.State, "UNKNOWN"))
	}
	for _, m := range fn.StateMessages {
		if m.Severity == "ERROR" {
			problems = append(problems, cmp.Or(m.Message, m.Type))
		}
	}
	return "", strings.Join(problems, ": ")
}

func readSource(s *v2.StorageSource) source {
	s = orZero(s)
	return source{bucket: s.Bucket, object: s.Object, generation: s.Generation}
}

// disagree reports whether two sources are known to differ.
func disagree(sent, built source) bool {
	if sent.object == "" || built.object == "" {
		return false
	}
	sent.generation = cmp.Or(sent.generation, built.generation)
	return sent != built
}

func readSettingsGen2(fn *v2.Function) settings {
	build, service := orZero(fn.BuildConfig), orZero(fn.ServiceConfig)
	s := settings{
		runtime: build.Runtime, handler: build.EntryPoint, description: fn.Description,
		memory: service.AvailableMemory, cpu: service.AvailableCpu, timeout: time.Duration(service.TimeoutSeconds) * time.Second,
		env: service.EnvironmentVariables, buildEnv: build.EnvironmentVariables, secrets: map[string]secret{},
		serviceAccount: service.ServiceAccountEmail, ingress: service.IngressSettings,
		minInstances: service.MinInstanceCount, maxInstances: service.MaxInstanceCount, concurrency: service.MaxInstanceRequestConcurrency,
		connector: service.VpcConnector, egress: service.VpcConnectorEgressSettings, labels: fn.Labels,
	}
	for _, v := range service.SecretEnvironmentVariables {
		s.secrets[v.Key] = secret{v.ProjectId, v.Secret, v.Version}
	}
	return s
}

// writeSettingsGen2 never sets allTrafficOnLatestRevision, which would undo a pin.
func writeSettingsGen2(s settings) *v2.Function {
	service := &v2.ServiceConfig{
		AvailableMemory: s.memory, AvailableCpu: s.cpu, TimeoutSeconds: int64(s.timeout / time.Second),
		EnvironmentVariables: s.env, ServiceAccountEmail: s.serviceAccount, IngressSettings: s.ingress,
		MinInstanceCount: s.minInstances, MaxInstanceCount: s.maxInstances, MaxInstanceRequestConcurrency: s.concurrency,
		VpcConnector: s.connector, VpcConnectorEgressSettings: s.egress,
	}
	for _, key := range slices.Sorted(maps.Keys(s.secrets)) {
		v := s.secrets[key]
		service.SecretEnvironmentVariables = append(service.SecretEnvironmentVariables, &v2.SecretEnvVar{Key: key, ProjectId: v.project, Secret: v.name, Version: v.version})
	}
	return &v2.Function{
		Description: s.description, Labels: s.labels,
		BuildConfig:   &v2.BuildConfig{Runtime: s.runtime, EntryPoint: s.handler, EnvironmentVariables: s.buildEnv},
		ServiceConfig: service,
	}
}

// prepare uploads unless the function is sure to rebuild the right bytes unaided, from
// one generation of Google's own copy. Every write rebuilds.
func (g gen2) prepare(ctx context.Context, base *state, d deployer.Deployment) (*source, error) {
	if !d.Code && base.healthy() && !base.builtForRun && base.source.generation != 0 {
		return nil, nil
	}
	src, err := g.upload(ctx, base, d)
	return &src, err
}

func (g gen2) send(ctx context.Context, base *state, c change) (operation, error) {
	fn := writeSettingsGen2(c.settings)
	fn.Name = g.id()
	mask := []string{"labels"}
	if c.source != nil {
		mask = append(mask, "buildConfig.source")
		fn.BuildConfig.Source = &v2.Source{StorageSource: &v2.StorageSource{Bucket: c.source.bucket, Object: c.source.object, Generation: c.source.generation}}
	}
	if base.neverWorked() && base.trigger.isHTTP() {
		fn.EventTrigger = g.eventTrigger(ctx, c.settings.serviceAccount)
	}
	if !base.exists {
		fn.Environment = "GEN_2"
		inherit(fn, orZero(base.second))
		return readOperationGen2(once(ctx, g.functions().Create(g.location(), fn).FunctionId(g.target.Name)))
	}
	if base.resend {
		c.fields = allFields
	}
	for _, f := range c.fields {
		mask = append(mask, f.gen2)
	}
	if fn.EventTrigger != nil {
		mask = append(mask, "eventTrigger")
	}
	op, err := readOperationGen2(once(ctx, g.functions().Patch(g.id(), fn).UpdateMask(strings.Join(mask, ","))))
	if fn.EventTrigger != nil && hasStatus(err, http.StatusBadRequest) {
		err = fmt.Errorf("%w; %s", err, g.startOver())
	}
	return op, err
}

// startOver is the advice for a function that lost its trigger in a failed create.
func (f *function) startOver() string {
	return fmt.Sprintf("its first deploy failed and lost the trigger, so delete it with `gcloud functions delete %s --region %s`, and push again", f.target.Name, f.target.Region)
}

// inherit gives a new sandbox the settings of its owner that fnwatch has no key for.
func inherit(fn, owner *v2.Function) {
	build, service := orZero(owner.BuildConfig), orZero(owner.ServiceConfig)
	fn.KmsKeyName, fn.BuildConfig.DockerRepository = owner.KmsKeyName, build.DockerRepository
	fn.BuildConfig.ServiceAccount, fn.BuildConfig.WorkerPool = build.ServiceAccount, build.WorkerPool
	fn.ServiceConfig.SecretVolumes, fn.ServiceConfig.BinaryAuthorizationPolicy = service.SecretVolumes, service.BinaryAuthorizationPolicy
	fn.ServiceConfig.DirectVpcNetworkInterface, fn.ServiceConfig.DirectVpcEgress = service.DirectVpcNetworkInterface, service.DirectVpcEgress
}

func (g gen2) delete(ctx context.Context, _ *state) (operation, error) {
	return readOperationGen2(once(ctx, g.functions().Delete(g.id())))
}

func (g gen2) operation(ctx context.Context, name string) (operation, error) {
	return readOperationGen2(fetch(ctx, g.pace, g.clients.v2.Projects.Locations.Operations.Get(name)))
}

func readOperationGen2(raw *v2.Operation, err error) (operation, error) {
	if err != nil {
		return operation{}, err
	}
	op := operation{name: raw.Name, done: raw.Done}
	var metadata v2.GoogleCloudFunctionsV2OperationMetadata
	var result v2.Function
	if json.Unmarshal(raw.Metadata, &metadata) == nil {
		op.buildLog = buildLog(metadata.BuildName)
	}
	for _, stage := range metadata.Stages {
		if stage.State == "IN_PROGRESS" {
			op.stage = strings.ToLower(strings.ReplaceAll(stage.Name, "_", " "))
		}
		if stage.Name == "BUILD" {
			op.buildLog = cmp.Or(stage.ResourceUri, op.buildLog)
		}
	}
	if json.Unmarshal(raw.Response, &result) == nil {
		op.version = orZero(result.ServiceConfig).Revision
	}
	if raw.Error != nil {
		op.code, op.message = cmp.Or(raw.Error.Code, codeUnknown), raw.Error.Message
	}
	return op, nil
}

func (g gen2) uploadURL(ctx context.Context, base *state) (source, error) {
	answer, err := fetch(ctx, g.pace, g.functions().GenerateUploadUrl(g.location(), &v2.GenerateUploadUrlRequest{KmsKeyName: base.kmsKey}))
	if err != nil {
		return source{}, err
	}
	s := readSource(answer.StorageSource)
	s.uploadURL = answer.UploadUrl
	return s, nil
}

func (g gen2) downloadURL(ctx context.Context) (string, error) {
	answer, err := fetch(ctx, g.pace, g.functions().GenerateDownloadUrl(g.id(), &v2.GenerateDownloadUrlRequest{}))
	if err != nil {
		return "", err
	}
	return answer.DownloadUrl, nil
}

// orZero stands in for a part that Google left out of an answer.
func orZero[T any](part *T) *T { return cmp.Or(part, new(T)) }
