package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"

	"github.com/fnwatch/fnwatch/deployer"
)

// gen1 speaks version 1 of the Cloud Functions API.
type gen1 struct{ *function }

func (g gen1) functions() *v1.ProjectsLocationsFunctionsService {
	return g.clients.v1.Projects.Locations.Functions
}

func (g gen1) get(ctx context.Context) (*state, error) {
	fn, err := fetch(ctx, g.pace, g.functions().Get(g.id()))
	if err != nil {
		return nil, err
	}
	s := &state{
		exists: true, generation: 1, first: fn,
		settings: readSettingsGen1(fn), trigger: readTriggerGen1(fn.EventTrigger),
		labels: fn.Labels, kmsKey: fn.KmsKeyName, modified: parseTime(fn.UpdateTime),
		version: strconv.FormatInt(fn.VersionId, 10),
	}
	s.build, s.number, s.attempts = fn.BuildName, int(fn.VersionId), int(fn.VersionId)
	// The count of attempts starts again if the function is recreated; the build does not.
	s.fingerprint = fmt.Sprintf("%s %s %s", s.version, fn.BuildId, fn.UpdateTime)
	s.revision = s.fingerprint + " " + fn.Status
	s.success = strconv.FormatInt(s.modified.UnixNano(), 10) // a failed deploy leaves the time alone
	s.source = parseSource(fn.SourceArchiveUrl)
	if fn.HttpsTrigger != nil {
		s.url = fn.HttpsTrigger.Url
	}
	switch fn.Status {
	case "ACTIVE":
	case "DEPLOY_IN_PROGRESS":
		s.busy = "deploying"
	case "DELETE_IN_PROGRESS":
		s.busy = "being deleted"
	default:
		s.failure = "the function is " + cmp.Or(fn.Status, "UNKNOWN")
	}
	if g.last != nil && g.last.revision == s.revision {
		s.number = g.last.number // a further read would widen the gap between this one and a write
		return s, nil
	}
	// Attempts that fail are counted too, and leave the update time alone.
	if recorded := s.recordedAt(); s.healthy() && 0 < recorded && recorded < s.attempts {
		then, err := fetch(ctx, g.pace, g.functions().Get(g.id()).VersionId(int64(recorded)))
		if err == nil && then.VersionId == int64(recorded) && then.UpdateTime == fn.UpdateTime {
			s.number = recorded
		}
	}
	return s, nil
}

func readSettingsGen1(fn *v1.CloudFunction) settings {
	s := settings{
		runtime: fn.Runtime, handler: fn.EntryPoint, description: fn.Description,
		memory: fmt.Sprintf("%dM", fn.AvailableMemoryMb),
		env:    fn.EnvironmentVariables, buildEnv: fn.BuildEnvironmentVariables, secrets: map[string]secret{},
		serviceAccount: fn.ServiceAccountEmail, ingress: fn.IngressSettings,
		minInstances: fn.MinInstances, maxInstances: fn.MaxInstances,
		connector: fn.VpcConnector, egress: fn.VpcConnectorEgressSettings, labels: fn.Labels,
	}
	s.timeout, _ = time.ParseDuration(fn.Timeout) // zero if absent
	for _, v := range fn.SecretEnvironmentVariables {
		s.secrets[v.Key] = secret{v.ProjectId, v.Secret, v.Version}
	}
	return s
}

func writeSettingsGen1(fn *v1.CloudFunction, s settings) {
	fn.Runtime, fn.EntryPoint, fn.Description = s.runtime, s.handler, s.description
	fn.AvailableMemoryMb = int64(quantity(s.memory) / megabyte)
	fn.EnvironmentVariables, fn.BuildEnvironmentVariables = s.env, s.buildEnv
	fn.ServiceAccountEmail, fn.IngressSettings = s.serviceAccount, s.ingress
	fn.MinInstances, fn.MaxInstances = s.minInstances, s.maxInstances
	fn.VpcConnector, fn.VpcConnectorEgressSettings, fn.Labels = s.connector, s.egress, s.labels
	fn.Timeout, fn.SecretEnvironmentVariables = seconds(s.timeout), nil
	for _, key := range slices.Sorted(maps.Keys(s.secrets)) {
		v := s.secrets[key]
		fn.SecretEnvironmentVariables = append(fn.SecretEnvironmentVariables, &v1.SecretEnvVar{Key: key, ProjectId: v.project, Secret: v.name, Version: v.version})
	}
}

