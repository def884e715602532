package google_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
)

func stagesOf(op *v2.Operation) []*v2.GoogleCloudFunctionsV2Stage {
	return unmarshal[v2.GoogleCloudFunctionsV2OperationMetadata](op.Metadata).Stages
}

func TestGen2DeployPassesThroughItsStages(t *testing.T) {
	c := newCloud(t)
	op := must(c.createGen2(c.newGen2(nodeZip("one"))))
	refused(t, errorOf(c.patchGen2("labels", &v2.Function{})), 409, "unable to queue the operation")
	for _, want := range []string{"IN_PROGRESS NOT_STARTED DEPLOYING", "COMPLETE IN_PROGRESS DEPLOYING", "COMPLETE COMPLETE ACTIVE"} {
		c.pass(latency / 3)
		op = must(c.v2.Projects.Locations.Operations.Get(op.Name).Do())
		equal(t, "stages and state", fmt.Sprint(stagesOf(op)[0].State, " ", stagesOf(op)[1].State, " ", c.gen2().State), want)
	}
	contains(t, stagesOf(op)[0].ResourceUri, "cloud-build/builds;region=us-central1/")
	contains(t, stagesOf(op)[1].StateMessages[0].Message, "100%")
	equal(t, "revision in the response", unmarshal[v2.Function](op.Response).ServiceConfig.Revision, c.gen2().ServiceConfig.Revision)
	for filter, count := range map[string]int{"done=false": 0, `metadata.target="` + apiFunction + `"`: 1} {
		equal(t, filter, len(must(c.v2.Projects.Locations.Operations.List(location).Filter(filter).Do()).Operations), count)
	}
}

func TestAnotherProcessSeesTheOperationFinishAndGivesItsOwnAddresses(t *testing.T) {
	c := newCloud(t)
	c.start(0)
	op := must(c.createGen2(c.newGen2(nodeZip(""))))
	equal(t, "reply is done", op.Done, false)
	c.server.Close()
	c.start(0)
	equal(t, "first poll is done", must(c.v2.Projects.Locations.Operations.Get(op.Name).Do()).Done, true)
	for _, address := range []string{c.gen2().Url, c.gen2().ServiceConfig.Uri, c.service().Uri} {
		contains(t, address, c.url+"/")
	}
}

func TestGen2NamesOnlyItsOwnCopyOfTheSource(t *testing.T) {
	c := newCloud(t)
	link := must(c.v2.Projects.Locations.Functions.GenerateUploadUrl(location, &v2.GenerateUploadUrlRequest{}).Do())
	c.send(http.MethodPut, link.UploadUrl, nodeZip("uploaded"), "Content-Type", "application/zip")
	fn := c.newGen2(nil)
	fn.BuildConfig.Source.StorageSource = link.StorageSource
	c.finishV2(c.createGen2(fn))

	build := c.gen2().BuildConfig
	contains(t, build.Source.StorageSource.Bucket, "gcf-v2-sources-")
	equal(t, "object", build.Source.StorageSource.Object, "api/function-source.zip")
	equal(t, "provenance", build.SourceProvenance.ResolvedStorageSource, build.Source.StorageSource)
	c.finishV2(c.patchGen2("", c.gen2()))
	equal(t, "source", c.download(), nodeZip("uploaded"))
	refused(t, errorOf(c.v1.Projects.Locations.Functions.Get(apiFunction).Do()), 404, "not found")
}

func TestGen2PatchTouchesOnlyTheMask(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen2(nodeZip("one"))
	fn.Labels, fn.ServiceConfig.EnvironmentVariables = map[string]string{"hash": "one"}, map[string]string{"A": "1"}
	c.finishV2(c.createGen2(fn))
	equal(t, "default CPU", c.gen2().ServiceConfig.AvailableCpu, "0.1666")

	fn = c.newGen2(nodeZip("two"))
	fn.ServiceConfig.AvailableMemory = "1Gi"
	c.finishV2(c.patchGen2("build_config.source,serviceConfig.availableMemory", fn))
	got := c.gen2()
	equal(t, "env", got.ServiceConfig.EnvironmentVariables, map[string]string{"A": "1", "LOG_EXECUTION_ID": "true"})
	equal(t, "label and CPU", []string{got.Labels["hash"], got.ServiceConfig.AvailableCpu}, []string{"one", "0.5833"})
	equal(t, "source", c.download(), nodeZip("two"))

	c.finishV2(c.patchGen2("", c.newGen2(nodeZip("three"))))
	equal(t, "labels after an empty mask", c.gen2().Labels, nil)
	fn.ServiceConfig.AvailableMemory = "256MB"
	refused(t, errorOf(c.patchGen2("serviceConfig", fn)), 400, "Invalid memory")
}

