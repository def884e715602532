package emulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

// TestRepliesAreThoseThatLambdaIsKnownToGive sends each request in turn to a function that has
// version 1 and the alias live, and looks for a status and some text in the reply.
func TestRepliesAreThoseThatLambdaIsKnownToGive(t *testing.T) {
	c := start(t, emulator.Options{})
	c.withVersions(1)
	must(c.createAlias("live", "1", nil))
	for _, name := range []string{"tools", "tools", "fonts"} {
		c.publishLayer(name, code("layer"))
	}
	const (
		functions   = "/2015-03-31/functions/"
		provisioned = "/2019-09-30/functions/api/provisioned-concurrency?Qualifier="
		mappings    = "/2015-03-31/event-source-mappings"
		kafka       = `{"FunctionName": "api", "Topics": ["orders"], "SelfManagedEventSource": {"Endpoints": {"KAFKA_BOOTSTRAP_SERVERS": ["broker:9092"]}}`
		one         = `{"ProvisionedConcurrentExecutions": 1}`
	)
	permit := func(id, principal, more string) string {
		return fmt.Sprintf(`{"StatementId": %q, "Action": "lambda:InvokeFunction", "Principal": %q %s}`, id, principal, more)
	}
	long := strings.Repeat("n", 65)
	for _, tt := range []struct {
		request, body string
		status        int
		text          string
	}{
		{"GET " + functions + "api", "", 200, `"RuntimeVersionArn":"arn:aws:lambda:eu-west-1::runtime:`},
		{"GET " + functions + long, "", 404, "function:" + long},
		{"GET " + functions + "gone?Qualifier=7", "", 404, "function:gone:7"},
		{"GET " + functions + "gone?Qualifier=no!", "", 400, badSchema},
		{"GET " + functions + "gone:1?Qualifier=2", "", 400, "derived qualifier"},
		{"GET " + functions + "arn:aws:lambda:us-east-2:000000000000:function:api", "", 404, "not reachable in this region"},
		{"GET " + functions + "arn:aws:lambda:no-region:000000000000:function:api", "", 400, badSchema},
		{"GET " + functions + "111111111111:function:api", "", 403, "AccessDenied"},
		{"DELETE " + functions + "gone?Qualifier=live", "", 400, "Deletion of aliases"},
		{"DELETE " + functions + "gone:$LATEST", "", 400, "cannot be deleted"},
		{"GET " + functions + "a!?Qualifier=" + long + long, "", 400, "2 validation errors detected"},
		{"POST " + functions + "gone/invocations", "", 404, "function:gone:$LATEST"},
		{"POST " + functions + "gone/aliases", `{"Name": "a", "FunctionVersion": "3"}`, 404, "function:gone:3"},
		{"PUT " + functions + "api/aliases/live", `{"RoutingConfig": {"AdditionalVersionWeights": {"4": 3}}}`, 400, "'{4=3.0}'"},
		{"POST /2015-03-31/functions", `{"FunctionName": "box", "PackageType": "Image", "Code": {"ImageUri": "host:1/box:v1"}, "Role": "arn:aws:iam::000000000000:role/r", "ImageConfig": {}}`, 201, "Pending"},
		{"GET " + functions + "box", "", 200, `"ResolvedImageUri":"host:1/box@sha256:`},
		{"GET /2015-03-31/functions?FunctionVersion=ALL", "", 200, "function:api:1"},
		{"GET /2015-03-31/functions?FunctionVersion=1", "", 400, badSchema},
		{"GET /2020-06-30/functions/api/code-signing-config", "", 200, "{}"},
		{"GET /2016-08-19/account-settings", "", 200, "UnreservedConcurrentExecutions"},
		{"PUT " + functions + "api/aliases/gone", "{}", 404, "Alias not found"},
		{"PUT " + functions + "api/configuration", `{"VpcConfig": {"SubnetIds": ["a"], "SecurityGroupIds": ["sg-1"]}}`, 400, badSchema},
		{"PUT " + functions + "api/configuration", `{"Description": ""` + strings.Repeat(" ", 5120) + "}", 413, "5120"},

		{"POST /2017-03-31/tags/" + apiARN, `{"Tags": {}}`, 400, badValue},
		{"POST /2017-03-31/tags/" + apiARN, `{"Tags": {"a": "b,c"}}`, 400, badSchema},
		{"DELETE /2017-03-31/tags/" + apiARN, "", 400, badSchema},
		{"GET /2017-03-31/tags/" + arnPrefix + "other:api", "", 400, badSchema},

		{"GET " + provisioned + "$LATEST", "", 400, "an alias or a published version"},
		{"GET " + provisioned + "gone", "", 404, "Cannot find alias arn"},
		{"PUT " + provisioned + "1", `{"ProvisionedConcurrentExecutions": 901}`, 400, "below its minimum"},
		{"PUT " + provisioned + "1", `{"ProvisionedConcurrentExecutions": 1001}`, 400, "greater than account's"},
		{"PUT " + provisioned + "1", one, 202, "IN_PROGRESS"},
		{"PUT " + provisioned + "live", one, 409, "already Provisioned version"},
		{"DELETE " + provisioned + "1", "", 204, ""},
		{"PUT " + provisioned + "live", one, 202, "IN_PROGRESS"},
		{"PUT " + provisioned + "1", one, 409, "Provisioned Concurrency alias"},

		{"DELETE " + functions + "api/policy/any", "", 404, "No policy is associated"},
		{"POST " + functions + "api/policy", permit("a.b", "*", ""), 400, badSchema},
		{"POST " + functions + "api/policy", permit("a", "nobody", ""), 400, "principal was invalid"},
		{"POST " + functions + "api:$LATEST/policy", permit("a", "*", ""), 400, "policies for $LATEST"},
		{"POST " + functions + "api/policy", permit("a", "*", `, "RevisionId": "old"`), 412, staleWrite},
		{"POST " + functions + "api/policy", permit("a", "*", `, "PrincipalOrgID": "o-1"`), 201, `\"Principal\":\"*\",\"Condition\":{\"StringEquals\":{\"aws:PrincipalOrgID\"`},
		{"POST " + functions + "api/policy", permit("b", "111111111111", ""), 201, "iam::111111111111:root"},
		{"GET " + functions + "api/policy", "", 200, `\"Id\":\"default\"`},
		{"DELETE " + functions + "api/policy/a?RevisionId=old", "", 412, "GetPolicy"},
		{"DELETE " + functions + "gone/policy/a", "", 404, "No policy found for"},
		{"GET " + functions + "gone/policy", "", 404, "The resource you requested"},

		{"GET /2018-10-31/layers", "", 200, `"LatestMatchingVersion":{"LayerVersionArn":"` + arnPrefix + `layer:tools:2"`},
		{"GET /2018-10-31/layers?CompatibleRuntime=cobol", "", 400, badSchema},
		{"GET /2018-10-31/layers/tools/versions?CompatibleArchitecture=mips", "", 400, badSchema},
		{"GET /2018-10-31/layers/tools/versions/0", "", 400, "less than 1"},
		{"DELETE /2018-10-31/layers/tools/versions/-1", "", 400, "less than 1"},

		{"POST " + mappings, `{"FunctionName": "api"}`, 400, "Unrecognized event source"},
		{"POST " + mappings, `{"FunctionName": "gone", "EventSourceArn": "arn:aws:sqs:eu-west-1:000000000000:q"}`, 400, "Function does not exist"},
		{"POST " + mappings, `{"FunctionName": "api", "EventSourceArn": "arn:aws:kinesis:eu-west-1:000000000000:stream/s"}`, 400, "startingPosition"},
		{"POST " + mappings, `{"FunctionName": "api", "EventSourceArn": "arn:aws:sqs:eu-west-1:000000000000:q"}`, 202, `"BatchSize":10,"FunctionResponseTypes":[]`},
		{"POST " + mappings, `{"FunctionName": "api", "EventSourceArn": "arn:aws:sqs:eu-west-1:000000000000:q", "DestinationConfig": {}}`, 400, "Unsupported DestinationConfig"},
		{"POST " + mappings, `{"FunctionName": "api", "EventSourceArn": "arn:aws:kinesis:eu-west-1:000000000000:stream/s", "StartingPosition": "LATEST"}`, 202, `"MaximumRetryAttempts":-1`},
		{"POST " + mappings, kafka + "}", 400, "sourceAccessConfigurations"},
		{"POST " + mappings, kafka + `, "SourceAccessConfigurations": [{}]}`, 202, "ConsumerGroupId"},
		{"POST " + mappings, kafka + `, "SourceAccessConfigurations": [{}]}`, 409, "already exists"},
	} {
		method, path, _ := strings.Cut(tt.request, " ")
		r := must(http.NewRequest(method, c.server.URL()+path, strings.NewReader(tt.body)))
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+c.server.Secret()+"/20260101/eu-west-1/lambda/aws4_request")
		if status, body := send(r); status != tt.status || !strings.Contains(body, tt.text) {
			t.Errorf("%s gave %d %s\nwant %d with %s", tt.request, status, body, tt.status, tt.text)
		}
	}

	wantError(t, errorOf(c.tryCreate(func(in *lambda.CreateFunctionInput) { in.FunctionName = &long })), badValue, "64")
	wantError(t, errorOf(c.PublishLayerVersion(t.Context(), &lambda.PublishLayerVersionInput{
		LayerName: new("tools"), Content: &types.LayerVersionContentInput{ZipFile: code("layer")}, CompatibleRuntimes: []types.Runtime{"cobol"},
	})), badSchema, "compatibleRuntimes")
}

