package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
)

// create makes the function, with its record unless the credentials may not tag it.
func (f *function) create(ctx context.Context, d deployer.Deployment) (recordDenied bool, err error) {
	in, err := f.creation()
	if err != nil {
		return false, err
	}
	layer, err := f.ensureLayer(ctx, d)
	if err != nil {
		return false, err
	}
	in.Layers = withLayer(in.Layers, layer)
	in.Tags = recordTags(nil, d.Record)
	maps.Copy(in.Tags, f.mark())

	sha256, err := f.send(ctx, d, d.Artifact.Code, "create "+f.target.Name, func(code *staged) error {
		in.Code = &types.FunctionCode{ZipFile: code.zip, S3Bucket: code.bucket, S3Key: code.key}
		return awaitRole(ctx, d, func() error {
			if len(in.Tags) == 0 {
				in.Tags = nil // Lambda refuses an empty set
			}
			_, err := f.clients.lambda.CreateFunction(ctx, in, code.option)
			// A sandbox cannot do without its mark.
			if refusesTags(err) && f.spec.Sandbox == "" {
				in.Tags, recordDenied = nil, true
				_, err = f.clients.lambda.CreateFunction(ctx, in, code.option)
			}
			return err
		})
	})
	if err != nil {
		return false, err
	}
	d.Progress(deployer.Progress{Stage: "create"})
	return recordDenied, f.awaitUpdate(ctx, "", sha256)
}

// creation returns the settings to create the function with: those declared and,
// for a sandbox, the original's under them.
func (f *function) creation() (*lambda.CreateFunctionInput, error) {
	base := cmp.Or(f.original, &types.FunctionConfiguration{})
	if undecrypted(base) {
		return nil, errors.New("the variables of " + f.owner + " cannot be copied to a sandbox, since Lambda could not decrypt them; get kms:Decrypt on the function's key")
	}
	want, _ := f.changes(base)
	if err := f.checkEnvironment(base, want.Environment); err != nil {
		return nil, err
	}
	in := &lambda.CreateFunctionInput{
		FunctionName:      &f.target.Name,
		Architectures:     []types.Architecture{f.wantedArchitecture(base)},
		Runtime:           cmp.Or(want.Runtime, base.Runtime),
		Handler:           cmp.Or(want.Handler, base.Handler),
		Role:              cmp.Or(want.Role, base.Role, f.defaultRole()),
		Description:       cmp.Or(want.Description, base.Description),
		MemorySize:        cmp.Or(want.MemorySize, base.MemorySize),
		Timeout:           cmp.Or(want.Timeout, base.Timeout),
		EphemeralStorage:  cmp.Or(want.EphemeralStorage, base.EphemeralStorage),
		DeadLetterConfig:  cmp.Or(want.DeadLetterConfig, base.DeadLetterConfig),
		Environment:       want.Environment,
		VpcConfig:         want.VpcConfig,
		TracingConfig:     want.TracingConfig,
		Layers:            want.Layers,
		FileSystemConfigs: want.FileSystemConfigs,
		KMSKeyArn:         base.KMSKeyArn,
		LoggingConfig:     base.LoggingConfig,
		DurableConfig:     base.DurableConfig,
		TenancyConfig:     base.TenancyConfig,
	}
	// Lambda reports the rest in other types than it takes them in.
	if env := variables(base); in.Environment == nil && env != nil {
		in.Environment = &types.Environment{Variables: env}
	}
	if v := base.VpcConfig; in.VpcConfig == nil && v != nil {
		in.VpcConfig = &types.VpcConfig{SubnetIds: v.SubnetIds, SecurityGroupIds: v.SecurityGroupIds, Ipv6AllowedForDualStack: v.Ipv6AllowedForDualStack}
	}
	if in.TracingConfig == nil && base.TracingConfig != nil {
		in.TracingConfig = &types.TracingConfig{Mode: base.TracingConfig.Mode}
	}
	if in.Layers == nil {
		in.Layers = layerARNs(base)
	}
	if in.FileSystemConfigs == nil {
		in.FileSystemConfigs = base.FileSystemConfigs
	}
	if in.Handler == nil && strings.HasPrefix(string(in.Runtime), "provided") {
		in.Handler = new("bootstrap") // required, though a custom runtime need not read it
	}
	return in, f.checkCreate(in)
}

func (f *function) checkCreate(want *lambda.CreateFunctionInput) error {
	var missing []string
	if want.Runtime == "" {
		missing = append(missing, "runtime")
	}
	if want.Handler == nil {
		missing = append(missing, "handler")
	}
	if want.Role == nil {
		missing = append(missing, "role")
	}
	if len(missing) == 0 {
		return nil
	}
	subject := missing[0] + " is"
	if last := len(missing) - 1; last > 0 {
		subject = strings.Join(missing[:last], ", ") + " and " + missing[last] + " are"
	}
	return fmt.Errorf(`%s needed to create %s in %s; add "%s:" to fnwatch.yaml, or create the function first; if it should exist, check its name, region and account`,
		subject, f.target.Name, f.target.Region, strings.Join(missing, `:", "`))
}
