package google

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// fillGen2 applies the server's defaults.
func fillGen2(at ref, fn *v2.Function) {
	fn.Name, fn.Url, fn.Environment = at.function(), "", cmp.Or(fn.Environment, "GEN_2")
	fn.BuildConfig = cmp.Or(fn.BuildConfig, &v2.BuildConfig{})
	fn.ServiceConfig = cmp.Or(fn.ServiceConfig, &v2.ServiceConfig{})

	build := fn.BuildConfig
	build.EntryPoint = cmp.Or(build.EntryPoint, at.ID)
	build.DockerRegistry = cmp.Or(build.DockerRegistry, "ARTIFACT_REGISTRY")
	build.DockerRepository = cmp.Or(build.DockerRepository, at.location()+"/repositories/gcf-artifacts")
	build.ServiceAccount = cmp.Or(build.ServiceAccount, "projects/"+at.Project+"/serviceAccounts/"+at.computeAccount())
	if build.OnDeployUpdatePolicy == nil {
		build.AutomaticUpdatePolicy = &v2.AutomaticUpdatePolicy{}
	}

	config := fn.ServiceConfig
	config.AvailableMemory = cmp.Or(config.AvailableMemory, "256M")
	config.AvailableCpu = cmp.Or(config.AvailableCpu, cpuFor(quantity(config.AvailableMemory)))
	config.TimeoutSeconds = cmp.Or(config.TimeoutSeconds, 60)
	config.MaxInstanceCount = cmp.Or(config.MaxInstanceCount, 100)
	config.MaxInstanceRequestConcurrency = cmp.Or(config.MaxInstanceRequestConcurrency, 1)
	config.IngressSettings = cmp.Or(config.IngressSettings, "ALLOW_ALL")
	config.ServiceAccountEmail = cmp.Or(config.ServiceAccountEmail, at.computeAccount())
	if config.EnvironmentVariables == nil {
		config.EnvironmentVariables = map[string]string{}
	}
	config.EnvironmentVariables["LOG_EXECUTION_ID"] = cmp.Or(config.EnvironmentVariables["LOG_EXECUTION_ID"], "true")
	for _, secret := range config.SecretEnvironmentVariables {
		secret.ProjectId = cmp.Or(secret.ProjectId, fmt.Sprint(at.projectNumber()))
	}

	if t := fn.EventTrigger; t != nil {
		t.TriggerRegion = cmp.Or(t.TriggerRegion, at.Region)
		t.Trigger = fmt.Sprintf("projects/%s/locations/%s/triggers/%s", at.Project, t.TriggerRegion, at.serviceID())
		t.PubsubTopic = cmp.Or(t.PubsubTopic, fmt.Sprintf("projects/%s/topics/eventarc-%s-%s", at.Project, t.TriggerRegion, at.serviceID()))
		t.ServiceAccountEmail = cmp.Or(t.ServiceAccountEmail, at.computeAccount())
		t.RetryPolicy = cmp.Or(t.RetryPolicy, "RETRY_POLICY_DO_NOT_RETRY")
	}
}

var (
	quantityForm = lazy.Regexp(`^(\d+(?:\.\d+)?)(m|k|M|G|Ki|Mi|Gi)?$`)
	units        = map[string]float64{"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}
	topicName    = lazy.Regexp(`^projects/[^/]+/topics/[^/]+$`)
)

// quantity reads a size such as 256M or 1Gi. It is 0 for anything else, 256MB included.
func quantity(text string) float64 {
	parts := quantityForm().FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(parts[1], 64)
	return n * units[parts[2]]
}

// cpuFor is the CPU that comes with an amount of memory.
func cpuFor(memory float64) string {
	for i, cpu := range []string{"0.0833", "0.1666", "0.3333", "0.5833", "1", "2", "2", "4"} {
		if memory <= float64(int64(128<<20)<<i) {
			return cpu
		}
	}
	return "8"
}

func checkGen2(fn *v2.Function) error {
	build, config := fn.BuildConfig, fn.ServiceConfig
	maxTimeout := int64(3600)
	if fn.EventTrigger != nil {
		maxTimeout = 540
	}
	rules := []error{
		require(fn.Environment == "GEN_2", "The v2 API deploys only GEN_2 functions"),
		require(build.Source != nil && build.Source.StorageSource != nil, "buildConfig.source.storageSource is required"),
		checkRuntime(build.Runtime),
		checkLabels(fn.Labels),
		checkEnv(config.EnvironmentVariables),
		checkIngress(config.IngressSettings),
		checkInstances(config.MinInstanceCount, config.MaxInstanceCount),
		checkMachine(config.AvailableMemory, config.AvailableCpu, config.MaxInstanceRequestConcurrency),
		checkConnector(config.VpcConnector, config.VpcConnectorEgressSettings),
		require(config.TimeoutSeconds > 0 && config.TimeoutSeconds <= maxTimeout, "Invalid timeout %d: it must be from 1 to %d seconds", config.TimeoutSeconds, maxTimeout),
	}
	for _, secret := range config.SecretEnvironmentVariables {
		rules = append(rules, checkSecret(secret.Key, secret.Secret, secret.Version, config.EnvironmentVariables))
	}
	if t := fn.EventTrigger; t != nil {
		hasBucket := slices.ContainsFunc(t.EventFilters, func(f *v2.EventFilter) bool { return f.Attribute == "bucket" && f.Value != "" })
		rules = append(rules,
			require(t.EventType != "", "An event trigger needs an eventType"),
			require(topicName().MatchString(t.PubsubTopic), "pubsubTopic must have the form projects/PROJECT/topics/TOPIC"),
			require(hasBucket || !strings.HasPrefix(t.EventType, "google.cloud.storage."), "A Cloud Storage trigger needs an event filter on bucket"))
	}
	return cmp.Or(rules...)
}
