package aws

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/setting"
)

// What Lambda gives a function that asks for nothing, and so what clearing means.
const (
	defaultMemory  = 128
	defaultStorage = 512
	defaultTimeout = 3
)

// Lambda's limits, in bytes of compact JSON, on the variables and on one update of settings.
const (
	maxEnvironment = 4096
	maxUpdate      = 5120
)

// fitsOneCall errs on the safe side, as it counts the fields that are not sent too.
func fitsOneCall(update *lambda.UpdateFunctionConfigurationInput) bool {
	body, err := json.Marshal(update)
	return err == nil && len(body) < maxUpdate
}

// changes compares the declared settings with c. The update holds only those that
// differ: Lambda leaves a nil field alone, and clears one that is empty but not nil.
func (f *function) changes(c *types.FunctionConfiguration) (*lambda.UpdateFunctionConfigurationInput, setting.Diff) {
	want, update := f.spec.Settings, &lambda.UpdateFunctionConfigurationInput{}
	var d setting.Diff

	if setting.Differs(&d, "runtime", string(c.Runtime), want.Runtime) {
		update.Runtime = types.Runtime(*want.Runtime)
	}
	if setting.Differs(&d, "handler", aws.ToString(c.Handler), want.Handler) {
		update.Handler = want.Handler
	}
	if setting.Differs(&d, "architecture", string(architecture(c)), want.AWS.Architecture) {
		d.Differences[len(d.Differences)-1].NeedsCode = true
	}
	if setting.Differs(&d, "role", aws.ToString(c.Role), want.AWS.Role) {
		update.Role = want.AWS.Role
	}
	if setting.Differs(&d, "description", aws.ToString(c.Description), want.Description) {
		update.Description = want.Description
	}
	if memory := megabytes(want.Memory, defaultMemory); setting.Differs(&d, "memory", aws.ToInt32(c.MemorySize), memory) {
		update.MemorySize = memory
	}
	if timeout := seconds(want.Timeout); setting.Differs(&d, "timeout", aws.ToInt32(c.Timeout), timeout) {
		update.Timeout = timeout
	}
	if size := megabytes(want.AWS.EphemeralStorage, defaultStorage); setting.Differs(&d, "ephemeral_storage", storage(c), size) {
		update.EphemeralStorage = &types.EphemeralStorage{Size: size}
	}
	if setting.Differs(&d, "dead_letter", deadLetter(c), want.AWS.DeadLetter) {
		update.DeadLetterConfig = &types.DeadLetterConfig{TargetArn: want.AWS.DeadLetter}
	}
	if t := want.AWS.Tracing; t != nil && setting.Differs(&d, "tracing", tracing(c), new(cmp.Or(*t, deployer.TracingPassThrough))) {
		update.TracingConfig = &types.TracingConfig{Mode: types.TracingModePassThrough}
		if *t == deployer.TracingActive {
			update.TracingConfig.Mode = types.TracingModeActive
		}
	}

	if len(want.Env) > 0 && undecrypted(c) {
		d.Declare("env", "")
		d.Add("env", "(cannot be decrypted)", "(as declared)")
	} else if merged, changed := setting.Merge(&d, "env", variables(c), want.Env); changed {
		update.Environment = &types.Environment{Variables: merged}
	}

	// Later layers win, so unlike the sets below, their order counts.
	if _, layers := f.splitLayers(c); want.AWS.Layers != nil && setting.Differs(&d, "layers", strings.Join(layers, ", "), new(strings.Join(*want.AWS.Layers, ", "))) {
		update.Layers = append([]string{}, *want.AWS.Layers...)
	}
	if v := want.AWS.VPC; v != nil && setting.Differs(&d, "vpc", describeVPC(vpc(c)), new(describeVPC(*v))) {
		update.VpcConfig = &types.VpcConfig{SubnetIds: set(v.Subnets), SecurityGroupIds: set(v.SecurityGroups)}
		// IPv6 is undeclared, so it stays. Lambda refuses to leave a VPC while it is on.
		if c.VpcConfig != nil {
			update.VpcConfig.Ipv6AllowedForDualStack = new(len(v.Subnets) > 0 && aws.ToBool(c.VpcConfig.Ipv6AllowedForDualStack))
		}
	}
	if fs := want.AWS.FileSystem; fs != nil && setting.Differs(&d, "file_system", describeMount(fileSystem(c)), new(describeMount(*fs))) {
		update.FileSystemConfigs = []types.FileSystemConfig{}
		if fs.ARN != "" {
			update.FileSystemConfigs = []types.FileSystemConfig{{Arn: &fs.ARN, LocalMountPath: &fs.Mount}}
		}
	}
	return update, d
}

