package google

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

const maxLabels = 64

var (
	functionID = lazy.Regexp(`^[A-Za-z](?:[\w-]{0,61}[A-Za-z0-9])?$`)
	labelKey   = lazy.Regexp(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValue = lazy.Regexp(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
	// Any version passes, so that a new runtime needs no new release of fnwatch.
	runtimeID = lazy.Regexp(`^(?:nodejs|python|go|java|ruby|php|dotnet)\d+$`)

	reservedEnv = []string{"PORT", "K_SERVICE", "K_REVISION", "K_CONFIGURATION"}
	ingresses   = []string{"ALLOW_ALL", "ALLOW_INTERNAL_ONLY", "ALLOW_INTERNAL_AND_GCLB"}
)

// require refuses a request unless ok. Rules chain through cmp.Or.
func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return invalidArgument.errorf(format, args...)
}

func checkID(id string) error {
	return require(functionID().MatchString(id),
		"Invalid function name %q: use up to 63 letters, digits, hyphens and underscores, starting with a letter and ending with a letter or digit", id)
}

func checkRuntime(runtime string) error {
	return require(runtimeID().MatchString(runtime), "Invalid runtime %q", runtime)
}

func checkIngress(ingress string) error {
	return require(slices.Contains(ingresses, ingress), "Invalid ingress settings %q", ingress)
}

func checkInstances(least, most int64) error {
	return require(least >= 0 && most >= 0 && (most == 0 || least <= most),
		"Invalid instance counts: the minimum is %d and the maximum %d", least, most)
}

func checkLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		// Not in the patterns, as counted Unicode classes would slow every start by milliseconds.
		long := max(utf8.RuneCountInString(key), utf8.RuneCountInString(labels[key])) > 63
		if long || !labelKey().MatchString(key) || !labelValue().MatchString(labels[key]) {
			return invalidArgument.errorf(
				"Invalid label %q=%q: keys and values take up to 63 lower-case letters, digits, hyphens and underscores, and a key starts with a letter",
				key, labels[key])
		}
	}
	return require(len(labels) <= maxLabels, "A resource can have at most %d labels", maxLabels)
}

func checkEnv(env map[string]string, alsoReserved ...string) error {
	for _, key := range slices.Sorted(maps.Keys(env)) {
		if key == "" || strings.Contains(key, "=") {
			return invalidArgument.errorf("Invalid environment variable name %q", key)
		}
		if strings.HasPrefix(key, "X_GOOGLE_") || slices.Contains(reservedEnv, key) || slices.Contains(alsoReserved, key) {
			return invalidArgument.errorf("The environment variable name %s is reserved by the system", key)
		}
	}
	return nil
}

func checkSecret(key, secret, version string, env map[string]string) error {
	if _, clash := env[key]; clash {
		return invalidArgument.errorf("Secret environment variable overlaps non secret environment variable: %s", key)
	}
	return require(key != "" && secret != "" && version != "", "A secret environment variable needs a key, a secret and a version")
}

var connectorName = lazy.Regexp(`^(?:projects/[^/]+/locations/[^/]+/connectors/)?[a-z][a-z0-9-]*$`)

func checkConnector(connector, egress string) error {
	if connector == "" {
		return require(egress == "", "An egress setting needs a VPC connector")
	}
	return require(connectorName().MatchString(connector), "Invalid VPC connector %q", connector)
}

// checkMachine holds a container to the pairs of CPU and memory that Cloud Run offers.
func checkMachine(memoryText, cpuText string, concurrency int64) error {
	memory, cpu := quantity(memoryText)/(1<<20), quantity(cpuText)
	var least, most float64 // in MiB
	switch {
	case cpu >= 0.08 && cpu < 0.5:
		least, most = 128, 512
	case cpu >= 0.5 && cpu < 1:
		least, most = 128, 1024
	case cpu == 1, cpu == 2:
		least, most = 128, cpu*4096
	case cpu == 4:
		least, most = 2048, cpu*4096
	case cpu == 6, cpu == 8:
		least, most = 4096, cpu*4096
	}
	return cmp.Or(
		require(memory > 0, "Invalid memory %q: it must be in k, M, G, Mi or Gi", memoryText),
		require(most > 0, "Invalid CPU %q: it must be from 0.08 to 1, or 2, 4, 6 or 8", cpuText),
		require(memory >= least && memory <= most, "For %g CPU, memory must be between %gMi and %gMi inclusive", cpu, least, most),
		require(concurrency > 0 && concurrency <= 1000, "Invalid concurrency: it must be from 1 to 1000"),
		require(concurrency == 1 || cpu >= 1, "Total cpu < 1 is not supported with concurrency > 1"))
}
