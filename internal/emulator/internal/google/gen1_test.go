package google_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
)

func TestGen1GetsDefaultsAndIsBusyUntilItsOperationEnds(t *testing.T) {
	c := newCloud(t)
	op := must(c.createGen1(c.newGen1(nodeZip("one"))))
	equal(t, "status", c.gen1().Status, "DEPLOY_IN_PROGRESS")
	refused(t, errorOf(c.patchGen1("labels", &v1.CloudFunction{})), 400, "already in progress")

	equal(t, "done", c.finishV1(op, nil).Done, true)
	fn := c.gen1()
	equal(t, "fields", []string{fn.Status, fn.Timeout, fn.EntryPoint, fn.ServiceAccountEmail, fn.SourceArchiveUrl},
		[]string{"ACTIVE", "60s", "api", "demo@appspot.gserviceaccount.com", "gs://sources/src.zip"})
	equal(t, "memory and version", []int64{fn.AvailableMemoryMb, fn.VersionId}, []int64{256, 1})
	equal(t, "environment through v2", c.gen2().Environment, "GEN_1")
	refused(t, errorOf(c.createGen1(c.newGen1(nodeZip("two")))), 409, "already exists")

	listed := must(c.v1.Operations.List().Filter("project:demo,location:us-central1,function:api,latest:true").Do())
	equal(t, "latest operation", listed.Operations[0].Name, op.Name)

	c.finishV1(c.v1.Projects.Locations.Functions.Delete(apiFunction).Do())
	refused(t, errorOf(c.v1.Projects.Locations.Functions.Get(apiFunction).Do()), 404, "not found")
}

func TestGen1PatchTouchesOnlyTheMask(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen1(nodeZip("one"))
	fn.Labels, fn.Description = map[string]string{"a": "1"}, "old"
	c.finishV1(c.createGen1(fn))

	fn = c.newGen1(nodeZip("two"))
	fn.Labels, fn.Timeout, fn.AvailableMemoryMb = map[string]string{"b": "2"}, "5s", 512
	c.finishV1(c.patchGen1("labels,description,available_memory_mb", fn))
	got := c.gen1()
	equal(t, "labels", got.Labels, fn.Labels)
	equal(t, "cleared and unmasked", []string{got.Description, got.Timeout}, []string{"", "60s"})
	equal(t, "memory", got.AvailableMemoryMb, 512)
	equal(t, "source after a patch without it", c.download(), nodeZip("one"))

	c.finishV1(c.patchGen1("sourceArchiveUrl", fn))
	equal(t, "source", c.download(), nodeZip("two"))
	link := must(c.v1.Projects.Locations.Functions.GenerateDownloadUrl(apiFunction, &v1.GenerateDownloadUrlRequest{VersionId: 1}).Do())
	_, first := c.send(http.MethodGet, link.DownloadUrl, nil)
	equal(t, "version 1", first, string(nodeZip("one")))

	refused(t, errorOf(c.patchGen1("", fn)), 400, "updateMask is required")
	refused(t, errorOf(c.patchGen1("labels.b", fn)), 400, "labels.b")
}

func TestGen1RefusesBadFields(t *testing.T) {
	c := newCloud(t)
	for message, spoil := range map[string]func(*v1.CloudFunction){
		"Invalid function name": func(fn *v1.CloudFunction) { fn.Name += "-" },
		"Invalid label":         func(fn *v1.CloudFunction) { fn.Labels = map[string]string{"hash": strings.Repeat("a", 64)} },
		"Invalid memory":        func(fn *v1.CloudFunction) { fn.AvailableMemoryMb = 300 },
		"Invalid timeout":       func(fn *v1.CloudFunction) { fn.Timeout = "1m0s" },
		"Invalid runtime":       func(fn *v1.CloudFunction) { fn.Runtime = "nodejs22.x" },
		"reserved":              func(fn *v1.CloudFunction) { fn.EnvironmentVariables = map[string]string{"PORT": "1"} },
		"httpsTrigger":          func(fn *v1.CloudFunction) { fn.HttpsTrigger = nil },
		"no such object":        func(fn *v1.CloudFunction) { fn.SourceArchiveUrl += "x" },
	} {
		fn := c.newGen1(nodeZip(""))
		spoil(fn)
		refused(t, errorOf(c.createGen1(fn)), 400, message)
	}
}

