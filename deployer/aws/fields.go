package aws

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
)

// Lambda has several ways to say "not set": absent, empty, or the default. These
// readers give each field one.

func architecture(c *types.FunctionConfiguration) types.Architecture {
	if len(c.Architectures) == 0 {
		return types.ArchitectureX8664
	}
	return c.Architectures[0]
}

func variables(c *types.FunctionConfiguration) map[string]string {
	if c.Environment == nil || len(c.Environment.Variables) == 0 {
		return nil
	}
	return c.Environment.Variables
}

// undecrypted reports whether the variables are unknown, rather than absent.
func undecrypted(c *types.FunctionConfiguration) bool {
	return c.Environment != nil && c.Environment.Error != nil
}

func layerARNs(c *types.FunctionConfiguration) []string {
	var arns []string
	for _, layer := range c.Layers {
		arns = append(arns, aws.ToString(layer.Arn))
	}
	return arns
}

func storage(c *types.FunctionConfiguration) int32 {
	if c.EphemeralStorage == nil {
		return defaultStorage
	}
	return aws.ToInt32(c.EphemeralStorage.Size)
}

func deadLetter(c *types.FunctionConfiguration) string {
	if c.DeadLetterConfig == nil {
		return ""
	}
	return aws.ToString(c.DeadLetterConfig.TargetArn)
}

func tracing(c *types.FunctionConfiguration) deployer.Tracing {
	if c.TracingConfig != nil && c.TracingConfig.Mode == types.TracingModeActive {
		return deployer.TracingActive
	}
	return deployer.TracingPassThrough
}

func vpc(c *types.FunctionConfiguration) deployer.VPC {
	if c.VpcConfig == nil {
		return deployer.VPC{}
	}
	return deployer.VPC{Subnets: c.VpcConfig.SubnetIds, SecurityGroups: c.VpcConfig.SecurityGroupIds}
}

func fileSystem(c *types.FunctionConfiguration) deployer.FileSystem {
	if len(c.FileSystemConfigs) == 0 {
		return deployer.FileSystem{}
	}
	fs := c.FileSystemConfigs[0]
	return deployer.FileSystem{ARN: aws.ToString(fs.Arn), Mount: aws.ToString(fs.LocalMountPath)}
}

func snapStart(c *types.FunctionConfiguration) bool {
	return c.SnapStart != nil && c.SnapStart.ApplyOn == types.SnapStartApplyOnPublishedVersions
}
