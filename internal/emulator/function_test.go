package emulator_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

type change = lambda.UpdateFunctionConfigurationInput

func (c *cloud) status(name string) string {
	f := c.get(name).Configuration
	return strings.TrimSpace(fmt.Sprint(f.State, " ", f.LastUpdateStatus))
}

func TestWritesConflictWhileAFunctionIsBusy(t *testing.T) {
	c := start(t, emulator.Options{Latency: time.Second})
	c.create()
	equal(t, "status", c.status("api"), "Pending")
	wantError(t, errorOf(c.upload(code("second"))), conflict, "Pending")
	wantError(t, errorOf(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: api})), conflict, "Pending")
	wantError(t, errorOf(c.tryCreate()), conflict, "already exist")
	c.advance(time.Second)

	must(c.upload(code("second")))
	equal(t, "status", c.status("api"), "Active InProgress")
	equal(t, "hash during the update", *c.get("api").Configuration.CodeSha256, hashOf(code("second")))
	for _, err := range []error{
		errorOf(c.upload(code("third"))),
		errorOf(c.configure(change{})),
		errorOf(c.publish()),
		errorOf(c.TagResource(t.Context(), &lambda.TagResourceInput{Resource: new(apiARN), Tags: map[string]string{"team": "shop"}})),
	} {
		wantError(t, err, conflict, "update is in progress")
	}
	c.advance(time.Second)
	equal(t, "status", c.status("api"), "Active Successful")
}

func TestTheRevisionInAnUpdatesReplyIsStaleOnceItEnds(t *testing.T) {
	c := start(t, emulator.Options{})
	created := c.create()
	equal(t, "state in the reply", created.State, types.StatePending)
	wantError(t, errorOf(c.configure(change{RevisionId: created.RevisionId})), staleWrite, "Revision Id")

	updated := must(c.configure(change{RevisionId: c.get("api").Configuration.RevisionId}))
	equal(t, "status in the reply", updated.LastUpdateStatus, types.LastUpdateStatusInProgress)
	_, err := c.UpdateFunctionCode(t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: api, ZipFile: code("x"), RevisionId: updated.RevisionId})
	wantError(t, err, staleWrite, "Revision Id")
}

func TestAnAcceptedUpdateCanFailLate(t *testing.T) {
	reasons := make(chan string, 2)
	reasons <- "out of addresses"
	reasons <- ""
	c := start(t, emulator.Options{FailDeploy: func(string) string { return <-reasons }})
	c.create()
	must(c.upload(code("second")))
	equal(t, "status", c.status("api"), "Active Failed")
	equal(t, "reason", *c.get("api").Configuration.LastUpdateStatusReason, "out of addresses")
	wantError(t, errorOf(c.publish()), conflict, "last update failed")

	must(c.upload(code("second")))
	equal(t, "status", c.status("api"), "Active Successful")
}

func TestSettingsAreKeptWhenOmittedAndClearedWhenEmpty(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	settings := func() string {
		f := c.get("api").Configuration
		return string(must(json.Marshal([]any{
			f.Timeout, f.MemorySize, f.Architectures, f.TracingConfig, f.EphemeralStorage, f.LoggingConfig.LogGroup,
			f.Environment, f.VpcConfig, f.DeadLetterConfig, f.FileSystemConfigs,
		})))
	}
	const defaults = `[3,128,["x86_64"],{"Mode":"PassThrough"},{"Size":512},"/aws/lambda/api",`
	equal(t, "defaults", settings(), defaults+`null,null,null,null]`)

	must(c.configure(change{
		Environment:       &types.Environment{Variables: map[string]string{"TABLE": "orders"}},
		VpcConfig:         &types.VpcConfig{SubnetIds: []string{"subnet-2", "subnet-1"}, SecurityGroupIds: []string{"sg-1"}},
		DeadLetterConfig:  &types.DeadLetterConfig{TargetArn: new("arn:aws:sqs:eu-west-1:000000000000:dead")},
		FileSystemConfigs: []types.FileSystemConfig{{Arn: new("arn:aws:elasticfilesystem:x"), LocalMountPath: new("/mnt/data")}},
		LoggingConfig:     &types.LoggingConfig{LogGroup: new("shared")},
	}))
	full := settings()
	contains(t, "settings", full, "orders", `["subnet-1","subnet-2"]`, ":dead", "/mnt/data", "shared")
	must(c.configure(change{Environment: &types.Environment{}}))
	equal(t, "after an update that omits them", settings(), full)

	must(c.configure(change{
		Environment:       &types.Environment{Variables: map[string]string{}},
		VpcConfig:         &types.VpcConfig{SubnetIds: []string{}, SecurityGroupIds: []string{}},
		DeadLetterConfig:  &types.DeadLetterConfig{TargetArn: new("")},
		FileSystemConfigs: []types.FileSystemConfig{},
		LoggingConfig:     &types.LoggingConfig{LogFormat: types.LogFormatJson},
	}))
	equal(t, "cleared", settings(), defaults+
		`{"Error":null,"Variables":{}},{"Ipv6AllowedForDualStack":false,"SecurityGroupIds":[],"SubnetIds":[],"VpcId":""},null,null]`)
}

