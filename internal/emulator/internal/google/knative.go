package google

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	knative "google.golang.org/api/run/v1"
	run "google.golang.org/api/run/v2"
)

// This file serves version 1 of Cloud Run's API, which gcloud speaks, by translating
// to and from version 2. Many of that version's fields are annotations in this one.

// RunHost is a name for this machine that gcloud can put a region in front of, as it
// does with Cloud Run's own: "us-central1-run.localhost".
const RunHost = "run.localhost"

const (
	knativeVersion = "serving.knative.dev/v1"
	nonceLabel     = "client.knative.dev/nonce"
	runKeys        = "run.googleapis.com/"
	scalingKeys    = "autoscaling.knative.dev/"
)

func knativeRef(r *http.Request) ref {
	at := refOf(r)
	if at.Region = "us-central1"; strings.Contains(r.Host, "-"+RunHost) {
		at.Region, _, _ = strings.Cut(r.Host, "-"+RunHost)
	}
	return at
}

func (c *call) getKnative(r *http.Request) (*knative.Service, error) {
	return c.showKnative(r, knativeRef(r))
}

func (c *call) showKnative(r *http.Request, at ref) (*knative.Service, error) {
	rec, err := c.readService(at)
	if err != nil {
		return nil, err
	}
	return toKnative(rec.showService(origin(r)), rec.Now.Service.Nonce, at), nil
}

// writeKnative creates a service, or with PUT replaces it.
func (c *call) writeKnative(r *http.Request) (*knative.Service, error) {
	request, err := decode[knative.Service](r.Body)
	if err != nil {
		return nil, err
	}
	if request.Metadata == nil || request.Spec == nil || request.Spec.Template == nil || request.Spec.Template.Spec == nil {
		return nil, invalidArgument.errorf("A service needs metadata and spec.template.spec")
	}
	template := cmp.Or(request.Spec.Template.Metadata, &knative.ObjectMeta{})
	w := serviceWrite{at: knativeRef(r), request: fromKnative(request, template), nonce: template.Labels[nonceLabel], dryRun: r.URL.Query().Has("dryRun")}
	if w.at.ID = request.Metadata.Name; r.Method == http.MethodPost {
		_, err = c.addService(r, w)
	} else {
		_, err = c.updateService(r, w)
	}
	if err != nil || w.dryRun {
		return request, err
	}
	return c.showKnative(r, w.at)
}

// annotated pairs the annotations of a service, and of its template, with the fields
// that hold the same text.
func annotated(s *runService) (service, template map[string]*string) {
	build, t := s.BuildConfig, s.Template
	service = map[string]*string{
		runKeys + "client-name": &s.Client, runKeys + "client-version": &s.ClientVersion, runKeys + "description": &s.Description,
		runKeys + "build-name": &build.Name, runKeys + "build-function-target": &build.FunctionTarget,
		runKeys + "build-source-location": &build.SourceLocation, runKeys + "build-base-image": &build.BaseImage,
		runKeys + "build-image-uri": &build.ImageUri, runKeys + "build-service-account": &build.ServiceAccount,
		runKeys + "build-worker-pool": &build.WorkerPool,
	}
	template = map[string]*string{
		runKeys + "client-name": &t.Client, runKeys + "client-version": &t.ClientVersion, runKeys + "vpc-access-connector": &t.VpcAccess.Connector,
	}
	return service, template
}

var knativeIngresses = map[string]string{
	"INGRESS_TRAFFIC_ALL": "all", "INGRESS_TRAFFIC_INTERNAL_ONLY": "internal", "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER": "internal-and-cloud-load-balancing",
}

// usersOwn drops the keys that version 2 refuses, which are those with a domain.
func usersOwn(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, _ string) bool {
		return strings.Contains(key, ".googleapis.com/") || strings.Contains(key, ".knative.dev/")
	})
	return entries
}

