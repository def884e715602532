package aws

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"golang.org/x/time/rate"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/emulator"
)

// These tests hold the provider to things that Lambda is documented or reported to do,
// and that an ordinary deploy never meets.

const badValue = "InvalidParameterValueException"

// release deploys spec and publishes the result.
func (r *rig) release(t *testing.T, spec deployer.Spec) *function {
	t.Helper()
	f, seen := r.deploy(t, spec)
	_, err := f.Publish(t.Context(), seen, r.artifact.Digest(), "")
	must(t, err)
	return f
}

func pointLive(t *testing.T, f *function, version string) error {
	t.Helper()
	releases, err := f.Releases(t.Context())
	must(t, err)
	alias, _ := releases.Alias("live")
	return f.SetAlias(t.Context(), releases.Point(alias, releases.History(alias, deployer.History{}), version).Alias)
}

func with(edit func(*deployer.Spec)) deployer.Spec {
	spec := plain
	edit(&spec)
	return spec
}

func TestAVersionThatFailsToWarmFailsTheMoveAndIsNoRollbackTarget(t *testing.T) {
	var failing atomic.Bool
	r := newRig(t, func(o *emulator.Options) {
		o.FailDeploy = func(string) string { return map[bool]string{true: "FUNCTION_ERROR_INIT_FAILURE"}[failing.Load()] }
	})
	f := r.release(t, plain)
	must(t, pointLive(t, f, "1"))
	_, err := f.clients.lambda.PutProvisionedConcurrencyConfig(t.Context(), &lambda.PutProvisionedConcurrencyConfigInput{
		FunctionName: &plain.Name, Qualifier: new("live"), ProvisionedConcurrentExecutions: new(int32(1)),
	})
	must(t, err)
	f = r.release(t, with(func(s *deployer.Spec) { s.Settings.Description = new("second") }))
	failing.Store(true)
	wantError(t, pointLive(t, f, "2"), "FUNCTION_ERROR_INIT_FAILURE")

	releases, err := f.Releases(t.Context())
	must(t, err)
	if !releases.Versions[0].Failed {
		t.Errorf("version 2 is not marked as failed: %+v", releases.Versions[0])
	}
	live, _ := releases.Alias("live")
	move, err := deployer.RollBack(releases, live, releases.History(live, deployer.History{}), "")
	must(t, err)
	must(t, f.SetAlias(t.Context(), move.Alias))
	releases, err = f.Releases(t.Context())
	must(t, err)
	if live, _ = releases.Alias("live"); !slices.Equal(live.Routes, []deployer.Route{{Version: "1", Percent: 100}}) {
		t.Errorf("after the rollback, live = %v", live.Routes)
	}
}

func TestDependenciesThatDoNotFitTwiceMoveInTheOtherOrder(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "node_modules", "big"), 0o755))
	for _, name := range []string{"index.js", "node_modules/big/index.js"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("//"), 0o644))
	}
	b := builder.New(t.TempDir())
	defer b.Close()
	build := func(layered bool) {
		var err error
		r.artifact, err = b.Build(t.Context(), builder.Spec{
			Src: dir, Project: dir, Workspace: dir, DependencyLayer: layered, Platform: builder.Platform{Cloud: builder.AWS, Runtime: "nodejs22.x"},
		})
		must(t, err)
	}
	build(false)
	r.deploy(t, plain)
	for _, step := range []struct {
		layered          bool
		refused, written string
	}{{true, "lambda:UpdateFunctionConfiguration", "/configuration"}, {false, "lambda:UpdateFunctionCode", "/code"}} {
		build(step.layered)
		r.refuse(step.refused, 2, http.StatusBadRequest, badValue, "Function code combined with layers exceeds the maximum allowed size")
		f, base := r.open(t, plain)
		d := r.deployment(base)
		_, err := f.Deploy(t.Context(), d)
		wantError(t, err, "--force")

		r.takeWrites()
		d.Force = true
		seen, err := f.Deploy(t.Context(), d)
		must(t, err)
		writes := r.takeWrites()
		if len(writes) != 3 || !strings.HasSuffix(writes[2], step.written) || (seen.Code.Layer != "") != step.layered || seen.Code.ZipSHA256 == base.Code.ZipSHA256 {
			t.Errorf("layered = %v: %q left %+v", step.layered, writes, seen.Code)
		}
	}
}

func TestAnUploadThatOutlastsItsSignatureGoesThroughTheBucket(t *testing.T) {
	r := newRig(t)
	f, base := r.deploy(t, plain)
	r.refuse("lambda:UpdateFunctionCode", 2, http.StatusForbidden, "InvalidSignatureException", "Signature expired: 20260101T000000Z is now earlier than 20260101T000100Z")
	d := r.deployment(base)
	d.Base.Failure = "so that the same code is sent again"
	f.spec.Bucket = ""
	_, err := f.Deploy(t.Context(), d)
	if wantError(t, err, `"bucket:"`); errors.Is(err, deployer.ErrCredentials) {
		t.Errorf("the credentials are blamed: %v", err)
	}
	f.spec.Bucket = "artifacts"
	_, err = f.Deploy(t.Context(), d)
	must(t, err)
	if archives, err := f.Archives(t.Context()); err != nil || len(archives) != 1 {
		t.Errorf("the bucket holds %v, %v", archives, err)
	}
}

