package aws

import (
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/fnwatch/fnwatch/deployer"
)

// push deploys and publishes whatever the plan calls for.
func (r *rig) push(t *rapid.T, spec deployer.Spec) *function {
	opened, err := r.Open(t.Context(), spec)
	must(t, err)
	f := opened.(*function)
	seen, err := f.Observe(t.Context())
	must(t, err)
	content := deployer.ContentOf(r.artifact)
	steps, err := deployer.Plan(deployer.Want{Content: content}, deployer.State{Observed: seen, Deployed: content}, deployer.Memory{})
	must(t, err)
	if steps.Deploys() {
		seen, err = f.Deploy(t.Context(), deployer.Deployment{Base: seen, Artifact: r.artifact, Code: steps.Code, Settings: len(steps.Settings) > 0, Progress: func(deployer.Progress) {}})
		must(t, err)
	}
	releases, err := f.Releases(t.Context())
	must(t, err)
	if releases.Current == "" {
		_, err = f.Publish(t.Context(), seen, content.Digest(), "")
		must(t, err)
	}
	return f
}

// maybe leaves a setting undeclared, or draws one of values. The first of each list
// below is the cleared value or the server's default.
func maybe[T any](t *rapid.T, name string, values ...T) *T {
	return rapid.Ptr(rapid.SampledFrom(values), true).Draw(t, name)
}

func drawSettings(t *rapid.T) deployer.Settings {
	network := deployer.VPC{Subnets: []string{"subnet-1", "subnet-2", "subnet-3"}, SecurityGroups: []string{"sg-1", "sg-2"}}
	s := deployer.Settings{
		Runtime:     new(rapid.SampledFrom([]string{"nodejs22.x", "python3.12"}).Draw(t, "runtime")),
		Handler:     new("index.handler"),
		Description: maybe(t, "description", "", "Orders - API"),
		Memory:      maybe(t, "memory", deployer.Size{}, deployer.Size{Megabytes: 128}, deployer.Size{Megabytes: 1024, Binary: true}),
		Timeout:     maybe(t, "timeout", 0, 3*time.Second, time.Minute),
		Env:         rapid.MapOf(rapid.SampledFrom([]string{"ONE", "TWO"}), rapid.Ptr(rapid.SampledFrom([]string{"", "x", "<&>"}), true)).Draw(t, "env"),
		AWS: deployer.AWSSettings{
			Architecture:     maybe(t, "architecture", "x86_64", "arm64"),
			Layers:           maybe(t, "layers", []string{}),
			VPC:              maybe(t, "vpc", deployer.VPC{}, network),
			DeadLetter:       maybe(t, "dead letter", "", "arn:aws:sqs:us-east-1:000000000000:dead"),
			Tracing:          maybe(t, "tracing", "", deployer.TracingPassThrough, deployer.TracingActive),
			EphemeralStorage: maybe(t, "storage", deployer.Size{}, deployer.Size{Megabytes: 512}, deployer.Size{Megabytes: 2048}),
		},
	}
	// Lambda mounts a file system only inside a VPC.
	if vpc := s.AWS.VPC; vpc != nil && len(vpc.Subnets) == 0 {
		s.AWS.FileSystem = &deployer.FileSystem{}
	} else if vpc != nil {
		s.AWS.FileSystem = maybe(t, "file system", deployer.FileSystem{},
			deployer.FileSystem{ARN: "arn:aws:elasticfilesystem:us-east-1:000000000000:access-point/fsap-0123456789abcdef0", Mount: "/mnt/data"})
	}
	return s
}

func TestAfterOnePushOfAnySettingsTheNextWritesNothing(t *testing.T) {
	r, functions := newRig(t), 0
	rapid.Check(t, func(t *rapid.T) {
		functions++
		for range 2 { // a creation, and then an update
			spec := deployer.Spec{Name: fmt.Sprint("f", functions), Settings: drawSettings(t)}
			r.push(t, spec)
			r.takeWrites()
			if vpc := spec.Settings.AWS.VPC; vpc != nil {
				vpc.Subnets = rapid.Permutation(vpc.Subnets).Draw(t, "subnets")
				vpc.SecurityGroups = rapid.Permutation(vpc.SecurityGroups).Draw(t, "groups")
			}
			r.push(t, spec)
			if writes := r.takeWrites(); len(writes) > 0 {
				t.Fatalf("the second push made %q", writes)
			}
		}
	})
}

func TestNoInputDeletesAFunction(t *testing.T) {
	r := newRig(t)
	numeric := regexp.MustCompile(`^DELETE /2015-03-31/functions/api\?Qualifier=[1-9][0-9]*$`)
	tricky := []string{"", " ", "0", "-1", "+1", "01", "1 ", "1\n", "1&x=", "1e3", "१", "$LATEST", latestPublished, "live"}
	rapid.Check(t, func(t *rapid.T) {
		f := r.push(t, deployer.Spec{Name: "api", Settings: deployer.Settings{Runtime: new("nodejs22.x"), Handler: new("index.handler")}})
		r.takeWrites()
		for _, id := range append(tricky, rapid.String().Draw(t, "text"), rapid.StringMatching(`[0-9]{0,3}`).Draw(t, "digits")) {
			err := f.DeleteVersion(t.Context(), id)
			writes := r.takeWrites()
			if (err == nil && len(writes) != 1) || (len(writes) > 0 && !numeric.MatchString(writes[0])) {
				t.Fatalf("DeleteVersion(%q) sent %q: %v", id, writes, err)
			}
		}
	})
}

func TestControlCallsShareOneBudgetInsideLambdasQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		start, calls := time.Now(), 0
		for time.Since(start) < time.Second {
			q, _ := quotaOf([]string{"ListAliases", "UpdateFunctionCode", "PublishVersion"}[calls%3])
			must(t, l.limiter(limitKey{"eu-west-1", q}, isLoopback("")).Wait(t.Context()))
			calls++
		}
		if calls < 10 || calls > 15 {
			t.Errorf("%d calls in a second, want just up to 15", calls)
		}
	})
}