func TestSettingsThatLambdaRefusesChangeNothing(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	env := func(name, value string) change {
		return change{Environment: &types.Environment{Variables: map[string]string{name: value}}}
	}
	fits := strings.Repeat("<", 4096-len(`{"KEY":""}`))
	must(c.configure(env("KEY", fits)))
	revision := *c.get("api").Configuration.RevisionId

	for _, tc := range []struct {
		change         change
		code, fragment string
	}{
		{env("KEY", fits+"!"), badValue, `String measured: {"KEY":"<<<`},
		{env("AWS_REGION", "x"), badValue, "reserved keys"},
		{env("A", "x"), badSchema, "environment.variables"},
		{change{Timeout: new(int32(1801))}, badSchema, "timeout"},
		{change{MemorySize: new(int32(127))}, badSchema, "memorySize"},
		{change{Role: new("api")}, badSchema, "role"},
		{change{Handler: new("index handler")}, badSchema, "handler"},
		{change{Description: new(strings.Repeat("é", 257))}, badSchema, "description"},
		{change{Runtime: "go1.x"}, badValue, "no longer supported"},
		{change{Runtime: "node22"}, badValue, "runtime"},
		{change{VpcConfig: &types.VpcConfig{SubnetIds: []string{"subnet-1"}}}, badValue, "coexist"},
	} {
		wantError(t, errorOf(c.configure(tc.change)), tc.code, tc.fragment)
	}
	equal(t, "revision", *c.get("api").Configuration.RevisionId, revision)
}

// declaring returns a small zip whose one entry claims to be of that size.
func declaring(size uint64) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	must(w.CreateRaw(&zip.FileHeader{Name: "big", Method: zip.Deflate, UncompressedSize64: size}))
	must(0, w.Close())
	return out.Bytes()
}

func TestPackagesThatLambdaRefuses(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	wantError(t, errorOf(c.upload([]byte("text"))), badValue, "Could not unzip")
	wantError(t, errorOf(c.upload(files{}.zip())), badValue, "non-empty zip")
	wantError(t, errorOf(c.upload(declaring(250<<20))), badValue, "Unzipped size")
	wantError(t, errorOf(c.upload(make([]byte, 50<<20))), "RequestEntityTooLargeException", "smaller than")

	must(c.upload(declaring(200 << 20)))
	layer := c.publishLayer("deps", declaring(50<<20))
	wantError(t, errorOf(c.configure(change{Layers: []string{*layer.LayerVersionArn}})), badValue, "combined with layers")
}

func TestAnImageFunctionTakesNoZip(t *testing.T) {
	c := start(t, emulator.Options{})
	created := c.create(func(in *lambda.CreateFunctionInput) {
		in.PackageType, in.Runtime, in.Handler = types.PackageTypeImage, "", nil
		in.Code = &types.FunctionCode{ImageUri: new("registry.example/api@sha256:abc123")}
	})
	equal(t, "hash", *created.CodeSha256, "abc123")
	equal(t, "package type", c.get("api").Configuration.PackageType, types.PackageTypeImage)
	wantError(t, errorOf(c.upload(code("x"))), badValue, "ImageUri")
}

func TestFunctionsArePagedAndBelongToTheirRegion(t *testing.T) {
	c := start(t, emulator.Options{})
	for i := range 60 {
		c.create(func(in *lambda.CreateFunctionInput) { in.FunctionName = new(fmt.Sprint("f", i)) })
	}
	var sizes []int
	for pages := lambda.NewListFunctionsPaginator(c, &lambda.ListFunctionsInput{MaxItems: new(int32(1000))}); pages.HasMorePages(); {
		sizes = append(sizes, len(must(pages.NextPage(t.Context())).Functions))
	}
	equal(t, "pages", sizes, []int{50, 10})
	equal(t, "functions in the account", must(c.GetAccountSettings(t.Context(), nil)).AccountUsage.FunctionCount, 60)

	_, err := c.GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new("f1")}, func(o *lambda.Options) { o.Region = "us-west-2" })
	wantError(t, err, notFound, "us-west-2")
}

