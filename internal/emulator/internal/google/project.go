package google

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
)

// This file answers what gcloud asks about a project before it lists or deploys.

func (c *call) getProject(r *http.Request) (map[string]string, error) {
	at := refOf(r)
	return map[string]string{"projectId": at.Project, "projectNumber": fmt.Sprint(at.projectNumber()), "lifecycleState": "ACTIVE"}, nil
}

func (c *call) getEnabledAPI(r *http.Request) (map[string]string, error) {
	return map[string]string{"name": strings.TrimPrefix(r.URL.Path, "/v1/"), "state": "ENABLED"}, nil
}

// getBuildAccount names Cloud Build's own account. Were it the compute
// account, gcloud would warn that the project's policy gives it no role.
func (c *call) getBuildAccount(r *http.Request) (map[string]string, error) {
	at := refOf(r)
	return map[string]string{
		"name":                at.location() + "/defaultServiceAccount",
		"serviceAccountEmail": fmt.Sprintf("projects/%s/serviceAccounts/%d@cloudbuild.gserviceaccount.com", at.Project, at.projectNumber()),
	}, nil
}

func (c *call) getProjectPolicy(*http.Request) (*v1.Policy, error) { return unsetPolicy, nil }

func (c *call) testPermissions(r *http.Request) (*v1.TestIamPermissionsRequest, error) {
	return decode[v1.TestIamPermissionsRequest](r.Body) // The reply lists those granted, which is all.
}

// listLocations names gcloud's default region and those in use.
func (c *call) listLocations(r *http.Request) (*v1.ListLocationsResponse, error) {
	at := ref{Project: r.PathValue("project"), Region: "-"}
	refs, err := c.refs(at)
	regions := map[string]bool{"us-central1": true}
	for _, used := range refs {
		regions[used.Region] = true
	}
	out := &v1.ListLocationsResponse{}
	for _, at.Region = range slices.Sorted(maps.Keys(regions)) {
		out.Locations = append(out.Locations, &v1.Location{Name: at.location(), LocationId: at.Region})
	}
	return out, err
}

var runtimes = strings.Fields(`
	nodejs18 nodejs20 nodejs22 nodejs24 python39 python310 python311 python312 python313 python314
	go121 go122 go123 go124 go125 go126 java17 java21 java25 ruby32 ruby33 ruby34 php82 php83 php84 dotnet8`)

func (c *call) listRuntimes(r *http.Request) (*v2.ListRuntimesResponse, error) {
	var all []*v2.Runtime
	for _, name := range runtimes {
		for _, environment := range []string{"GEN_1", "GEN_2"} {
			all = append(all, &v2.Runtime{Name: name, DisplayName: name, Environment: environment, Stage: "GA"})
		}
	}
	found, err := matching(r.URL.Query().Get("filter"), all)
	return &v2.ListRuntimesResponse{Runtimes: found}, err
}
