package emulator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

type weights = map[string]float64

var live = new("live")

// withVersions creates the function and publishes versions 1 to n.
func (c *cloud) withVersions(n int) {
	c.create()
	for i := range n {
		c.advance(time.Minute)
		must(c.upload(code(fmt.Sprint(i + 1))))
		c.advance(time.Minute)
		must(c.publish())
	}
}

func (c *cloud) createAlias(name, version string, w weights) (*lambda.CreateAliasOutput, error) {
	return c.CreateAlias(c.t.Context(), &lambda.CreateAliasInput{
		FunctionName: api, Name: &name, FunctionVersion: &version, RoutingConfig: &types.AliasRoutingConfiguration{AdditionalVersionWeights: w},
	})
}

func (c *cloud) moveLive(version string, routing *types.AliasRoutingConfiguration) (*lambda.UpdateAliasOutput, error) {
	return c.UpdateAlias(c.t.Context(), &lambda.UpdateAliasInput{FunctionName: api, Name: live, FunctionVersion: &version, RoutingConfig: routing})
}

func (c *cloud) liveWeights() weights {
	if routing := must(c.GetAlias(c.t.Context(), &lambda.GetAliasInput{FunctionName: api, Name: live})).RoutingConfig; routing != nil {
		return routing.AdditionalVersionWeights
	}
	return nil
}

func (c *cloud) deleteVersion(version string) error {
	return errorOf(c.DeleteFunction(c.t.Context(), &lambda.DeleteFunctionInput{FunctionName: api, Qualifier: &version}))
}

func TestPublishingFollowsUpdatesNotContent(t *testing.T) {
	c := start(t, emulator.Options{})
	created := c.create(func(in *lambda.CreateFunctionInput) { in.Publish = true })
	equal(t, "reply to the creation", []string{*created.FunctionArn, *created.Version}, []string{apiARN, "1"})
	equal(t, "with no update", *must(c.publish()).Version, "1")

	must(c.upload(code("first")))
	_, err := c.PublishVersion(t.Context(), &lambda.PublishVersionInput{FunctionName: api, CodeSha256: new("other")})
	wantError(t, err, badValue, "is different from current CodeSHA256")
	published := must(c.PublishVersion(t.Context(), &lambda.PublishVersionInput{FunctionName: api, Description: new("notes")}))
	equal(t, "after the same code again", *published.FunctionArn, apiARN+":2")
	equal(t, "descriptions", []string{*c.get("api:2").Configuration.Description, *c.get("api").Configuration.Description}, []string{"notes", ""})

	updated := must(c.UpdateFunctionCode(t.Context(), &lambda.UpdateFunctionCodeInput{FunctionName: api, ZipFile: code("x"), Publish: true}))
	equal(t, "published with an update", fmt.Sprint(*updated.Version, updated.State, updated.LastUpdateStatus), fmt.Sprint("3", types.StatePending, ""))

	must(c.DeleteFunction(t.Context(), &lambda.DeleteFunctionInput{FunctionName: api}))
	c.create()
	equal(t, "after recreating the function", *must(c.publish()).Version, "4")
}

func TestVersionsCanBeDeletedWhileTheyArePaged(t *testing.T) {
	c := start(t, emulator.Options{})
	c.withVersions(55)
	first := must(c.ListVersionsByFunction(t.Context(), &lambda.ListVersionsByFunctionInput{FunctionName: api}))
	equal(t, "first page", len(first.Versions), 50)
	equal(t, "first row", *first.Versions[0].FunctionArn, apiARN+":$LATEST")
	equal(t, "state in a list", first.Versions[1].State, "")
	equal(t, "last row", *first.Versions[49].Version, "49")

	must(0, c.deleteVersion("49"))
	rest := must(c.ListVersionsByFunction(t.Context(), &lambda.ListVersionsByFunctionInput{FunctionName: api, Marker: first.NextMarker}))
	equal(t, "second page", fmt.Sprint(*rest.Versions[0].Version, len(rest.Versions), rest.NextMarker == nil), fmt.Sprint("50", 6, true))
}

func TestAVersionThatAnAliasUsesCannotBeDeleted(t *testing.T) {
	c := start(t, emulator.Options{})
	c.withVersions(3)
	must(c.createAlias("live", "1", weights{"2": 0.1}))
	wantError(t, c.deleteVersion("1"), conflict, "following aliases reference it: [live]")
	wantError(t, c.deleteVersion("2"), conflict, "following aliases reference it")
	wantError(t, c.deleteVersion("live"), badValue, "aliases")
	wantError(t, c.deleteVersion("$LATEST"), badValue, "$LATEST")
	wantError(t, c.deleteVersion(""), badSchema, "qualifier")
	must(0, c.deleteVersion("99"))

	must(c.DeleteAlias(t.Context(), &lambda.DeleteAliasInput{FunctionName: api, Name: live}))
	must(0, c.deleteVersion("1"))
	wantError(t, errorOf(c.GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new("api:1")})), notFound, apiARN+":1")
	_, body := fetch(*c.get("api:2").Code.Location)
	equal(t, "code of a version that stayed", body, string(code("2")))
}