func TestGen1UploadURLNeedsItsHeadersAndSignature(t *testing.T) {
	c := newCloud(t)
	link := must(c.v1.Projects.Locations.Functions.GenerateUploadUrl(location, &v1.GenerateUploadUrlRequest{}).Do()).UploadUrl
	headers := []string{"Content-Type", "application/zip", "X-Goog-Content-Length-Range", "0,104857600", "Authorization", "Bearer x"}
	for count, want := range map[int]int{2: 403, 4: 200, 6: 403} {
		status, _ := c.send(http.MethodPut, link, nodeZip("uploaded"), headers[:count]...)
		equal(t, "status", status, want)
	}
	c.finishV1(c.createGen1(c.newGen1(nodeZip("one"))))
	c.finishV1(c.patchGen1("sourceUploadUrl", &v1.CloudFunction{SourceUploadUrl: link}))
	equal(t, "source", c.download(), nodeZip("uploaded"))
	unsigned, _, _ := strings.Cut(link, "?")
	equal(t, "source fields", []string{c.gen1().SourceUploadUrl, c.gen1().SourceArchiveUrl}, []string{unsigned, ""})

	refused(t, errorOf(c.patchGen1("sourceUploadUrl", c.gen1())), 400, "signature")
	c.pass(time.Hour)
	refused(t, errorOf(c.patchGen1("sourceUploadUrl", &v1.CloudFunction{SourceUploadUrl: link})), 400, "unexpired")
}

func TestGen1FailedCreateLeavesAnOfflineFunctionWithItsLabels(t *testing.T) {
	c := newCloud(t)
	fn := c.newGen1(zipOf("package.json", "{}"))
	fn.Labels = map[string]string{"hash": "abc"}
	contains(t, c.finishV1(c.createGen1(fn)).Error.Message, "Build failed: the package has no index.js")
	equal(t, "status and label", []string{c.gen1().Status, c.gen1().Labels["hash"]}, []string{"OFFLINE", "abc"})
}

func TestGen1FailedUpdateKeepsServingAndMayStoreItsFields(t *testing.T) {
	for reason, label := range map[string]string{"broken": "", "broken [stored]": "new"} {
		c := newCloud(t)
		c.finishV1(c.createGen1(c.newGen1(nodeZip("one"))))
		before, fn := c.gen1(), c.newGen1(nodeZip("two"))
		fn.Labels = map[string]string{"hash": "new"}
		c.failNext(reason)
		equal(t, "error code", c.finishV1(c.patchGen1("labels,sourceArchiveUrl", fn)).Error.Code, 3)
		after := c.gen1()
		equal(t, reason, []string{after.Status, after.Labels["hash"], after.UpdateTime}, []string{"ACTIVE", label, before.UpdateTime})
		equal(t, "version", after.VersionId, 2)
		equal(t, "source", c.download(), nodeZip("one"))
	}
}

func TestGen1PolicyIsKeptAndGuardedByItsEtag(t *testing.T) {
	c := newCloud(t)
	c.finishV1(c.createGen1(c.newGen1(nodeZip(""))))
	functions := c.v1.Projects.Locations.Functions
	policy := must(functions.GetIamPolicy(apiFunction).Do())
	policy.Bindings = []*v1.Binding{{Role: "roles/cloudfunctions.invoker", Members: []string{"allUsers"}}}
	set := functions.SetIamPolicy(apiFunction, &v1.SetIamPolicyRequest{Policy: policy})
	must(set.Do())
	equal(t, "bindings", must(functions.GetIamPolicy(apiFunction).Do()).Bindings, policy.Bindings)
	refused(t, errorOf(set.Do()), 409, "concurrent")
}