func TestAnUploadTooSlowForItsSignatureIsGivenUpEarly(t *testing.T) {
	for _, tt := range []struct {
		elapsed     time.Duration
		share       float64
		bucket, end bool
	}{
		{10 * time.Second, 0.01, true, false},
		{20 * time.Second, 0.06, true, true},
		{20 * time.Second, 0.07, true, false},
		{4 * time.Minute, 0.1, false, false},
		{6 * time.Minute, 0.9, false, true},
	} {
		if got := hopeless(tt.elapsed, tt.share, tt.bucket); got != tt.end {
			t.Errorf("%+v: %t", tt, got)
		}
	}

	r := newRig(t)
	f, base := r.deploy(t, plain)
	var readings atomic.Int64
	r.now = func() time.Time { return time.Unix(400*readings.Add(1), 0) }
	d := r.deployment(base)
	d.Base.Failure = "so that the same code is sent again"
	f.spec.Bucket = ""
	_, err := f.Deploy(t.Context(), d)
	if wantError(t, err, `"bucket:"`); readings.Load() != 2 {
		t.Errorf("the upload was tried again: the clock was read %d times", readings.Load())
	}
	f.spec.Bucket = "artifacts"
	_, err = f.Deploy(t.Context(), d)
	must(t, err)
	if archives, err := f.Archives(t.Context()); err != nil || len(archives) != 1 {
		t.Errorf("the bucket holds %v, %v", archives, err)
	}
}

func TestConflictsThatPassAreToldFromThoseThatStay(t *testing.T) {
	r := newRig(t)
	f, base := r.deploy(t, plain)
	for message, passes := range map[string]bool{
		"The function is currently in the following state: 'Pending'":             true,
		"The function could not be updated due to a concurrent update operation.": true,
		"Conflict due to concurrent requests on this function.":                   true,
		"The function is currently in the following state: 'Failed'":              false,
	} {
		r.refuse("lambda:PublishVersion", 1, http.StatusConflict, "ResourceConflictException", message)
		if _, err := f.Publish(t.Context(), base, r.artifact.Digest(), ""); errors.Is(err, deployer.ErrChanged) != passes {
			t.Errorf("%s: %v", message, err)
		}
	}
}

func TestThrottlesAreWaitedOutLongerThanFaults(t *testing.T) {
	throttle := &types.TooManyRequestsException{}
	var waited time.Duration
	for attempt := 1; attempt < newRetryer().MaxAttempts(); attempt++ {
		delay, err := backoff(attempt, throttle)
		must(t, err)
		waited += delay
	}
	if _, err := backoff(faultAttempts, errors.New("connection reset")); err == nil || waited < 25*time.Second {
		t.Errorf("a fault ends with %v, and a throttle after %v", err, waited)
	}
	throttle.RetryAfterSeconds = new("7")
	if delay, _ := backoff(1, throttle); delay != 7*time.Second {
		t.Errorf("asked to wait 7 s, it waits %v", delay)
	}

	var rates []rate.Limit
	limit := rate.Inf
	for _, throttled := range []bool{false, true, true, true, true, true, false, false} {
		limit = controlQuota.adjust(limit, throttled)
		rates = append(rates, limit)
	}
	if want := []rate.Limit{rate.Inf, 10, 5, 2.5, 1.25, 1, 2, 3}; !slices.Equal(rates, want) {
		t.Errorf("rates = %v, want %v", rates, want)
	}
}

func TestAnAliasMovesToAnInactiveVersionOnlyOnceItHasWoken(t *testing.T) {
	var idle atomic.Int64
	r := newRig(t, func(o *emulator.Options) {
		o.Now = func() time.Time { return time.Now().Add(time.Duration(idle.Load())) }
	})
	f := r.release(t, with(func(s *deployer.Spec) {
		s.Settings.AWS.VPC = &deployer.VPC{Subnets: []string{"subnet-1"}, SecurityGroups: []string{"sg-1"}}
	}))
	idle.Store(int64(15 * 24 * time.Hour))
	wantError(t, pointLive(t, f, "1"), "version 1 is Inactive")
	if aliases, err := f.aliases(t.Context()); err != nil || len(aliases) > 0 {
		t.Errorf("aliases = %v, %v", aliases, err)
	}
	f.spec.Wake = true
	must(t, pointLive(t, f, "1"))
	if woken, err := f.get(t.Context(), "1"); err != nil || woken.Configuration.State != types.StateActive {
		t.Errorf("version 1 = %+v, %v", woken, err)
	}
}