func TestAnEventSourceKeepsItsTags(t *testing.T) {
	c, ctx := start(t, emulator.Options{}), t.Context()
	c.withVersions(1)
	made := must(c.CreateEventSourceMapping(ctx, &lambda.CreateEventSourceMappingInput{
		FunctionName: api, EventSourceArn: new("arn:aws:sqs:eu-west-1:000000000000:q"), Tags: map[string]string{"team": "shop", "old": "yes"},
	}))
	arn := made.EventSourceMappingArn
	must(c.UntagResource(ctx, &lambda.UntagResourceInput{Resource: arn, TagKeys: []string{"old"}}))
	if tags := must(c.ListTags(ctx, &lambda.ListTagsInput{Resource: arn})).Tags; len(tags) != 1 || tags["team"] != "shop" {
		t.Errorf("tags = %v", tags)
	}
	must(c.DeleteEventSourceMapping(ctx, &lambda.DeleteEventSourceMappingInput{UUID: made.UUID}))
	wantError(t, errorOf(c.ListTags(ctx, &lambda.ListTagsInput{Resource: arn})), notFound, "mapping not found")
}

func TestEachChangeOfAPolicyHasARevisionOfItsOwn(t *testing.T) {
	c, ctx := start(t, emulator.Options{}), t.Context()
	c.withVersions(1)
	permit := func(id string, revision *string) error {
		return errorOf(c.AddPermission(ctx, &lambda.AddPermissionInput{
			FunctionName: api, StatementId: &id, Action: new("lambda:InvokeFunction"), Principal: new("*"), RevisionId: revision,
		}))
	}
	must(0, permit("first", nil))
	read := must(c.GetPolicy(ctx, &lambda.GetPolicyInput{FunctionName: api})).RevisionId
	must(0, permit("second", read))
	wantError(t, permit("third", read), staleWrite, "GetPolicy")
}
