package gcp

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/api/run/v2"
)

// runIngress maps the Functions API's names to Cloud Run's.
var runIngress = map[string]string{
	"ALLOW_ALL":               "INGRESS_TRAFFIC_ALL",
	"ALLOW_INTERNAL_ONLY":     "INGRESS_TRAFFIC_INTERNAL_ONLY",
	"ALLOW_INTERNAL_AND_GCLB": "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER",
}

// readService takes the settings that do not need a build from a service and a template.
func (s *settings) readService(service *runService, t *runTemplate, project string) {
	container, scaling, vpc := mainContainer(t.Containers), orZero(t.Scaling), orZero(t.VpcAccess)
	limits := orZero(container.Resources).Limits
	s.memory, s.cpu = limits["memory"], limits["cpu"]
	s.timeout, _ = time.ParseDuration(t.Timeout) // zero if absent
	s.serviceAccount, s.concurrency = t.ServiceAccount, t.MaxInstanceRequestConcurrency
	s.minInstances, s.maxInstances = scaling.MinInstanceCount, scaling.MaxInstanceCount
	s.connector, s.egress = vpc.Connector, ""
	if vpc.Connector != "" {
		s.egress = vpc.Egress
	}
	s.ingress = service.Ingress
	for ours, theirs := range runIngress {
		if theirs == service.Ingress {
			s.ingress = ours
		}
	}
	s.env, s.secrets = map[string]string{}, map[string]secret{}
	for _, v := range container.Env {
		if ref := orZero(v.ValueSource).SecretKeyRef; ref != nil {
			s.secrets[v.Name] = parseSecret(ref.Secret+":"+ref.Version, project)
		} else {
			s.env[v.Name] = v.Value
		}
	}
}

// readBuild takes the settings that go into the image.
func (s *settings) readBuild(service *runService) {
	build := orZero(service.BuildConfig)
	base := cmp.Or(build.BaseImage, mainContainer(orZero(service.Template).Containers).BaseImageUri)
	s.runtime, s.handler, s.buildEnv = cmp.Or(runtimeOf(base), s.runtime), cmp.Or(build.FunctionTarget, s.handler), build.EnvironmentVariables
}

// runtimeOf returns "nodejs22" for a base image such as ".../google-22/runtimes/nodejs22".
func runtimeOf(baseImage string) string { return shortName(untagged(baseImage)) }

// writeService changes only the fields that c lists, as a template has many that
// fnwatch does not own. It returns the paths that it set outside the template.
func (c change) writeService(service *runService, project string) (mask []string) {
	s, t := c.settings, service.Template
	container := mainContainer(t.Containers)
	if c.sets(descriptionField) {
		service.Description, mask = s.description, append(mask, "description")
	}
	if c.sets(ingressField) {
		service.Ingress, mask = cmp.Or(runIngress[s.ingress], s.ingress), append(mask, "ingress")
	}
	if c.sets(memoryField, cpuField) {
		// Without cpuIdle, setting a limit would keep the CPU allocated, and billed, between requests.
		container.Resources = cmp.Or(container.Resources, &run.GoogleCloudRunV2ResourceRequirements{CpuIdle: true})
		container.Resources.Limits = overlay(container.Resources.Limits, map[string]string{"memory": s.memory, "cpu": s.cpu})
	}
	if c.sets(envField, secretsField) {
		container.Env = s.runEnv(project)
	}
	if c.sets(minInstancesField, maxInstancesField) {
		t.Scaling = orZero(t.Scaling)
		t.Scaling.MinInstanceCount, t.Scaling.MaxInstanceCount = s.minInstances, s.maxInstances
	}
	if c.sets(connectorField, egressField) {
		if s.connector != "" {
			t.VpcAccess = &run.GoogleCloudRunV2VpcAccess{Connector: s.connector, Egress: s.egress}
		} else if orZero(t.VpcAccess).Connector != "" {
			t.VpcAccess = nil
		}
	}
	t.Timeout, t.ServiceAccount, t.MaxInstanceRequestConcurrency = seconds(s.timeout), s.serviceAccount, s.concurrency
	return mask
}

func (s *settings) runEnv(project string) (env []*run.GoogleCloudRunV2EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		env = append(env, &run.GoogleCloudRunV2EnvVar{Name: name, Value: s.env[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		secret := s.secrets[name]
		ref := &run.GoogleCloudRunV2SecretKeySelector{Secret: secret.name, Version: secret.version}
		if secret.project != project {
			ref.Secret = "projects/" + secret.project + "/secrets/" + secret.name
		}
		env = append(env, &run.GoogleCloudRunV2EnvVar{Name: name, ValueSource: &run.GoogleCloudRunV2EnvVarSource{SecretKeyRef: ref}})
	}
	return env
}