func TestGen2FailedCreateIsMendedOnlyWithSource(t *testing.T) {
	c := newCloud(t)
	contains(t, c.finishV2(c.createGen2(c.newGen2([]byte("not a zip")))).Error.Message, "console.cloud.google.com")
	equal(t, "state", []string{c.gen2().State, c.gen2().StateMessages[0].Severity}, []string{"FAILED", "ERROR"})
	refused(t, errorOf(c.patchGen2("labels", &v2.Function{})), 400, "must include its source")
	c.finishV2(c.patchGen2("buildConfig.source", c.newGen2(nodeZip(""))))
	equal(t, "state", c.gen2().State, "ACTIVE")
	equal(t, "messages", c.gen2().StateMessages, nil)
}

func TestGen2FailedUpdateKeepsServingAndMayStoreItsFields(t *testing.T) {
	for _, reason := range []string{"broken", "broken [stored]", "Container Healthcheck failed"} {
		c := newCloud(t)
		first := c.revisions("one")[0]
		fn := c.newGen2(nodeZip("two"))
		fn.Labels = map[string]string{"hash": "new"}
		c.failNext(reason)
		contains(t, c.finishV2(c.patchGen2("labels,buildConfig.source", fn)).Error.Message, reason)

		got, stored := c.gen2(), strings.Contains(reason, "[stored]")
		equal(t, reason, []string{got.State, got.ServiceConfig.Revision}, []string{"ACTIVE", first})
		equal(t, "label stored", got.Labels["hash"] == "new", stored)
		equal(t, "source differs from provenance",
			got.BuildConfig.Source.StorageSource.Generation != got.BuildConfig.SourceProvenance.ResolvedStorageSource.Generation, stored)
		equal(t, "a revision is not ready", c.service().LatestCreatedRevision != c.service().LatestReadyRevision, strings.HasPrefix(reason, "Container"))
		equal(t, "source", c.download(), nodeZip("one"))
	}
}

func TestGen2SettingsCanChangeAfterManyFailedDeploys(t *testing.T) {
	c := newCloud(t)
	c.revisions("one")
	for range 12 {
		c.finishV2(c.patchGen2("buildConfig.source", c.newGen2(zipOf())))
	}
	equal(t, "error", c.finishV2(c.patchGen2("description", &v2.Function{Description: "new"})).Error, nil)
	equal(t, "source", c.download(), nodeZip("one"))
}

func TestEventTriggerIsFilledInAndCannotBecomeHTTP(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen2(nodeZip(""))
	fn.EventTrigger = &v2.EventTrigger{EventType: "google.cloud.storage.object.v1.finalized"}
	refused(t, errorOf(c.createGen2(fn)), 400, "filter on bucket")
	fn.EventTrigger.EventFilters = []*v2.EventFilter{{Attribute: "bucket", Value: "uploads"}}
	c.finishV2(c.createGen2(fn))
	trigger := c.gen2().EventTrigger
	equal(t, "trigger", []string{trigger.TriggerRegion, trigger.RetryPolicy}, []string{"us-central1", "RETRY_POLICY_DO_NOT_RETRY"})
	refused(t, errorOf(c.patchGen2("eventTrigger", &v2.Function{})), 400, "not allowed")
}

func TestListPagesOverAllRegionsAndFiltersByGeneration(t *testing.T) {
	c := newCloud(t)
	must(c.createGen1(c.newGen1(nodeZip(""))))
	must(c.v2.Projects.Locations.Functions.Create("projects/demo/locations/asia-east1", c.newGen2(nodeZip(""))).FunctionId("far").Do())
	for filter, want := range map[string][]string{"": {"GEN_2", "GEN_1"}, `environment="GEN_2"`: {"GEN_2"}} {
		var got []string
		list := c.v2.Projects.Locations.Functions.List("projects/demo/locations/-").Filter(filter).PageSize(1)
		must(0, list.Pages(t.Context(), func(page *v2.ListFunctionsResponse) error {
			got = append(got, page.Functions[0].Environment)
			return nil
		}))
		equal(t, filter, got, want)
	}
}

func TestRequestsAreNamedByPermission(t *testing.T) {
	for line, want := range map[string]string{
		"PATCH /v2/" + apiFunction:                              "cloudfunctions.functions.update true",
		"PATCH /v2/" + apiService:                               "run.services.update true",
		"POST /v1/" + location + "/functions:generateUploadUrl": "cloudfunctions.functions.sourceCodeSet true",
		"POST /v2/" + apiFunction + ":generateDownloadUrl":      "cloudfunctions.functions.sourceCodeGet false",
		"POST /upload/storage/v1/b/sources/o":                   "storage.objects.create true",
	} {
		method, path, _ := strings.Cut(line, " ")
		r := httptest.NewRequest(method, path, nil)
		name, write := google.Operation(r)
		equal(t, line, fmt.Sprint(name, " ", write), want)
		equal(t, "matches", google.Matches(r), true)
	}
	equal(t, "Lambda matches", google.Matches(httptest.NewRequest(http.MethodGet, "/2015-03-31/functions/api", nil)), false)
}
