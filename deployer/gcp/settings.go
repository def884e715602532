package gcp

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
)

// settings are the ones that fnwatch can own. Zero values are Google's to fill.
type settings struct {
	runtime, handler, description string
	// memory and cpu are quantities, such as "256Mi" and "0.5".
	memory, cpu                             string
	timeout                                 time.Duration
	env, buildEnv                           map[string]string
	secrets                                 map[string]secret
	serviceAccount                          string
	minInstances, maxInstances, concurrency int64
	ingress                                 string
	connector, egress                       string
	// labels are all of the function's, ours and other tools' too.
	labels map[string]string
}

// field is a setting's key in the config, and its path in each generation's mask.
type field struct{ key, gen1, gen2 string }

var (
	runtimeField        = field{"runtime", "runtime", "buildConfig.runtime"}
	handlerField        = field{"handler", "entryPoint", "buildConfig.entryPoint"}
	descriptionField    = field{"description", "description", "description"}
	memoryField         = field{"memory", "availableMemoryMb", "serviceConfig.availableMemory"}
	cpuField            = field{"cpu", "", "serviceConfig.availableCpu"}
	timeoutField        = field{"timeout", "timeout", "serviceConfig.timeoutSeconds"}
	envField            = field{"env", "environmentVariables", "serviceConfig.environmentVariables"}
	buildEnvField       = field{"build_env", "buildEnvironmentVariables", "buildConfig.environmentVariables"}
	secretsField        = field{"secrets", "secretEnvironmentVariables", "serviceConfig.secretEnvironmentVariables"}
	serviceAccountField = field{"service_account", "serviceAccountEmail", "serviceConfig.serviceAccountEmail"}
	minInstancesField   = field{"min_instances", "minInstances", "serviceConfig.minInstanceCount"}
	maxInstancesField   = field{"max_instances", "maxInstances", "serviceConfig.maxInstanceCount"}
	concurrencyField    = field{"concurrency", "", "serviceConfig.maxInstanceRequestConcurrency"}
	ingressField        = field{"ingress", "ingressSettings", "serviceConfig.ingressSettings"}
	connectorField      = field{"vpc_connector", "vpcConnector", "serviceConfig.vpcConnector"}
	egressField         = field{"vpc_egress", "vpcConnectorEgressSettings", "serviceConfig.vpcConnectorEgressSettings"}

	allFields = []field{
		runtimeField, handlerField, descriptionField, memoryField, cpuField, timeoutField, envField, buildEnvField, secretsField,
		serviceAccountField, minInstancesField, maxInstancesField, concurrencyField, ingressField, connectorField, egressField,
	}
)

// These settings are in no mask: every write has the labels, and access is a policy.
const (
	labelsKey = "labels"
	publicKey = "public"
)

// defaultsOf holds what each generation fills in for a setting that is cleared.
var defaultsOf = map[int]settings{
	1:     {memory: "256M", timeout: time.Minute, maxInstances: 3000},
	2:     {memory: "256M", timeout: time.Minute, maxInstances: 100, concurrency: 1},
	onRun: {memory: "512Mi", timeout: 5 * time.Minute, maxInstances: 100, concurrency: 80},
}

// executionIDVariable is added to every generation 2 function that lacks it.
const executionIDVariable = "LOG_EXECUTION_ID"

// comparison is a function's settings with the declared ones applied.
type comparison struct {
	merged settings
	fields []field
	diff   setting.Diff
}

// compare serves both Observe and Deploy, so that what is shown is what is sent.
func (f *function) compare(s *state) comparison {
	want, google, defaults := f.spec.Settings, f.spec.Settings.GCP, defaultsOf[s.generation]
	c := &comparison{merged: s.settings}
	have := &c.merged

	apply(c, runtimeField, &have.runtime, want.Runtime, have.runtime) // a function cannot do without
	apply(c, handlerField, &have.handler, want.Handler, f.spec.Name)
	apply(c, descriptionField, &have.description, want.Description, "")
	c.applyMemory(want.Memory, s.generation)
	if want.Timeout != nil {
		whole := (*want.Timeout + time.Second - 1).Truncate(time.Second)
		apply(c, timeoutField, &have.timeout, &whole, defaults.timeout)
	}
	c.applyEnv(envField, &have.env, ownedEnv(want.Env, s))
	c.applyEnv(buildEnvField, &have.buildEnv, google.BuildEnv)
	c.applySecrets(google.Secrets, project{id: f.target.Account, number: projectOf(s.build)})
	apply(c, serviceAccountField, &have.serviceAccount, google.ServiceAccount, ifDefaultAccount(have.serviceAccount))
	apply(c, minInstancesField, &have.minInstances, google.MinInstances, 0)
	apply(c, maxInstancesField, &have.maxInstances, google.MaxInstances, defaults.maxInstances)
	c.applyIngress(google.Ingress)
	c.applyConnector(google.VPCConnector, google.VPCEgress, f.location())
	c.applyLabels(google.Labels)
	if f.wantsPublic() {
		c.diff.Declare(publicKey, "true")
	}
	if s.generation == 1 {
		return *c
	}
	c.applyCPU(google.CPU, s)
	if cpu := quantity(have.cpu); cpu > 0 && cpu < 1 {
		defaults.concurrency = 1
	}
	apply(c, concurrencyField, &have.concurrency, google.Concurrency, defaults.concurrency)
	return *c
}

