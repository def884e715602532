package google_test

import (
	"path"
	"strings"
	"testing"

	run "google.golang.org/api/run/v2"
)

func TestPinnedTrafficOutlivesADeployUntilItAsksForAll(t *testing.T) {
	c := newCloud(t)
	first := c.revisions("one")[0]
	c.finishRun(c.route(c.service().Etag, pin(first, 100, "live")))

	fn := c.newGen2(nodeZip("two"))
	fn.ServiceConfig.AllTrafficOnLatestRevision = true
	contains(t, stagesOf(c.finishV2(c.patchGen2("buildConfig.source", fn)))[1].StateMessages[0].Message, " 0%")
	equal(t, "all on latest", c.gen2().ServiceConfig.AllTrafficOnLatestRevision, false)

	c.finishV2(c.patchGen2("serviceConfig.allTrafficOnLatestRevision", fn))
	equal(t, "all on latest", c.gen2().ServiceConfig.AllTrafficOnLatestRevision, true)
	equal(t, "tag", c.service().Traffic[1], pin(first, 0, "live"))
	contains(t, c.service().TrafficStatuses[1].Uri, "/live---api")
}

func TestBadTrafficIsRefused(t *testing.T) {
	c := newCloud(t)
	first := c.revisions("one")[0]
	refused(t, errorOf(c.route("", pin(first, 90, ""))), 400, "total 90")
	refused(t, errorOf(c.route("", pin(first, 100, "live"), pin(first, 0, "live"))), 400, "not unique")
	refused(t, errorOf(c.route("", pin(first, 100, "MASTER-1"))), 400, "lower-case")
	refused(t, errorOf(c.route("", pin(first, 100, strings.Repeat("a", 44)))), 400, "46")
	refused(t, errorOf(c.run.Projects.Locations.Services.Patch(apiService, c.service()).UpdateMask("traffic").Do()), 409, "Revision named")

	before := c.service()
	equal(t, "code for an unknown revision", c.finishRun(c.route(before.Etag, pin("api-00009-zzz", 100, ""))).Error.Code, 9)
	equal(t, "traffic asked for", c.service().Traffic, []*target{pin("api-00009-zzz", 100, "")})
	equal(t, "traffic in effect", c.service().TrafficStatuses, before.TrafficStatuses)
	refused(t, errorOf(c.route(before.Etag, pin(first, 100, ""))), 409, "Conflict")
}

func TestOnlyIdleRevisionsCanBeDeletedAndTheirTagsGoToo(t *testing.T) {
	c := newCloud(t)
	names := c.revisions("one", "two", "three")
	c.finishRun(c.route("", pin(names[0], 100, ""), pin(names[1], 0, "old")))
	revisions := c.run.Projects.Locations.Services.Revisions
	for _, needed := range []string{names[0], names[2]} {
		refused(t, errorOf(revisions.Delete(apiService+"/revisions/"+needed).Do()), 400, "cannot be deleted")
	}
	c.finishRun(revisions.Delete(apiService + "/revisions/" + names[1]).Do())
	equal(t, "traffic", c.service().Traffic, []*target{pin(names[0], 100, "")})

	var left []string
	must(0, revisions.List(apiService).PageSize(1).Pages(t.Context(), func(page *run.GoogleCloudRunV2ListRevisionsResponse) error {
		left = append(left, path.Base(page.Revisions[0].Name))
		return nil
	}))
	equal(t, "revisions", left, []string{names[2], names[0]})
}

func TestServiceHasTheFunctionsNameInLowerCaseAndItsLabels(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen2(nodeZip(""))
	fn.Labels = map[string]string{"hash": "abc"}
	c.finishV2(c.v2.Projects.Locations.Functions.Create(location, fn).FunctionId("Scan_Image").Do())
	services, name := c.run.Projects.Locations.Services, location+"/services/scan-image"
	revision := must(services.Revisions.Get(must(services.Get(name).Do()).LatestReadyRevision).Do())
	equal(t, "labels", revision.Labels, map[string]string{"hash": "abc", "goog-managed-by": "cloudfunctions"})

	policy := &run.GoogleIamV1Policy{Bindings: []*run.GoogleIamV1Binding{{Role: "roles/run.invoker", Members: []string{"allUsers"}}}}
	must(services.SetIamPolicy(name, &run.GoogleIamV1SetIamPolicyRequest{Policy: policy}).Do())
	equal(t, "bindings", must(services.GetIamPolicy(name).Do()).Bindings, policy.Bindings)
}

func TestServiceThatOnlyCloudRunManagesIsNoFunction(t *testing.T) {
	c := newCloud(t)
	c.finishRun(c.run.Projects.Locations.Services.Create(location, &run.GoogleCloudRunV2Service{}).ServiceId("api").Do())
	equal(t, "name", c.service().Name, apiService)
	refused(t, errorOf(c.v2.Projects.Locations.Functions.Get(apiFunction).Do()), 404, "not found")
	refused(t, errorOf(c.createGen2(c.newGen2(nodeZip("")))), 409, "A Cloud Run service with this name already exists")
}