func TestAReplicatedVersionIsInUse(t *testing.T) {
	r := newRig(t)
	f := r.release(t, plain)
	r.refuse("lambda:DeleteFunction", 1, http.StatusBadRequest, badValue, "Lambda was unable to delete it because it is a replicated function.")
	if err := f.DeleteVersion(t.Context(), "1"); !errors.Is(err, deployer.ErrInUse) {
		t.Errorf("DeleteVersion = %v", err)
	}
}

func TestARoleIsAssumedInTheFunctionsRegionWhenNothingElseNamesOne(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Account>000000000000</Account><Credentials><AccessKeyId>%s</AccessKeyId>
<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
			req.FormValue("Action"), r.server.Secret())
	}))
	defer sts.Close()
	profile := "[profile base]\naws_access_key_id=k\naws_secret_access_key=s\n[profile deploy]\nsource_profile=base\nrole_arn=arn:aws:iam::000000000000:role/deploy\n"
	must(t, os.WriteFile(filepath.Join(dir, "config"), []byte(profile), 0o600))
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": filepath.Join(dir, "config"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
		"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL": r.server.URL(), "AWS_ENDPOINT_URL_STS": sts.URL,
	} {
		t.Setenv(name, value)
	}
	r.Provider = New(Options{Profile: "deploy"})
	r.deploy(t, with(func(s *deployer.Spec) {
		s.Region, s.Settings.AWS.Role = "eu-west-1", new("arn:aws:iam::000000000000:role/api")
	}))
	if _, err := r.Open(t.Context(), plain); !errors.Is(err, deployer.ErrNoRegion) {
		t.Errorf("a function with no region of its own: %v", err)
	}
}

func TestAFunctionLeavesADualStackVPC(t *testing.T) {
	r := newRig(t)
	f, _ := r.deploy(t, plain)
	_, err := f.clients.lambda.UpdateFunctionConfiguration(t.Context(), &lambda.UpdateFunctionConfigurationInput{
		FunctionName: &plain.Name,
		VpcConfig:    &types.VpcConfig{SubnetIds: []string{"subnet-1"}, SecurityGroupIds: []string{"sg-1"}, Ipv6AllowedForDualStack: new(true)},
	})
	must(t, err)
	if _, seen := r.deploy(t, with(func(s *deployer.Spec) { s.Settings.AWS.VPC = &deployer.VPC{} })); len(seen.Differences) > 0 {
		t.Errorf("differences = %v", seen.Differences)
	}
}

func TestADurableFunctionIsCalledWithAQualifier(t *testing.T) {
	r := newRig(t)
	f, _ := r.deploy(t, plain)
	_, err := f.clients.lambda.UpdateFunctionConfiguration(t.Context(), &lambda.UpdateFunctionConfigurationInput{
		FunctionName: &plain.Name, DurableConfig: &types.DurableConfig{ExecutionTimeout: new(int32(60))},
	})
	must(t, err)
	_, err = f.Invoke(t.Context(), "", nil) // f has not seen the change
	wantError(t, err, "unqualified ARN")
	f, _ = r.open(t, plain)
	if reply, err := f.Invoke(t.Context(), "", nil); err != nil || reply.Version != deployer.Latest {
		t.Errorf("Invoke = %+v, %v", reply, err)
	}
}

func TestARefusedKeyNamesItsRights(t *testing.T) {
	r := newRig(t)
	r.refuse("lambda:CreateFunction", 1, http.StatusForbidden, "AccessDeniedException", "Lambda was unable to configure your environment variables because KMS access was denied.")
	f, base := r.open(t, plain)
	_, err := f.Deploy(t.Context(), r.deployment(base))
	wantError(t, err, "kms:CreateGrant")
}

func TestSettingsTooLargeForOneCallGoInTwo(t *testing.T) {
	r := newRig(t)
	r.deploy(t, plain)
	_, seen := r.deploy(t, with(func(s *deployer.Spec) {
		s.Settings.Env = deployer.Env{"LARGE": new(strings.Repeat("x", 4080))}
		s.Settings.Description = new(strings.Repeat("語", maxDescription))
		s.Settings.AWS.Role = new("arn:aws:iam::000000000000:role/" + strings.Repeat("path/", 80) + "api")
	}))
	if len(seen.Differences) > 0 {
		t.Errorf("differences = %v", seen.Differences)
	}
}

func TestAStacksRightsStopAtItsName(t *testing.T) {
	for stack, want := range map[string]string{"shop": "function:shop-*", strings.Repeat("s", 30): "function:" + strings.Repeat("s", 25) + "*"} {
		for _, s := range Policy("", []Need{{Spec: deployer.Spec{Stack: stack, LogicalID: "Api"}}}) {
			for _, resource := range s.Resources {
				if strings.Contains(resource, "function:") && !strings.Contains(resource, want) {
					t.Errorf("%s: %q on %s", stack, s.Actions, resource)
				}
			}
		}
	}
}
