package lambda

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	rolePattern      = lazy.Regexp(`^arn:aws[a-zA-Z-]*:iam::\d{12}:role/?[\w+=,.@/-]+$`)
	handlerPattern   = lazy.Regexp(`^\S{0,128}$`)
	optionalARN      = lazy.Regexp(`^(arn:aws[a-zA-Z-]*:[a-z0-9.-]+:.*)?$`)
	mountPattern     = lazy.Regexp(`^/mnt/[\w.-]+$`)
	subnetID         = lazy.Regexp(`^subnet-[0-9a-z]*$`)
	securityGroupID  = lazy.Regexp(`^sg-[0-9a-zA-Z]*$`)
	architectureName = lazy.Regexp(`^(x86_64|arm64)$`)
	// anyRuntime includes the retired ones, which a layer may still name.
	anyRuntime   = lazy.Regexp(`^((nodejs|python|java|dotnet(core)?|ruby|go)\d[\w.-]*|nodejs|provided[\w.]*|custom)$`)
	variableName = lazy.Regexp(`^[a-zA-Z]\w+$`)

	// Runtimes go by family, so that next year's works too.
	runtimePattern = lazy.Regexp(`^(nodejs\d+\.x|python3\.\d+|java\d+(\.al2(023)?)?|dotnet\d+|ruby\d\.\d+|provided\.al2(023)?|custom)$`)
	retiredRuntime = lazy.Regexp(`^(nodejs(4\.3|6\.10|8\.10|1[024]\.x)?|python(2\.7|3\.[67])|java8|dotnetcore.+|ruby2.+|go1\.x|provided)$`)
)

func (v *version) check() error {
	s := v.Settings
	return cmp.Or(
		checkPattern("role", s.Role, rolePattern()),
		checkPattern("handler", s.Handler, handlerPattern()),
		checkPattern("deadLetterConfig.targetArn", s.DeadLetterConfig.TargetArn, optionalARN()),
		checkPattern("kMSKeyArn", s.KMSKeyArn, optionalARN()),
		checkDescription(s.Description),
		checkRange("timeout", s.Timeout, 1, 1800),
		checkRange("memorySize", s.MemorySize, 128, 10240),
		checkRange("ephemeralStorage.size", s.EphemeralStorage.Size, 512, 10240),
		checkEnum("architectures", strings.Join(s.Architectures, ", "), "x86_64", "arm64"),
		checkEnum("tracingConfig.mode", s.TracingConfig.Mode, "Active", "PassThrough"),
		checkEnum("snapStart.applyOn", s.SnapStart.ApplyOn, "PublishedVersions", "None"),
		checkEnum("loggingConfig.logFormat", s.LoggingConfig.LogFormat, "JSON", "Text"),
		checkFileSystems(s.FileSystemConfigs),
		s.VpcConfig.check(),
		s.Environment.check(),
		v.checkRuntime(),
		v.checkSize(),
	)
}

func (v *version) checkRuntime() error {
	runtime, handler := v.Settings.Runtime, v.Settings.Handler
	switch {
	case v.Code.ImageURI != "":
		if runtime != "" || handler != "" || len(v.Layers) > 0 {
			return invalid("Please don't provide Handler or Runtime or Layer when the intended function PackageType is Image.")
		}
	case runtime == "" || handler == "":
		return invalid("Runtime and Handler are mandatory parameters for functions created with deployment packages.")
	case retiredRuntime().MatchString(runtime):
		return invalid("The runtime parameter of %s is no longer supported for creating or updating AWS Lambda functions. We recommend you use a supported runtime while creating or updating functions.", runtime)
	case !runtimePattern().MatchString(runtime):
		return invalid("Value %s at 'runtime' failed to satisfy constraint: Member must satisfy enum value set", runtime)
	}
	return nil
}

func checkEnum(field, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return violation(field, value, fmt.Sprint("satisfy enum value set: ", allowed))
	}
	return nil
}

func checkFileSystems(mounts []fileSystem) error {
	if len(mounts) == 0 {
		return nil
	}
	return cmp.Or(
		checkRange("fileSystemConfigs.length", len(mounts), 0, 1),
		checkPattern("fileSystemConfigs.localMountPath", mounts[0].LocalMountPath, mountPattern()),
	)
}

func (v *vpc) check() error {
	if v == nil {
		return nil
	}
	if (len(v.SubnetIDs) == 0) != (len(v.SecurityGroupIDs) == 0) {
		return invalid("SubnetIds and SecurityIds must coexist or be both empty list.")
	}
	if len(v.SubnetIDs) == 0 && *v.Ipv6AllowedForDualStack {
		return invalid("Ipv6AllowedForDualStack cannot be true without subnet ids.")
	}
	return cmp.Or(
		checkEach("vpcConfig.subnetIds", v.SubnetIDs, subnetID()),
		checkEach("vpcConfig.securityGroupIds", v.SecurityGroupIDs, securityGroupID()),
		checkRange("vpcConfig.subnetIds.length", len(v.SubnetIDs), 0, 16),
		checkRange("vpcConfig.securityGroupIds.length", len(v.SecurityGroupIDs), 0, 5),
	)
}

const maxEnvironment = 4096 // bytes, as compact JSON

var reservedVariables = []string{
	"AWS_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_EXECUTION_ENV", "AWS_LAMBDA_RUNTIME_API",
	"AWS_LAMBDA_FUNCTION_NAME", "AWS_LAMBDA_FUNCTION_VERSION", "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
	"AWS_LAMBDA_LOG_GROUP_NAME", "AWS_LAMBDA_LOG_STREAM_NAME", "LAMBDA_TASK_ROOT", "LAMBDA_RUNTIME_DIR",
}

func (e *environment) check() error {
	if e == nil {
		return nil
	}
	const prefix = "Lambda was unable to configure your environment variables because the environment variables you have provided "
	for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
		if slices.Contains(reservedVariables, name) {
			return invalid(prefix+"contains reserved keys that are currently not supported for modification. Reserved keys used in this request: %s", name)
		}
		if err := checkPattern("environment.variables", name, variableName()); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e.Variables); err != nil {
		return err
	}
	// Lambda does echo the values, and clients have to cope with that.
	if measured := bytes.TrimSpace(encoded.Bytes()); len(measured) > maxEnvironment {
		return invalid(prefix+"exceeded the 4KB limit. String measured: %s", measured)
	}
	return nil
}

func checkPattern(field, value string, pattern *regexp.Regexp) error {
	if !pattern.MatchString(value) {
		return violation(field, value, "satisfy regular expression pattern: "+pattern.String())
	}
	return nil
}

func checkEach(field string, values []string, pattern *regexp.Regexp) error {
	for _, value := range values {
		if err := checkPattern(field, value, pattern); err != nil {
			return err
		}
	}
	return nil
}

func checkRange(field string, value, least, most int) error {
	if value < least || value > most {
		return violation(field, fmt.Sprint(value), fmt.Sprintf("have value between %d and %d", least, most))
	}
	return nil
}

func checkDescription(text string) error {
	if utf8.RuneCountInString(text) > 256 {
		return violation("description", text, "have length less than or equal to 256")
	}
	return nil
}
