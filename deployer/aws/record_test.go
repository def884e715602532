package aws

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
)

const mayNotTag = "User: arn:aws:iam::000000000000:user/ci is not authorized to perform: lambda:TagResource"

func TestWithoutTheRightToTagAFunctionIsStillCreated(t *testing.T) {
	r := newRig(t)
	r.refuse("lambda:CreateFunction", 1, http.StatusForbidden, "AccessDeniedException", mayNotTag)
	f, base := r.open(t, plain)
	d := r.deployment(base)
	d.Record = deployer.Record{"by": "ann"}
	seen, err := f.Deploy(t.Context(), d)
	if err != nil || !seen.Exists || !seen.RecordDenied || seen.Record != nil {
		t.Fatalf("deployed %+v, %v", seen, err)
	}
	r.refuse("lambda:TagResource", 1, http.StatusForbidden, "AccessDeniedException", mayNotTag)
	if _, err := f.SetRecord(t.Context(), seen, d.Record); !errors.Is(err, deployer.ErrNoRecord) {
		t.Errorf("SetRecord = %v", err)
	}
}

func TestASandboxIsNeverCreatedWithoutItsMark(t *testing.T) {
	r, spec := newRig(t), plain
	spec.Sandbox = "carol"
	r.refuse("lambda:CreateFunction", 1, http.StatusForbidden, "AccessDeniedException", mayNotTag)
	f, base := r.open(t, spec)
	_, err := f.Deploy(t.Context(), r.deployment(base))
	wantError(t, err, "lambda:TagResource")
}

func TestAFunctionWithNoRoomForTagsHasNoRecord(t *testing.T) {
	r := newRig(t)
	f, seen := r.deploy(t, plain)
	tags := map[string]string{}
	for i := range 50 {
		tags[fmt.Sprint("team", i)] = "x"
	}
	_, err := f.clients.lambda.TagResource(t.Context(), &lambda.TagResourceInput{Resource: &seen.ID, Tags: tags})
	must(t, err)
	if _, err := f.SetRecord(t.Context(), seen, deployer.Record{"by": "ann"}); !errors.Is(err, deployer.ErrNoRecord) {
		t.Errorf("SetRecord = %v", err)
	}
}

func TestTheLongestNameLeavesRoomForASandbox(t *testing.T) {
	r, spec := newRig(t), plain
	spec.Name, spec.Sandbox = strings.Repeat("n", maxFunctionName), "carol"
	f, _ := r.deploy(t, spec)
	sandboxes, err := f.Sandboxes(t.Context())
	if err != nil || len(sandboxes) != 1 || sandboxes[0].Name != "carol" {
		t.Errorf("sandboxes = %+v, %v", sandboxes, err)
	}
}

func TestVersionDescriptionsAreReadInEveryForm(t *testing.T) {
	digest, latest := strings.Repeat("a", 64), &types.FunctionConfiguration{Description: new(`Orders by="x" - API`)}
	for description, want := range map[string]origin{
		`fnwatch:1 digest=` + digest + ` - Orders by="x" - API`:                              {digest, "", ""},
		`fnwatch:1 digest=` + digest + ` commit=0a1b-dirty - Orders by="x" - API`:            {digest, "0a1b-dirty", ""},
		`fnwatch:1 digest=` + digest + ` commit=0a by="Zoë \"Z\" - B" - Orders by="x" - API`: {digest, "0a", `Zoë "Z" - B`},
	} {
		got, _ := originOf(&types.FunctionConfiguration{Description: &description})
		if got != want || want.describe(latest) != description {
			t.Errorf("%s\nis read as %q and written as\n%s", description, got, want.describe(latest))
		}
	}
}

func TestAlarmsAreReadAndAnUnknownOneIsAnError(t *testing.T) {
	r := newRig(t)
	f, _ := r.deploy(t, plain)
	must(t, r.server.SetAlarm(localRegion, "errors", true))
	must(t, r.server.SetAlarm(localRegion, "slow", false))
	q := deployer.HealthQuery{Alias: "live", Version: "1", Since: time.Now(), Alarms: []string{"slow", "errors", "mistyped"}}
	if h, err := f.Health(t.Context(), q); err != nil || !slices.Equal(h.Firing, []string{"errors"}) {
		t.Errorf("under --local, health = %+v, %v", h, err)
	}
	r.opts.Local = nil
	_, err := f.Health(t.Context(), q)
	wantError(t, err, `no CloudWatch alarm "mistyped"`)
}