// checkEnvironment refuses what would lose variables, or make Lambda echo them.
func (f *function) checkEnvironment(c *types.FunctionConfiguration, next *types.Environment) error {
	if len(f.spec.Settings.Env) > 0 && undecrypted(c) {
		return fmt.Errorf("env cannot be updated without losing variables, since Lambda could not decrypt the present ones (%s); get kms:Decrypt on the function's key, or take env out of the config",
			aws.ToString(c.Environment.Error.ErrorCode))
	}
	if next == nil {
		return nil
	}
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(next.Variables); err != nil {
		return err
	}
	if size := compact.Len() - len("\n"); size > maxEnvironment {
		return fmt.Errorf("env, with the variables already on the function, comes to %d bytes, and Lambda allows %d; move large values to Secrets Manager or Parameter Store", size, maxEnvironment)
	}
	return nil
}

// sameSnapshot reports whether a and b would make the same version, leaving aside
// the description, which a version has its own of.
func sameSnapshot(a, b *types.FunctionConfiguration) bool {
	return reflect.DeepEqual(snapshotOf(a), snapshotOf(b))
}

type snapshot struct {
	code, handler, role, key, deadLetter, vpc string
	runtime                                   types.Runtime
	architecture                              types.Architecture
	memory, timeout, storage                  int32
	tracing                                   deployer.Tracing
	fileSystem                                deployer.FileSystem
	snapStart                                 bool
	logging                                   *types.LoggingConfig
	layers                                    []string
	env                                       map[string]string
}

func snapshotOf(c *types.FunctionConfiguration) snapshot {
	return snapshot{
		code: aws.ToString(c.CodeSha256), handler: aws.ToString(c.Handler), role: aws.ToString(c.Role),
		key: aws.ToString(c.KMSKeyArn), deadLetter: deadLetter(c), vpc: describeVPC(vpc(c)),
		runtime: c.Runtime, architecture: architecture(c),
		memory: aws.ToInt32(c.MemorySize), timeout: aws.ToInt32(c.Timeout), storage: storage(c),
		tracing: tracing(c), fileSystem: fileSystem(c), snapStart: snapStart(c),
		logging: c.LoggingConfig, layers: layerARNs(c), env: variables(c),
	}
}

func megabytes(size *deployer.Size, cleared int64) *int32 {
	if size == nil {
		return nil
	}
	return new(int32(min(cmp.Or(size.Megabytes, cleared), math.MaxInt32)))
}

func seconds(timeout *time.Duration) *int32 {
	if timeout == nil {
		return nil
	}
	return new(int32(min(cmp.Or(math.Ceil(timeout.Seconds()), defaultTimeout), math.MaxInt32)))
}

// set returns items sorted and without repeats, and never nil.
func set(items []string) []string {
	sorted := append([]string{}, items...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

func describeVPC(v deployer.VPC) string {
	return strings.Join(slices.Concat(set(v.Subnets), set(v.SecurityGroups)), ", ")
}

func describeMount(fs deployer.FileSystem) string {
	if fs.ARN == "" {
		return ""
	}
	return fs.ARN + " at " + fs.Mount
}