func TestTagsPermissionsAndEventSourcesOutlastAnUpdate(t *testing.T) {
	c := start(t, emulator.Options{})
	ctx := t.Context()
	c.create(func(in *lambda.CreateFunctionInput) { in.Tags = map[string]string{"team": "shop", "old": "x"} })
	must(c.UntagResource(ctx, &lambda.UntagResourceInput{Resource: new(apiARN), TagKeys: []string{"old"}}))
	must(c.AddPermission(ctx, &lambda.AddPermissionInput{FunctionName: api, StatementId: new("uploads"), Action: new("lambda:InvokeFunction"), Principal: new("s3.amazonaws.com")}))
	mapping := must(c.CreateEventSourceMapping(ctx, &lambda.CreateEventSourceMappingInput{FunctionName: api, EventSourceArn: new("arn:aws:sqs:eu-west-1:000000000000:orders")}))
	must(c.upload(code("second")))

	equal(t, "tags", must(c.ListTags(ctx, &lambda.ListTagsInput{Resource: new(apiARN)})).Tags, map[string]string{"team": "shop"})
	contains(t, "policy", *must(c.GetPolicy(ctx, &lambda.GetPolicyInput{FunctionName: api})).Policy, `"Sid":"uploads"`, `"Service":"s3.amazonaws.com"`)
	listed := must(c.ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{FunctionName: api})).EventSourceMappings
	equal(t, "event source", *listed[0].UUID, *mapping.UUID)

	must(c.RemovePermission(ctx, &lambda.RemovePermissionInput{FunctionName: api, StatementId: new("uploads")}))
	wantError(t, errorOf(c.GetPolicy(ctx, &lambda.GetPolicyInput{FunctionName: api})), notFound, "")
	must(c.DeleteEventSourceMapping(ctx, &lambda.DeleteEventSourceMappingInput{UUID: mapping.UUID}))
	wantError(t, errorOf(c.GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: mapping.UUID})), notFound, "")
}

func TestLayersKeepTheirOrderAndTheirNumbers(t *testing.T) {
	c := start(t, emulator.Options{})
	ctx := t.Context()
	c.create()
	const public = "arn:aws:lambda:eu-west-1:111111111111:layer:tools:7"
	first, second := *c.publishLayer("deps", code("a")).LayerVersionArn, *c.publishLayer("deps", code("a")).LayerVersionArn
	listed := must(c.ListLayerVersions(ctx, &lambda.ListLayerVersionsInput{LayerName: new("deps"), MaxItems: new(int32(1))}))
	equal(t, "newest", *listed.LayerVersions[0].LayerVersionArn, second)
	listed = must(c.ListLayerVersions(ctx, &lambda.ListLayerVersionsInput{LayerName: new("deps"), Marker: listed.NextMarker}))
	equal(t, "next page", *listed.LayerVersions[0].LayerVersionArn, first)

	content := must(c.GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &first})).Content
	_, body := fetch(*content.Location)
	equal(t, "hash of the download", hashOf([]byte(body)), *content.CodeSha256)

	wantError(t, errorOf(c.configure(change{Layers: []string{first, second}})), badValue, "same layer")
	wantError(t, errorOf(c.configure(change{Layers: []string{arnPrefix + "layer:deps"}})), badSchema, "layers")
	wantError(t, errorOf(c.configure(change{Layers: []string{strings.Replace(first, "eu-west-1", "us-east-1", 1)}})), badValue, "same region")
	must(c.configure(change{Layers: []string{public, second}}))

	must(c.DeleteLayerVersion(ctx, &lambda.DeleteLayerVersionInput{LayerName: new("deps"), VersionNumber: new(int64(2))}))
	attached := c.get("api").Configuration.Layers
	equal(t, "layers", []string{*attached[0].Arn, *attached[1].Arn}, []string{public, second})
	wantError(t, errorOf(c.configure(change{Layers: []string{second}})), badValue, "does not exist")
	equal(t, "number after a deletion", c.publishLayer("deps", code("b")).Version, 3)
	equal(t, "layers once cleared", len(must(c.configure(change{Layers: []string{}})).Layers), 0)
}