// prepare always uploads: every write rebuilds, and Google does not say from which bytes.
func (g gen1) prepare(ctx context.Context, base *state, d deployer.Deployment) (*source, error) {
	src, err := g.upload(ctx, base, d)
	return &src, err
}

func (g gen1) send(ctx context.Context, base *state, c change) (operation, error) {
	fn := *orZero(base.first) // some organisation policies refuse a patch that does not repeat the whole function
	if !base.exists {
		fn = v1.CloudFunction{
			EventTrigger: g.eventTrigger(), SecretVolumes: fn.SecretVolumes, KmsKeyName: fn.KmsKeyName,
			DockerRepository: fn.DockerRepository, BuildServiceAccount: fn.BuildServiceAccount, BuildWorkerPool: fn.BuildWorkerPool,
		}
		if fn.EventTrigger == nil {
			fn.HttpsTrigger = &v1.HttpsTrigger{SecurityLevel: "SECURE_ALWAYS"}
		}
	}
	fn.Name = g.id()
	writeSettingsGen1(&fn, c.settings)

	// The three kinds of source are alternatives.
	mask := []string{"labels", "sourceUploadUrl"}
	fn.SourceUploadUrl, fn.SourceArchiveUrl, fn.SourceRepository = c.source.uploadURL, "", nil
	if c.source.uploadURL == "" {
		mask = []string{"labels", "sourceArchiveUrl"}
		fn.SourceArchiveUrl = "gs://" + c.source.bucket + "/" + c.source.object
	}
	if !base.exists {
		return readOperationGen1(once(ctx, g.functions().Create(g.location(), &fn)))
	}
	if fn.DockerRegistry == "CONTAINER_REGISTRY" { // Google has shut it down
		fn.DockerRegistry, mask = "ARTIFACT_REGISTRY", append(mask, "dockerRegistry")
	}
	for _, f := range c.fields {
		mask = append(mask, f.gen1)
	}
	return readOperationGen1(once(ctx, g.functions().Patch(g.id(), &fn).UpdateMask(strings.Join(mask, ","))))
}

func (g gen1) delete(ctx context.Context, _ *state) (operation, error) {
	return readOperationGen1(once(ctx, g.functions().Delete(g.id())))
}

func (g gen1) operation(ctx context.Context, name string) (operation, error) {
	return readOperationGen1(fetch(ctx, g.pace, g.clients.v1.Operations.Get(name)))
}

func readOperationGen1(raw *v1.Operation, err error) (operation, error) {
	if err != nil {
		return operation{}, err
	}
	op := operation{name: raw.Name, done: raw.Done, stage: "build"}
	var metadata v1.OperationMetadataV1
	var result v1.CloudFunction
	if json.Unmarshal(raw.Metadata, &metadata) == nil {
		op.buildLog = buildLog(metadata.BuildName)
	}
	if json.Unmarshal(raw.Response, &result) == nil && result.VersionId != 0 {
		op.version = strconv.FormatInt(result.VersionId, 10)
	}
	if raw.Error != nil {
		op.code, op.message = cmp.Or(raw.Error.Code, codeUnknown), raw.Error.Message
	}
	return op, nil
}

func (g gen1) uploadURL(ctx context.Context, base *state) (source, error) {
	answer, err := fetch(ctx, g.pace, g.functions().GenerateUploadUrl(g.location(), &v1.GenerateUploadUrlRequest{KmsKeyName: base.kmsKey}))
	if err != nil {
		return source{}, err
	}
	return source{uploadURL: answer.UploadUrl}, nil
}

func (g gen1) downloadURL(ctx context.Context) (string, error) {
	// No version is named, since the function's may be that of a failed attempt.
	answer, err := fetch(ctx, g.pace, g.functions().GenerateDownloadUrl(g.id(), &v1.GenerateDownloadUrlRequest{}))
	if err != nil {
		return "", err
	}
	return answer.DownloadUrl, nil
}