func fromKnative(k *knative.Service, meta *knative.ObjectMeta) *runService {
	spec, notes := k.Spec.Template.Spec, k.Metadata.Annotations
	t := &runTemplate{
		Revision: meta.Name, Labels: usersOwn(meta.Labels), Annotations: usersOwn(meta.Annotations),
		ServiceAccount: spec.ServiceAccountName, MaxInstanceRequestConcurrency: spec.ContainerConcurrency,
		Scaling:   &run.GoogleCloudRunV2RevisionScaling{},
		VpcAccess: &run.GoogleCloudRunV2VpcAccess{Egress: strings.ToUpper(strings.ReplaceAll(meta.Annotations[runKeys+"vpc-access-egress"], "-", "_"))},
	}
	s := &runService{
		Etag: k.Metadata.ResourceVersion, Labels: usersOwn(k.Metadata.Labels), Annotations: usersOwn(notes), Template: t,
		InvokerIamDisabled: notes[runKeys+"invoker-iam-disabled"] == "true",
		BuildConfig:        &run.GoogleCloudRunV2BuildConfig{EnableAutomaticUpdates: strings.EqualFold(notes[runKeys+"build-enable-automatic-updates"], "true")},
	}
	ofService, ofTemplate := annotated(s)
	for key, field := range ofService {
		*field = notes[key]
	}
	for key, field := range ofTemplate {
		*field = meta.Annotations[key]
	}
	for ingress, spelled := range knativeIngresses {
		if notes[runKeys+"ingress"] == spelled {
			s.Ingress = ingress
		}
	}
	// An annotation that is missing leaves its field empty.
	var baseImages map[string]string
	_ = json.Unmarshal([]byte(meta.Annotations[runKeys+"base-images"]), &baseImages)
	_ = json.Unmarshal([]byte(notes[runKeys+"build-environment-variables"]), &s.BuildConfig.EnvironmentVariables)
	t.Scaling.MinInstanceCount, _ = strconv.ParseInt(meta.Annotations[scalingKeys+"minScale"], 10, 64)
	t.Scaling.MaxInstanceCount, _ = strconv.ParseInt(meta.Annotations[scalingKeys+"maxScale"], 10, 64)
	if spec.TimeoutSeconds != 0 {
		t.Timeout = fmt.Sprint(spec.TimeoutSeconds, "s")
	}
	if t.VpcAccess.Connector == "" {
		t.VpcAccess = nil
	}
	for _, from := range spec.Containers {
		container := &run.GoogleCloudRunV2Container{Name: from.Name, Image: from.Image, Command: from.Command, BaseImageUri: baseImages[from.Name]}
		container.Resources = &run.GoogleCloudRunV2ResourceRequirements{
			Limits: cmp.Or(from.Resources, &knative.ResourceRequirements{}).Limits, CpuIdle: meta.Annotations[runKeys+"cpu-throttling"] != "false",
		}
		for _, v := range from.Env {
			variable := &run.GoogleCloudRunV2EnvVar{Name: v.Name, Value: v.Value}
			if ref := cmp.Or(v.ValueFrom, &knative.EnvVarSource{}).SecretKeyRef; ref != nil {
				variable.ValueSource = &run.GoogleCloudRunV2EnvVarSource{SecretKeyRef: &run.GoogleCloudRunV2SecretKeySelector{Secret: ref.Name, Version: ref.Key}}
			}
			container.Env = append(container.Env, variable)
		}
		t.Containers = append(t.Containers, container)
	}
	for _, from := range k.Spec.Traffic {
		target := &trafficTarget{Type: toLatest, Percent: from.Percent, Tag: from.Tag}
		if !from.LatestRevision && from.RevisionName != "" {
			target.Type, target.Revision = toRevision, from.RevisionName
		}
		s.Traffic = append(s.Traffic, target)
	}
	return s
}

