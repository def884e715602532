package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// everyFeature is a config that needs every right that fnwatch ever asks for.
const everyFeature = `aws: {bucket: artifacts}
functions:
  api: {src: api, role: "` + role + `", dependency_layer: true, release: {aliases: [live], checks: [{http: /}], canary: {alarms: [errors]}}}
  stacked: {src: api, stack: shop, logical_id: Api}
  first: {provider: gcp, src: api, generation: 1, public: true, bucket: sources}
  second: {provider: gcp, src: api, generation: 2, public: true, release: {aliases: [live], checks: [{http: /}], canary: {alarms: [errors]}}}
  signed: {provider: gcp, src: api}
`

type statement struct{ Action, Resource []string }

// rights is what doctor --policy prints for both clouds.
type rights struct {
	AWS struct{ Statement []statement }
	GCP struct{ IncludedPermissions []string }
}

var allRights struct {
	once sync.Once
	rights
}

// permission is the right that a call needs, where it is not named for the call.
var permission = map[string]string{
	"lambda:Invoke":       "lambda:InvokeFunction",
	"lambda:DownloadCode": "lambda:GetFunction", // which signs the URL
	"s3:HeadObject":       "s3:GetObject",
	"s3:ListObjectsV2":    "s3:ListBucket",
}

func (r rights) allows(name, resource string) bool {
	name = cmp.Or(permission[name], name)
	return slices.Contains(r.GCP.IncludedPermissions, name) || slices.ContainsFunc(r.AWS.Statement, func(s statement) bool {
		return slices.Contains(s.Action, name) && (resource == "" || slices.ContainsFunc(s.Resource, func(pattern string) bool {
			return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(resource)
		}))
	})
}

// checkPolicyCovers runs as every test's cloud closes, on the calls that fnwatch made.
func checkPolicyCovers(t testing.TB, calls map[string]bool) {
	allRights.once.Do(func() {
		p := newProject(t, nil, api(everyFeature))
		out := capture(t, p.command(context.Background(), "doctor", "--policy")) // the test's context has ended
		if err := json.Unmarshal([]byte(out.stdout), &allRights.rights); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		if !allRights.allows(name, "") {
			t.Errorf("fnwatch called %s, which doctor --policy does not allow", name)
		}
	}
}

func TestThePolicyGrantsNoMoreThanTheConfigNeeds(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil, api("aws: {account: '"+account+"', region: us-east-1}\n"+adopt+"    code_only: true\n"))
	var r rights
	check(t, json.Unmarshal([]byte(p.run(0, "doctor", "--policy").stdout), &r.AWS))
	arn := func(name string) string { return fmt.Sprintf("arn:aws:lambda:us-east-1:%s:function:%s", account, name) }
	for request, want := range map[[2]string]bool{
		{"lambda:UpdateFunctionCode", arn("api")}:          true,
		{"lambda:DeleteFunction", arn("api:3")}:            true,
		{"lambda:DeleteFunction", arn("api")}:              false,
		{"lambda:UpdateFunctionCode", arn("api-2")}:        false,
		{"lambda:UpdateFunctionConfiguration", arn("api")}: false,
		{"lambda:CreateFunction", ""}:                      false,
		{"iam:PassRole", ""}:                               false,
		{"s3:PutObject", ""}:                               false,
	} {
		equal(t, fmt.Sprint(request), r.allows(request[0], request[1]), want)
	}
}
