package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// maxLambdaEnv is Lambda's limit on the variables as compact JSON. It is checked
// here because Lambda's own refusal echoes every value.
const maxLambdaEnv = 4096

var envNames = map[builder.Cloud]naming{
	builder.AWS: {lazy.Regexp(`^[A-Za-z]\w+$`), math.MaxInt, `two or more letters, digits and "_", starting with a letter`},
	builder.GCP: {lazy.Regexp(`^[^=:\s\pC]+$`), math.MaxInt, `text without "=", ":" or spaces`},
}

var reservedEnv = map[builder.Cloud][]string{
	builder.AWS: {
		"AWS_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_DEFAULT_REGION", "AWS_EXECUTION_ENV",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "AWS_LAMBDA_FUNCTION_NAME", "AWS_LAMBDA_FUNCTION_VERSION",
		"AWS_LAMBDA_LOG_GROUP_NAME", "AWS_LAMBDA_LOG_STREAM_NAME", "AWS_LAMBDA_RUNTIME_API", "AWS_REGION",
		"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "LAMBDA_RUNTIME_DIR", "LAMBDA_TASK_ROOT",
	},
	builder.GCP: {"K_CONFIGURATION", "K_REVISION", "K_SERVICE", "PORT"},
}

var secretSyntax = lazy.Regexp(`^[\w./-]+:[\w-]+$`)

func (e *entry) checkEnv() {
	e.checkNames("env", e.Env)
	e.checkNames("build_env", e.BuildEnv)
	e.checkNames("secrets", e.Secrets)
	if e.cloud == builder.AWS && len(e.Env) > 0 {
		if taken := encodedSize(e.Env); taken > maxLambdaEnv {
			e.failAt(e.node.Entry("env").Key, fmt.Sprintf("env takes %d bytes, and Lambda allows %d; move large values to a file or a secret store", taken, maxLambdaEnv))
		}
	}
	for _, p := range e.node.Get("secrets").Entries() {
		switch name, secret := p.Key.Text, e.Secrets[p.Key.Text]; {
		case secret == nil:
		case !secretSyntax().MatchString(*secret):
			e.failAt(p.Value, fmt.Sprintf(`secrets %s must be "secret:version", such as db-password:latest`, yamlfile.Quote(name)))
		case e.Env[name] != nil:
			e.failAt(p.Key, fmt.Sprintf("%s is in both env and secrets; keep one", yamlfile.Quote(name)))
		}
	}
}

func (e *entry) checkNames(key string, env deployer.Env) {
	if len(env) == 0 {
		return
	}
	section, names := e.node.Entry(key), envNames[e.cloud]
	written := make(map[string]*yamlfile.Node, len(env))
	for _, p := range section.Value.Entries() {
		written[p.Key.Text] = p.Key
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		at := cmp.Or(written[name], section.Key)
		switch {
		case !names.allows(name):
			// Not quoted: a comma in a flow map turns the rest of a value into a name.
			e.failAt(at, fmt.Sprintf(`a name in %s must be %s; write each as "NAME: value"`, key, names.rule))
		case key == "build_env":
		case slices.Contains(reservedEnv[e.cloud], name), e.cloud == builder.GCP && strings.HasPrefix(name, "X_GOOGLE_"):
			e.failAt(at, fmt.Sprintf("the cloud sets %s itself; remove it from %s", name, key))
		}
	}
}

// encodedSize measures the variables that env sets as Lambda does.
func encodedSize(env deployer.Env) int {
	set := maps.Clone(env)
	maps.DeleteFunc(set, func(_ string, value *string) bool { return value == nil })
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(set) // a map of strings always encodes
	return buf.Len() - len("\n")
}