// toKnative takes a copy of a service, which it changes.
func toKnative(s *runService, nonce string, at ref) *knative.Service {
	s.BuildConfig, s.Template = cmp.Or(s.BuildConfig, &run.GoogleCloudRunV2BuildConfig{}), cmp.Or(s.Template, &runTemplate{})
	t := s.Template
	t.VpcAccess, t.Scaling = cmp.Or(t.VpcAccess, &run.GoogleCloudRunV2VpcAccess{}), cmp.Or(t.Scaling, &run.GoogleCloudRunV2RevisionScaling{})
	notes := map[string]string{runKeys + "ingress": knativeIngresses[s.Ingress]}
	templateNotes := map[string]string{runKeys + "vpc-access-egress": strings.ToLower(strings.ReplaceAll(t.VpcAccess.Egress, "_", "-"))}
	ofService, ofTemplate := annotated(s)
	for key, field := range ofService {
		notes[key] = *field
	}
	for key, field := range ofTemplate {
		templateNotes[key] = *field
	}
	if s.BuildConfig.FunctionTarget != "" {
		notes[runKeys+"build-enable-automatic-updates"] = fmt.Sprint(s.BuildConfig.EnableAutomaticUpdates)
	}
	if len(s.BuildConfig.EnvironmentVariables) > 0 {
		notes[runKeys+"build-environment-variables"] = string(encode(s.BuildConfig.EnvironmentVariables))
	}
	if s.InvokerIamDisabled {
		notes[runKeys+"invoker-iam-disabled"] = "true"
	}
	templateNotes[scalingKeys+"minScale"], templateNotes[scalingKeys+"maxScale"] = fmt.Sprint(t.Scaling.MinInstanceCount), fmt.Sprint(t.Scaling.MaxInstanceCount)

	timeout, _ := time.ParseDuration(t.Timeout)
	spec := &knative.RevisionSpec{ServiceAccountName: t.ServiceAccount, ContainerConcurrency: t.MaxInstanceRequestConcurrency, TimeoutSeconds: int64(timeout.Seconds())}
	for _, from := range t.Containers {
		container := &knative.Container{Name: from.Name, Image: from.Image, Command: from.Command, Resources: &knative.ResourceRequirements{Limits: from.Resources.Limits}}
		if from.BaseImageUri != "" {
			templateNotes[runKeys+"base-images"] = string(encode(map[string]string{from.Name: from.BaseImageUri}))
		}
		for _, v := range from.Env {
			variable := &knative.EnvVar{Name: v.Name, Value: v.Value}
			if v.ValueSource != nil {
				variable.ValueFrom = &knative.EnvVarSource{SecretKeyRef: &knative.SecretKeySelector{Name: v.ValueSource.SecretKeyRef.Secret, Key: v.ValueSource.SecretKeyRef.Version}}
			}
			container.Env = append(container.Env, variable)
		}
		spec.Containers = append(spec.Containers, container)
	}
	k := &knative.Service{
		ApiVersion: knativeVersion, Kind: "Service", Status: knativeStatus(s),
		Metadata: &knative.ObjectMeta{
			Name: at.ID, Namespace: at.Project, Uid: s.Uid, Generation: s.Generation, ResourceVersion: s.Etag, CreationTimestamp: s.CreateTime,
			Labels: with(s.Labels, map[string]string{"cloud.googleapis.com/location": at.Region}), Annotations: with(s.Annotations, notes),
		},
		Spec: &knative.ServiceSpec{Template: &knative.RevisionTemplate{Spec: spec, Metadata: &knative.ObjectMeta{
			Name: t.Revision, Labels: with(t.Labels, map[string]string{nonceLabel: nonce}), Annotations: with(t.Annotations, templateNotes),
		}}},
	}
	for _, target := range s.Traffic {
		k.Spec.Traffic = append(k.Spec.Traffic, &knative.TrafficTarget{LatestRevision: target.Type == toLatest, RevisionName: target.Revision, Percent: target.Percent, Tag: target.Tag})
	}
	return k
}

// with returns entries and those of more that are not empty.
func with(entries, more map[string]string) map[string]string {
	maps.DeleteFunc(more, func(_, value string) bool { return value == "" })
	maps.Copy(more, entries)
	return more
}

func knativeStatus(s *runService) *knative.ServiceStatus {
	status := &knative.ServiceStatus{ObservedGeneration: s.Generation, Url: s.Uri, Address: &knative.Addressable{Url: s.Uri}}
	ready := knative.GoogleCloudRunV1Condition{Status: "Unknown"}
	if !s.Reconciling {
		outcome := s.TerminalCondition
		ready = knative.GoogleCloudRunV1Condition{Status: "True", Message: outcome.Message, LastTransitionTime: outcome.LastTransitionTime}
		if outcome.State != "CONDITION_SUCCEEDED" {
			ready.Status = "False"
		}
	}
	for _, ready.Type = range []string{"Ready", "ConfigurationsReady", "RoutesReady"} {
		status.Conditions = append(status.Conditions, new(ready))
	}
	if s.LatestCreatedRevision != "" {
		status.LatestCreatedRevisionName = path.Base(s.LatestCreatedRevision)
	}
	if s.LatestReadyRevision != "" {
		status.LatestReadyRevisionName = path.Base(s.LatestReadyRevision)
	}
	for _, t := range s.TrafficStatuses {
		status.Traffic = append(status.Traffic, &knative.TrafficTarget{
			LatestRevision: t.Type == toLatest, RevisionName: cmp.Or(t.Revision, status.LatestReadyRevisionName), Percent: t.Percent, Tag: t.Tag, Url: t.Uri,
		})
	}
	return status
}