func TestAliasesThatLambdaRefuses(t *testing.T) {
	c := start(t, emulator.Options{})
	c.withVersions(3)
	must(c.configure(change{Role: new(role + "2")}))
	must(c.publish())
	must(c.createAlias("2024-01-02", "$LATEST", nil))
	for _, tc := range []struct {
		name, version  string
		weights        weights
		code, fragment string
	}{
		{"2024-01-02", "1", nil, conflict, "already exists"},
		{"123", "1", nil, badSchema, "name"},
		{"v1.2", "1", nil, badSchema, "name"},
		{"live", "9", nil, notFound, ":9"},
		{"live", "2024-01-02", nil, badSchema, "functionVersion"},
		{"live", "1", weights{"2": 0.1, "3": 0.1}, badValue, "greater than 1"},
		{"live", "1", weights{"2": 2}, badSchema, "Weights"},
		{"live", "1", weights{"$LATEST": 0.1}, badSchema, "Weights"},
		{"live", "1", weights{"1": 0.1}, badValue, "already included in routing configuration"},
		{"live", "$LATEST", weights{"1": 0.1}, badValue, "$LATEST"},
		{"live", "1", weights{"4": 0.1}, badValue, "execution roles"},
	} {
		wantError(t, errorOf(c.createAlias(tc.name, tc.version, tc.weights)), tc.code, tc.fragment)
	}
	wantError(t, errorOf(c.moveLive("1", nil)), notFound, "Alias not found")
}

func TestACanaryStaysUntilItIsCleared(t *testing.T) {
	c := start(t, emulator.Options{})
	c.withVersions(3)
	created := must(c.createAlias("live", "1", weights{"2": 0.1}))
	must(c.moveLive("3", nil))
	equal(t, "weights after a move", c.liveWeights(), weights{"2": 0.1})
	must(c.moveLive("3", &types.AliasRoutingConfiguration{}))
	equal(t, "weights once cleared", c.liveWeights(), nil)

	through := c.get("api:live").Configuration
	equal(t, "read through the alias", []string{*through.FunctionArn, *through.Version}, []string{apiARN + ":live", "3"})
	_, err := c.UpdateAlias(t.Context(), &lambda.UpdateAliasInput{FunctionName: api, Name: live, RevisionId: created.RevisionId})
	wantError(t, err, staleWrite, "Revision Id")

	must(c.createAlias("old", "1", nil))
	listed := must(c.ListAliases(t.Context(), &lambda.ListAliasesInput{FunctionName: api, FunctionVersion: new("3")})).Aliases
	equal(t, "aliases of version 3", fmt.Sprint(len(listed), *listed[0].Name), "1live")
}

func TestProvisionedConcurrencyHoldsTrafficUntilTheNewVersionIsWarm(t *testing.T) {
	c := start(t, emulator.Options{Latency: time.Second})
	c.withVersions(2)
	must(c.createAlias("live", "1", nil))
	must(c.PutProvisionedConcurrencyConfig(t.Context(), &lambda.PutProvisionedConcurrencyConfigInput{
		FunctionName: api, Qualifier: live, ProvisionedConcurrentExecutions: new(int32(2)),
	}))
	status := func() string {
		p := must(c.ListProvisionedConcurrencyConfigs(t.Context(), &lambda.ListProvisionedConcurrencyConfigsInput{FunctionName: api})).ProvisionedConcurrencyConfigs[0]
		return *p.FunctionArn + " " + string(p.Status)
	}
	c.advance(time.Second)
	must(c.moveLive("2", nil))
	equal(t, "weights", c.liveWeights(), weights{"1": 1})
	equal(t, "status", status(), apiARN+":live IN_PROGRESS")
	wantError(t, errorOf(c.moveLive("1", nil)), badValue, "already included in routing configuration")

	c.advance(time.Second)
	equal(t, "weights once warm", c.liveWeights(), nil)
	equal(t, "status", status(), apiARN+":live READY")
}

func TestASnapStartVersionIsPendingAndCanFail(t *testing.T) {
	c := start(t, emulator.Options{Latency: time.Second, FailDeploy: func(string) string { return "init threw" }})
	c.create(func(in *lambda.CreateFunctionInput) {
		in.SnapStart = &types.SnapStart{ApplyOn: types.SnapStartApplyOnPublishedVersions}
	})
	c.advance(time.Second)
	must(c.publish())
	wantError(t, errorOf(c.createAlias("live", "1", nil)), conflict, "Pending")
	c.advance(time.Second)
	equal(t, "status", c.status("api:1"), "Failed")
	wantError(t, errorOf(c.createAlias("live", "1", nil)), conflict, "Failed")
}

func TestManagedInstancesServeOnlyWhatWasPublished(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create(func(in *lambda.CreateFunctionInput) {
		in.CapacityProviderConfig = &types.CapacityProviderConfig{
			LambdaManagedInstancesCapacityProviderConfig: &types.LambdaManagedInstancesCapacityProviderConfig{CapacityProviderArn: new(arnPrefix + "capacity-provider:pool")},
		}
	})
	equal(t, "status", c.status("api"), "ActiveNonInvocable Successful")
	dryRun := &lambda.InvokeInput{FunctionName: api, InvocationType: types.InvocationTypeDryRun}
	wantError(t, errorOf(c.Invoke(t.Context(), dryRun)), notFound, "$LATEST.PUBLISHED")

	must(c.PublishVersion(t.Context(), &lambda.PublishVersionInput{FunctionName: api, PublishTo: types.FunctionVersionLatestPublishedLatestPublished}))
	must(c.upload(code("second")))
	must(c.Invoke(t.Context(), dryRun))
	equal(t, "published hash", *c.get("api:$LATEST.PUBLISHED").Configuration.CodeSha256, hashOf(code("first")))
}