// apply sets a declared value that differs. An empty one also equals filled,
// which is what Google is expected to answer once it is cleared.
func apply[T comparable](c *comparison, f field, have, want *T, filled T) {
	var empty T
	cleared := want != nil && *want == empty
	isDefault := cleared && *have == filled
	if !isDefault && setting.Differs(&c.diff, f.key, *have, want) {
		*have = *want
		c.fields = append(c.fields, f)
	}
	switch {
	case !cleared:
	case slices.Contains([]field{runtimeField, serviceAccountField, maxInstancesField}, f): // Google's choice varies
		c.diff.Declare(f.key, "")
	default:
		c.diff.Declare(f.key, fmt.Sprint(filled))
	}
}

func (c *comparison) note(f field, from, to string) {
	c.diff.Add(f.key, from, to)
	c.fields = append(c.fields, f)
}

func (c *comparison) applyEnv(f field, have *map[string]string, want deployer.Env) {
	if merged, changed := setting.Merge(&c.diff, f.key, *have, want); changed {
		*have = merged
		c.fields = append(c.fields, f)
	}
}

// ownedEnv drops the one removal that Google would undo.
func ownedEnv(want deployer.Env, s *state) deployer.Env {
	if s.generation == 2 && want[executionIDVariable] == nil && s.settings.env[executionIDVariable] == "true" {
		want = maps.Clone(want)
		delete(want, executionIDVariable)
	}
	return want
}

func ifDefaultAccount(email string) string {
	if strings.HasSuffix(email, "@appspot.gserviceaccount.com") || strings.HasSuffix(email, "-compute@developer.gserviceaccount.com") {
		return email
	}
	return ""
}

func (c *comparison) applyMemory(size *deployer.Size, generation int) {
	if size == nil {
		return
	}
	const leastOnRun = 128 // Cloud Run refuses 128M, as it is less than 128Mi
	want := fmt.Sprintf("%dM", size.Megabytes)
	switch {
	case size.Megabytes == 0:
		want = defaultsOf[generation].memory
	case generation == 1: // it has one kind of megabyte
	case size.Binary, size.Megabytes == leastOnRun:
		want += "i"
	}
	if setting.Differs(&c.diff, memoryField.key, showMemory(c.merged.memory), new(showMemory(want))) {
		c.merged.memory, c.fields = want, append(c.fields, memoryField)
	}
}

func (c *comparison) applyCPU(want *string, s *state) {
	const precision = 0.001 // Cloud Run counts thousandths
	have, newMemory := quantity(s.settings.cpu), slices.Contains(c.fields, memoryField)
	if want == nil {
		// One that somebody chose stays. Only one that generation 2 derived follows the memory.
		derived := s.generation == 2 && math.Abs(have-derivedCPU(quantity(s.settings.memory))) < precision
		if newMemory && derived {
			c.merged.cpu = ""
		} else if newMemory && have != 0 {
			c.fields = append(c.fields, cpuField)
		}
		return
	}
	c.diff.Declare(cpuField.key, showCPU(*want))
	goal := quantity(*want)
	if *want == "" {
		goal = defaultCPU(s.generation, quantity(c.merged.memory))
	}
	switch {
	case math.Abs(have-goal) >= precision:
		c.note(cpuField, showCPU(s.settings.cpu), showCPU(*want))
		c.merged.cpu = *want
	case newMemory: // Google would otherwise derive another value from it
		c.fields = append(c.fields, cpuField)
		c.merged.cpu = *want
	}
}

// applyIngress relies on the config's spelling being Google's, less its prefix.
func (c *comparison) applyIngress(want *deployer.Ingress) {
	if want == nil {
		return
	}
	have := cmp.Or(deployer.Ingress(strings.ToLower(strings.TrimPrefix(c.merged.ingress, "ALLOW_"))), deployer.IngressAll)
	if goal := cmp.Or(*want, deployer.IngressAll); setting.Differs(&c.diff, ingressField.key, have, &goal) {
		c.merged.ingress, c.fields = "ALLOW_"+strings.ToUpper(string(goal)), append(c.fields, ingressField)
	}
}

// applyConnector takes a connector's short name for one in the function's own location.
func (c *comparison) applyConnector(want *string, egress *deployer.Egress, location string) {
	own := location + "/connectors/"
	if want != nil {
		have, goal := strings.TrimPrefix(c.merged.connector, own), strings.TrimPrefix(*want, own)
		// Google may answer with a project's number when it was given the ID.
		if have != "" && isNumber(projectOf(have)) && !isNumber(projectOf(goal)) && shortName(have) == shortName(goal) {
			have = goal
		}
		if setting.Differs(&c.diff, connectorField.key, have, &goal) {
			c.merged.connector, c.fields = goal, append(c.fields, connectorField)
			if goal == "" {
				c.merged.egress, c.fields = "", append(c.fields, egressField)
			} else if !strings.Contains(goal, "/") {
				c.merged.connector = own + goal
			}
		}
	}
	if egress == nil || c.merged.connector == "" {
		return
	}
	have := cmp.Or(deployer.Egress(strings.ToLower(c.merged.egress)), deployer.EgressPrivate)
	if goal := cmp.Or(*egress, deployer.EgressPrivate); setting.Differs(&c.diff, egressField.key, have, &goal) {
		c.merged.egress, c.fields = strings.ToUpper(string(goal)), append(c.fields, egressField)
	}
}

// applyLabels owns labels key by key, as env is owned, but they are no secret.
func (c *comparison) applyLabels(want deployer.Env) {
	labels := overlay(c.merged.labels, nil)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		have, had := labels[name]
		key, goal := labelsKey+"."+name, *orZero(want[name])
		if !setting.Differs(&c.diff, key, have, &goal) && had != (want[name] != nil) {
			c.diff.Add(key, "", "") // a label may have an empty value
		}
		if labels[name] = goal; want[name] == nil {
			delete(labels, name)
		}
	}
	c.merged.labels = labels
}
