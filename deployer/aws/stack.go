package aws

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// stackNameLife spares each save a call, while dev still follows a stack that
// replaces its function.
const stackNameLife = time.Minute

// stackNames remembers the names that CloudFormation generated.
type stackNames struct {
	mu    sync.Mutex
	names map[stackResource]stackName
}

type stackResource struct{ region, stack, logicalID string }

type stackName struct {
	name string
	read time.Time
}

// resolve asks one question at a time, which suits CloudFormation's low quota.
func (s *stackNames) resolve(ctx context.Context, f *function) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := stackResource{f.target.Region, f.spec.Stack, f.spec.LogicalID}
	if known, ok := s.names[key]; ok && time.Since(known.read) < stackNameLife {
		return known.name, nil
	}
	out, err := f.clients.stacks().DescribeStackResource(ctx, &cloudformation.DescribeStackResourceInput{StackName: &key.stack, LogicalResourceId: &key.logicalID})
	if err != nil {
		return "", f.explain(ctx, fmt.Sprintf("find %s in the stack %s in %s", key.logicalID, key.stack, key.region), err)
	}
	resource := out.StackResourceDetail
	if resource == nil || aws.ToString(resource.ResourceType) != "AWS::Lambda::Function" || aws.ToString(resource.PhysicalResourceId) == "" {
		return "", fmt.Errorf("%s in the stack %s is not a deployed Lambda function; check logical_id, or deploy the stack first", key.logicalID, key.stack)
	}
	if s.names == nil {
		s.names = map[stackResource]stackName{}
	}
	s.names[key] = stackName{*resource.PhysicalResourceId, time.Now()}
	return *resource.PhysicalResourceId, nil
}
