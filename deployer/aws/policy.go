package aws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fnwatch/fnwatch/deployer"
)

// Statement is one "Allow" of an IAM policy.
type Statement struct {
	Actions, Resources []string
	Condition          map[string]map[string]string
}

// The rights that go together, each as a list of actions.
const (
	deployRights = "lambda:CreateAlias lambda:DeleteAlias lambda:GetFunction lambda:InvokeFunction lambda:ListAliases " +
		"lambda:ListProvisionedConcurrencyConfigs lambda:ListVersionsByFunction lambda:PublishVersion lambda:UpdateAlias lambda:UpdateFunctionCode"
	ownerRights   = "lambda:CreateFunction lambda:UpdateFunctionConfiguration"
	pruneRights   = "lambda:DeleteFunction"
	recordRights  = "lambda:ListTags lambda:TagResource"
	sandboxRights = "lambda:CreateFunction lambda:DeleteFunction lambda:GetFunction lambda:InvokeFunction lambda:ListAliases lambda:ListTags " +
		"lambda:ListVersionsByFunction lambda:TagResource lambda:UpdateFunctionCode lambda:UpdateFunctionConfiguration"
	findSandboxes  = "lambda:ListFunctions"
	metricRights   = "cloudwatch:GetMetricData"
	alarmRights    = "cloudwatch:DescribeAlarms"
	roleRights     = "iam:PassRole"
	accountRights  = "lambda:ListEventSourceMappings sts:GetCallerIdentity"
	logRights      = "logs:FilterLogEvents"
	findLayers     = "lambda:ListLayerVersions"
	readLayers     = "lambda:GetLayerVersion"
	ownLayerRights = "lambda:DeleteLayerVersion lambda:GetLayerVersion lambda:PublishLayerVersion"
	objectRights   = "s3:DeleteObject s3:GetObject s3:PutObject"
	bucketRights   = "s3:ListBucket"
	stackRights    = "cloudformation:DescribeStackResource"
	networkRights  = "ec2:DescribeSecurityGroups ec2:DescribeSubnets ec2:DescribeVpcs ec2:GetSecurityGroupsForVpc"
	mountRights    = "elasticfilesystem:DescribeMountTargets"
)

// Need is a function as far as its rights depend on it.
type Need struct {
	Spec            deployer.Spec
	DependencyLayer bool
}

// Policy returns the least rights with which every fnwatch command works on those
// functions. An empty account means any.
func Policy(account string, needs []Need) []Statement {
	grants := map[string][]string{accountRights: {"*"}, findLayers: {"*"}}
	grant := func(rights string, resources ...string) { grants[rights] = append(grants[rights], resources...) }
	for _, need := range needs {
		spec, settings := need.Spec, need.Spec.Settings.AWS
		arn := func(service, resource string) string {
			return fmt.Sprintf("arn:*:%s:%s:%s:%s", service, cmp.Or(spec.Region, "*"), cmp.Or(account, "*"), resource)
		}
		name := spec.Name
		if spec.Layer != nil {
			name = sharedLayerTarget(name)
		}
		if spec.Stack != "" {
			name = generatedNames(spec.Stack)
			grant(stackRights, arn("cloudformation", "stack/"+spec.Stack+"/*"))
		}
		if spec.Bucket != "" {
			grant(objectRights, "arn:*:s3:::"+spec.Bucket+"/fnwatch/"+name+"/*")
			grant(bucketRights, "arn:*:s3:::"+spec.Bucket)
		}
		if spec.Layer != nil {
			grant(ownLayerRights, arn("lambda", name), arn("lambda", name+":*"))
			continue
		}
		function := arn("lambda", "function:"+name)
		grant(deployRights, function, function+":*")
		grant(pruneRights, function+":*") // versions only, never the function
		grant(logRights, arn("logs", "log-group:/aws/lambda/"+name+":*"))
		if spec.Record != deployer.RecordNever {
			grant(recordRights, function)
		}
		if canary := spec.Release.Canary; canary != nil {
			grant(metricRights, "*")
			if len(canary.Alarms) > 0 {
				grant(alarmRights, "*") // a composite alarm is shown under no narrower resource
			}
		}
		if spec.CodeOnly {
			continue
		}
		grant(ownerRights, function)
		sandboxes := sandboxPrefix(name) + "*"
		grant(findSandboxes, "*")
		grant(sandboxRights, arn("lambda", "function:"+sandboxes))
		grant(logRights, arn("logs", "log-group:"+defaultLogGroup(sandboxes)))
		if spec.Bucket != "" {
			grant(objectRights, "arn:*:s3:::"+spec.Bucket+"/fnwatch/"+sandboxes)
		}
		if settings.Role != nil {
			grant(roleRights, *settings.Role)
		}
		if need.DependencyLayer {
			layer := arn("lambda", "layer:"+layerName(name))
			grant(ownLayerRights, layer, layer+":*", arn("lambda", "layer:"+layerName(sandboxes)+"*"))
		}
		switch {
		case settings.Layers != nil && len(*settings.Layers) > 0:
			grant(readLayers, *settings.Layers...)
		case settings.Layers == nil && need.DependencyLayer:
			grant(readLayers, "*") // attaching ours names the function's other layers again
		}
		if settings.VPC != nil && len(settings.VPC.Subnets) > 0 {
			grant(networkRights, "*")
		}
		if settings.FileSystem != nil && settings.FileSystem.ARN != "" {
			grant(mountRights, "*")
		}
	}

	var policy []Statement
	for _, rights := range slices.Sorted(maps.Keys(grants)) {
		statement := Statement{Actions: strings.Fields(rights), Resources: set(grants[rights])}
		if rights == roleRights {
			statement.Condition = map[string]map[string]string{"StringEquals": {"iam:PassedToService": "lambda.amazonaws.com"}}
		}
		policy = append(policy, statement)
	}
	return policy
}

// generatedNames matches the names that CloudFormation gives a stack's functions. It
// starts them with the stack's name, which it may cut to 25 characters.
func generatedNames(stack string) string { return fmt.Sprintf("%.25s*", stack+"-") }
