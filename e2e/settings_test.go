package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

const everySetting = lambdaConfig + `    release: {publish: true}
    memory: 512MB
    timeout: 30s
    description: Orders API
    ephemeral_storage: 1024
    tracing: active
    env: {TABLE: orders, EMPTY: ""}
    dead_letter: arn:aws:sqs:us-east-1:000000000000:dead
    file_system: {arn: "arn:aws:elasticfilesystem:us-east-1:000000000000:access-point/fsap-0123456789abcdef0", mount: /mnt/data}
    vpc: {subnets: [subnet-2, subnet-1], security_groups: [sg-2, sg-1]}
`

func TestSettingsInAnyOrderNeverShowAsAChange(t *testing.T) {
	c, p := released(t, everySetting, "A")
	p.write("fnwatch.yaml", strings.NewReplacer("subnet-2, subnet-1", "subnet-1, subnet-2", "sg-2, sg-1", "sg-1, sg-2", "512MB", "512", "30s", "30").Replace(everySetting))
	p.expect(ui.Unchanged, "push")
	c.wrote()

	p.write("fnwatch.yaml", lambdaConfig+"    release: {publish: true}\n") // what is not declared is not touched
	p.expect(ui.Unchanged, "push")

	p.write("fnwatch.yaml", lambdaConfig+`    release: {publish: true}
    description: ""
    tracing: pass_through
    env: {TABLE: null, EMPTY: null}
    dead_letter: ""
    file_system: {}
    vpc: {}
    layers: []
`)
	p.expect(ui.Updated, "push")
	c.wrote("UpdateFunctionConfiguration", "PublishVersion")
	p.expect(ui.Unchanged, "push")
	p.clone().expect(ui.Unchanged, "push")
	c.wrote()
}

func TestDiffShowsEachSettingWithValuesMasked(t *testing.T) {
	_, p := released(t, lambdaConfig+"    env: {OLD: a, SAME: b, GONE: c}\n", "A")
	p.write("fnwatch.yaml", lambdaConfig+"    env: {OLD: x, SAME: b, GONE: null, NEW: y}\n    memory: 256\n")
	equal(t, "settings", p.expect(ui.Pending, "diff").Settings, []ui.Setting{
		{Key: "memory", From: "128", To: "256"},
		{Key: "env.GONE", From: "****"},
		{Key: "env.NEW", To: "****"},
		{Key: "env.OLD", From: "****", To: "****"},
	})
}

func TestADescriptionAloneIsANewVersion(t *testing.T) {
	c, p := released(t, liveConfig+"    description: "+strings.Repeat("é", 256)+"\n", "A")
	p.expect(ui.Unchanged, "push")
	p.write("fnwatch.yaml", liveConfig+"    description: Orders\n")
	p.expect(ui.Updated, "push")
	contains(t, *c.function("api:live").Configuration.Description, "Orders")
}

func TestAnotherArchitectureUploadsTheSameCodeAgain(t *testing.T) {
	c, p := released(t, lambdaConfig, "A")
	p.write("fnwatch.yaml", lambdaConfig+"    architecture: arm64\n")
	p.expect(ui.Updated, "push")
	p.expect(ui.Unchanged, "push")
	c.wrote("UpdateFunctionCode")
	equal(t, "architecture", string(c.function("api").Configuration.Architectures[0]), "arm64")
}

func TestAnEnvironmentThatCannotBeDecryptedIsNeverOverwritten(t *testing.T) {
	c, p := released(t, lambdaConfig+"    env: {KEPT: a}\n", "A")
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, next http.Handler) bool {
		if made.name != "lambda:GetFunction" {
			return false
		}
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		var doc struct{ Configuration map[string]json.RawMessage }
		_ = json.Unmarshal(reply.Body.Bytes(), &doc)
		doc.Configuration["Environment"] = json.RawMessage(`{"Error": {"ErrorCode": "AccessDeniedException"}}`)
		return json.NewEncoder(w).Encode(doc) == nil
	})
	p.answer("B")
	p.write("fnwatch.yaml", lambdaConfig+"    env: {NEW: b}\n")
	contains(t, p.expect(ui.Failed, "push").Error, "kms:Decrypt")
	c.wrote()

	p.write("fnwatch.yaml", lambdaConfig+"    memory: 256\n")
	p.expect(ui.Updated, "push")
	equal(t, "env", c.function("api").Configuration.Environment.Variables, map[string]string{"KEPT": "a"})
}

func TestAnEnvironmentOverTheLimitIsRefusedBeforeLambdaCanEchoIt(t *testing.T) {
	c, p := released(t, lambdaConfig+"    env: {ONE: "+strings.Repeat("x", 3000)+"}\n", "A")
	p.write("fnwatch.yaml", lambdaConfig+"    env: {TWO: "+strings.Repeat("y", 3000)+"}\n")
	contains(t, p.expect(ui.Failed, "push").Error, "4096")
	c.wrote()
}
