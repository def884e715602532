package lambda

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

var (
	roleARN         = matching(`arn:(aws[a-zA-Z-]*)?:iam::\d{12}:role/?[a-zA-Z_0-9+=,.@\-_/]+`)
	handlerName     = matching(`[^\s]*`)
	optionalARN     = matching(`(arn:(aws[a-zA-Z-]*)?:[a-z0-9-.]+:.*)|()`)
	mountPath       = matching(`/mnt/[a-zA-Z0-9-_.]+`)
	subnetID        = matching(`subnet-[0-9a-z]*`)
	securityGroupID = matching(`sg-[0-9a-zA-Z]*`)
	variableName    = matching(`[a-zA-Z]([a-zA-Z0-9_])+`)
	architecture    = oneOf("x86_64", "arm64")
	// anyRuntime includes the retired ones, which a layer may still name.
	anyRuntime = rule{"satisfy enum value set", matching(`(nodejs|python|java|dotnet(core)?|ruby|go)\d[\w.-]*|nodejs|provided[\w.]*|custom`).holds}

	// Runtimes go by family, so that next year's works too.
	runtimePattern = lazy.Regexp(`^(nodejs\d+\.x|python3\.\d+|java\d+(\.al2(023)?)?|dotnet\d+|ruby\d\.\d+|provided\.al2(023)?|custom)$`)
	retiredRuntime = lazy.Regexp(`^(nodejs(4\.3|6\.10|8\.10|1[024]\.x)?|python(2\.7|3\.[67])|java8|dotnetcore.+|ruby2.+|go1\.x|provided)$`)
)

func (v *version) check() error {
	s := v.Settings
	return firstFault(
		checkText("role", s.Role, roleARN),
		checkText("handler", s.Handler, atMost(128), handlerName),
		checkText("deadLetterConfig.targetArn", s.DeadLetterConfig.TargetArn, optionalARN),
		checkText("kMSKeyArn", s.KMSKeyArn, optionalARN),
		checkDescription(s.Description),
		checkRange("timeout", s.Timeout, 1, 1800),
		checkRange("memorySize", s.MemorySize, 128, 10240),
		checkRange("ephemeralStorage.size", s.EphemeralStorage.Size, 512, 10240),
		checkCount("architectures", s.Architectures, 1, 1),
		checkEach("architectures", s.Architectures, architecture, present),
		checkText("tracingConfig.mode", s.TracingConfig.Mode, oneOf("Active", "PassThrough")),
		checkText("snapStart.applyOn", s.SnapStart.ApplyOn, oneOf("PublishedVersions", "None")),
		checkText("loggingConfig.logFormat", s.LoggingConfig.LogFormat, oneOf("JSON", "Text")),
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

func checkFileSystems(mounts []fileSystem) error {
	if len(mounts) == 0 {
		return nil
	}
	return firstFault(
		checkRange("fileSystemConfigs.length", len(mounts), 0, 1),
		checkText("fileSystemConfigs.localMountPath", mounts[0].LocalMountPath, mountPath),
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
	return firstFault(
		checkEach("vpcConfig.subnetIds", v.SubnetIDs, atMost(1024), atLeast(0), subnetID),
		checkEach("vpcConfig.securityGroupIds", v.SecurityGroupIDs, atMost(1024), atLeast(0), securityGroupID),
		checkCount("vpcConfig.subnetIds", v.SubnetIDs, 0, 16),
		checkCount("vpcConfig.securityGroupIds", v.SecurityGroupIDs, 0, 5),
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
		if err := checkText("environment.variables", name, variableName); err != nil {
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

func checkDescription(text string) error { return checkText("description", text, atMost(256)) }
