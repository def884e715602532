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
)

// What Google fills in for a setting that is cleared.
const (
	defaultMegabytes        = 256
	defaultTimeout          = time.Minute
	defaultMaxInstancesGen1 = 3000
	defaultMaxInstancesGen2 = 100
	// executionIDVariable is added to every generation 2 function that lacks it.
	executionIDVariable = "LOG_EXECUTION_ID"
)

// comparison is a function's settings with the declared ones applied.
type comparison struct {
	merged      settings
	fields      []field
	differences setting.Diff
}

// compare serves both Observe and Deploy, so that what is shown is what is sent.
func (f *function) compare(s *state) comparison {
	want, google := f.spec.Settings, f.spec.Settings.GCP
	c := &comparison{merged: s.settings}
	have := &c.merged

	apply(c, runtimeField, &have.runtime, want.Runtime, have.runtime) // a function cannot do without
	apply(c, handlerField, &have.handler, want.Handler, f.target.Name)
	apply(c, descriptionField, &have.description, want.Description, "")
	c.applyMemory(want.Memory, s.generation)
	if want.Timeout != nil {
		whole := (*want.Timeout + time.Second - 1).Truncate(time.Second)
		apply(c, timeoutField, &have.timeout, &whole, defaultTimeout)
	}
	c.applyEnv(envField, &have.env, ownedEnv(want.Env, s))
	c.applyEnv(buildEnvField, &have.buildEnv, google.BuildEnv)
	c.applySecrets(google.Secrets, project{id: f.target.Account, number: projectOf(s.build)})
	apply(c, serviceAccountField, &have.serviceAccount, google.ServiceAccount, ifDefaultAccount(have.serviceAccount))
	apply(c, minInstancesField, &have.minInstances, google.MinInstances, 0)
	c.applyIngress(google.Ingress)
	if s.generation == 1 {
		apply(c, maxInstancesField, &have.maxInstances, google.MaxInstances, defaultMaxInstancesGen1)
		return *c
	}
	apply(c, maxInstancesField, &have.maxInstances, google.MaxInstances, defaultMaxInstancesGen2)
	apply(c, concurrencyField, &have.concurrency, google.Concurrency, 1)
	c.applyCPU(google.CPU, s.settings)
	return *c
}

// apply sets a declared value that differs. An empty one also equals filled,
// which is what Google answers once it is cleared.
func apply[T comparable](c *comparison, f field, have, want *T, filled T) {
	var empty T
	if want != nil && *want == empty && *have == filled {
		return
	}
	if setting.Differs(&c.differences, f.key, *have, want) {
		*have = *want
		c.fields = append(c.fields, f)
	}
}

func (c *comparison) note(f field, from, to string) {
	c.differences.Add(f.key, from, to)
	c.fields = append(c.fields, f)
}

func (c *comparison) applyEnv(f field, have *map[string]string, want deployer.Env) {
	if merged, changed := setting.Merge(&c.differences, f.key, *have, want); changed {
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
	want := fmt.Sprintf("%dM", cmp.Or(size.Megabytes, defaultMegabytes))
	if size.Binary && generation == 2 { // generation 1 has one kind of megabyte
		want += "i"
	}
	if quantity(want) != quantity(c.merged.memory) {
		c.note(memoryField, c.merged.memory, want)
		c.merged.memory = want
	}
}

func (c *comparison) applyCPU(want *string, was settings) {
	const precision = 0.001 // Cloud Run counts thousandths
	if want == nil {
		// One that somebody chose stays. Only one that Google derived follows the memory.
		if was.cpu == "" || math.Abs(quantity(was.cpu)-derivedCPU(quantity(was.memory))) < precision {
			return
		}
		want = &was.cpu
	}
	have, goal := quantity(c.merged.cpu), quantity(*want)
	if *want == "" {
		goal = cmp.Or(derivedCPU(quantity(c.merged.memory)), have)
	}
	switch {
	case math.Abs(have-goal) >= precision:
		c.note(cpuField, c.merged.cpu, *want)
		c.merged.cpu = *want
	case slices.Contains(c.fields, memoryField):
		// Google would otherwise derive another value from the new memory.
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
	if goal := cmp.Or(*want, deployer.IngressAll); goal != have {
		c.note(ingressField, string(have), string(goal))
		c.merged.ingress = "ALLOW_" + strings.ToUpper(string(goal))
	}
}
